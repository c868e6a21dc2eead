"""The label and annotations on an object that Fleet has left on the member."""

from fleet.api import names
from fleet.api.keeping import Reason
from fleet.api.meta import Json, Key
from fleet.api.times import format_time
from fleet.member.objects.bodies import annotations_of, with_metadata

_ANNOTATIONS = (names.KEPT_FROM_NAMESPACE, names.KEPT_REASON, names.KEPT_AT)


def kept_from(live: Json) -> Key | None:
    """The placement that left it."""
    name = (live["metadata"].get("labels") or {}).get(names.KEPT_FROM)
    return None if name is None else Key(annotations_of(live).get(names.KEPT_FROM_NAMESPACE, ""), name)


def marking(patch: Json, placement: Key, reason: Reason, now: float) -> Json:
    """The merge patch, extended to mark its object as kept."""
    values = placement.namespace or None, reason.value, format_time(now)
    annotations = dict(zip(_ANNOTATIONS, values, strict=True))
    return with_metadata(patch, labels={names.KEPT_FROM: placement.name}, annotations=annotations)


def unmarking(patch: Json) -> Json:
    return with_metadata(patch, labels={names.KEPT_FROM: None}, annotations=dict.fromkeys(_ANNOTATIONS))


def without_marks(live: Json) -> Json:
    """For comparing: the marks are no difference from a manifest."""
    if kept_from(live) is None:
        return live
    labels = {key: value for key, value in live["metadata"]["labels"].items() if key != names.KEPT_FROM}
    annotations = {key: value for key, value in annotations_of(live).items() if key not in _ANNOTATIONS}
    return with_metadata(live, labels=labels, annotations=annotations)
