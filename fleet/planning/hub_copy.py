"""All that a plan needs to know of a hub, and the file that `fleetctl export` keeps it in."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import orjson

from fleet.api.catalog import Catalog
from fleet.api.errors import FleetError
from fleet.api.meta import Json, ObjectId, Resource
from fleet.api.times import format_time, parse_time
from fleet.manifests.documents import Unreadable
from fleet.manifests.parsing import decode
from fleet.model.selection.published import ANNOTATION, read_rules, write_rules
from fleet.model.selection.rules import PropagationRules

FORMAT, VERSION = "fleetctl.dev/export", 1
MAX_EXPORT_BYTES = 2**30
MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
"""What reading JSON of an unexpected shape raises."""


@dataclass(slots=True)
class HubCopy:
    time: float
    catalog: Catalog
    rules: PropagationRules = field(default_factory=PropagationRules)
    objects: dict[ObjectId, Json] = field(default_factory=dict)
    """Fleet's inputs, and whatever a placement could select. They are replaced, never edited."""
    applied: dict[ObjectId, Json] = field(default_factory=dict)
    """The fields of each object that the last apply set, and that the next removes unless it sets them again."""
    bookkeeping: list[Json] = field(default_factory=list)
    """Bindings, and the latest policy snapshots."""
    outlines: list[Json] = field(default_factory=list)
    """The resource snapshots that copies have been left behind on, with only the names of their objects."""
    has_disruption_kinds: bool = True
    """False for an export of 0.1.0, which holds no descheduling policies or disruption budgets."""
    unreadable: list[str] = field(default_factory=list)
    """Kinds whose objects are missing here because they could not be listed."""
    salt: str = ""
    """Set if secret values have been replaced by digests."""
    only_namespace: str = ""
    """Set if nothing outside it could be read."""

    def to_wire(self) -> Json:
        served = sorted(self.catalog.served.values(), key=lambda each: each not in self.catalog.preferred.values())
        return {
            "format": FORMAT,
            "version": VERSION,
            "time": format_time(self.time),
            "salt": self.salt,
            "propagation": write_rules(self.rules),
            "unreadable": self.unreadable,
            "kinds": [asdict(each) | {"watchable": each in self.catalog.watchable} for each in served],
            "objects": [{"live": obj, "applied": self.applied.get(id_)} for id_, obj in self.objects.items()],
            "bookkeeping": self.bookkeeping,
            "outlines": self.outlines,
            "hasDisruptionKinds": self.has_disruption_kinds,
        }

    @classmethod
    def from_wire(cls, wire: Json) -> Self:
        rules = read_rules({ANNOTATION: wire["propagation"]} if wire["propagation"] else {})
        hub_copy = cls(parse_time(wire["time"]), Catalog(), rules, salt=wire["salt"])
        hub_copy.bookkeeping, hub_copy.unreadable = wire["bookkeeping"], wire["unreadable"]
        hub_copy.outlines = wire.get("outlines", [])
        hub_copy.has_disruption_kinds = wire.get("hasDisruptionKinds", False)
        for kind in wire["kinds"]:
            watchable = kind.pop("watchable")
            hub_copy.catalog.add(Resource(**kind), watchable=watchable)
        for each in wire["objects"]:
            hub_copy.objects[id_ := ObjectId.of(each["live"])] = each["live"]
            if each["applied"]:
                hub_copy.applied[id_] = each["applied"]
        return hub_copy


def read_export(path: Path) -> HubCopy:
    with path.open("rb") as file:
        if len(data := file.read(MAX_EXPORT_BYTES + 1)) > MAX_EXPORT_BYTES:
            raise FleetError(f"{path} is larger than 1 GiB, which is the limit; plan against the hub itself.")
    try:
        wire = orjson.loads(data if data.startswith(b'{"') else decode(data))
        if (wire["format"], wire["version"]) != (FORMAT, VERSION):
            raise FleetError(f"{path} has format {wire['version']}, and this fleetctl reads {VERSION}; export again.")
        return HubCopy.from_wire(wire)
    except (*MALFORMED, Unreadable):
        raise FleetError(f"{path} is not a whole export; make one with `fleetctl export > FILE`.") from None


def copied(obj: Json) -> Json:
    copy: Json = orjson.loads(orjson.dumps(obj))
    return copy
