"""From what was read to what is printed."""

from collections.abc import Mapping
from typing import NamedTuple

import orjson

from fleet.api.canonical import canonical_json
from fleet.api.errors import FleetError
from fleet.api.kinds import OWN_GROUPS
from fleet.api.meta import Json, ObjectId
from fleet.api.selectors import is_dns_label
from fleet.bundling.hooks import make_waves, why_dropped
from fleet.bundling.parts import MAX_PART_BYTES, pack, size_for_kubectl
from fleet.bundling.scopes import fill_namespaces
from fleet.manifests.documents import Document
from fleet.manifests.reader import Manifests, refuse
from fleet.member.objects.bodies import sanitized
from fleet.validation.known_kinds import known_kinds, misspelt_kind
from fleet.validation.objects import object_faults
from fleet.validation.references import repeats


class Bundled(NamedTuple):
    bundles: list[Json]
    notes: list[str]


def bundle(name: str, manifests: Manifests, namespace: str, scopes: Mapping[str, bool]) -> Bundled:
    """`scopes` says by kind whether it is namespaced. Raises FleetError, so that nothing is printed, on any fault."""
    for what, text in (("name", name), ("namespace", namespace)):
        if not is_dns_label(text):
            raise FleetError(f"{text!r} cannot be the {what}; use at most 63 lower-case letters, digits and '-'.")
    dropped = [(each, _why_left_out(each)) for each in manifests.documents]
    documents, known = [each for each, why in dropped if not why], known_kinds(manifests.documents)
    faults = [*manifests.faults, *(fault for each in documents for fault in object_faults(each))]
    faults += [fault for each in documents for fault in misspelt_kind(each, known)]
    nameless = (each for each in documents if not each.id.name and each.obj["metadata"].get("generateName"))
    faults += [each.fault(("metadata",), "Fleet cannot track a generated name; give it a name") for each in nameless]
    refuse(faults)
    notes = [f"Left out {each.id}: {why}." for each, why in dropped if why]
    if not documents:
        raise FleetError(f"Nothing is left to bundle. {' '.join(notes[:3])}")
    notes += fill_namespaces([each.obj for each in documents], namespace, known, scopes)
    refuse(repeats(documents, known, namespace))
    # Sorted, keys included, so that the order of the input changes nothing.
    by_id = {each.id._replace(version=""): sanitized(each.obj) for each in documents}
    objects = [orjson.loads(canonical_json(by_id[id_])) for id_ in sorted(by_id)]
    notes += make_waves(objects)
    large = [
        f"{ObjectId.of(each)} is too large for a client-side apply; use `kubectl apply --server-side`."
        for each in objects
        if size_for_kubectl(each) > MAX_PART_BYTES
    ]
    return Bundled(pack(name, objects), [*map(str, sorted(faults)), *notes, *large])


def _why_left_out(document: Document) -> str:
    return "it is for the hub, so apply it there" if document.id.group in OWN_GROUPS else why_dropped(document.obj)
