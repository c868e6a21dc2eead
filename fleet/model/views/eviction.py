"""An eviction as the hub caches it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import orjson

from fleet.api import names
from fleet.api.conditions import find, read_conditions
from fleet.api.meta import Json, Meta

RECEIPT = "fleetctl.dev/verdict"


class Receipt(NamedTuple):
    """A verdict, noted on the eviction before it is acted on. Unlike the status, it is part of every backup."""

    name: str
    uid: str
    executed: bool | None
    message: str
    binding: str
    """The UID of the binding to delete, if any."""

    @classmethod
    def on(cls, meta: Meta) -> Self | None:
        """One that was copied from an eviction of another name is ignored."""
        try:
            receipt = cls(**orjson.loads(meta.annotations.get(RECEIPT, "")))
        except (ValueError, TypeError):
            return None
        return receipt if receipt.name == meta.name and isinstance(receipt.message, str) else None

    def to_patch(self) -> Json:
        return {"metadata": {"annotations": {RECEIPT: orjson.dumps(self._asdict()).decode()}}}


@dataclass(slots=True)
class Eviction:
    meta: Meta
    placement: str
    cluster: str
    executed: bool | None
    message: str
    judged_at: float | None
    declared: bool
    """It comes from a manifest that may be applied again, so deleting it could evict a second time."""

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta, spec, conditions = Meta.of(obj), obj["spec"], read_conditions(obj.get("status"))
        valid, executed = find(conditions, "Valid"), find(conditions, "Executed")
        final = valid if valid and valid.is_false else executed
        return cls(
            meta=meta,
            placement=spec["placementName"],
            cluster=spec["clusterName"],
            executed=executed.is_true if executed else None,
            message=final.message if final else "",
            judged_at=final.since if final else None,
            declared=_is_declared(obj["metadata"]),
        )


def _is_declared(metadata: Json) -> bool:
    notes = (metadata.get("annotations") or {}).keys()
    return bool(
        metadata.get("ownerReferences")
        or notes & {names.KUBECTL_LAST_APPLIED, "meta.helm.sh/release-name"}
        or any(each.get("operation") == "Apply" for each in metadata.get("managedFields") or ())
    )
