"""The annotations by which a user tells Fleet how to treat one object."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from fleet.api import names
from fleet.api.meta import Json

ON_IMMUTABLE_CHANGE = "OnImmutableChange"
_WAVE = re.compile(r"\s*[-+]?[0-9]{1,9}\s*")
_CHOICES = {
    names.RECREATE: (ON_IMMUTABLE_CHANGE, "Never"),
    **dict.fromkeys((names.RESTART_ON_CHANGE, names.DIVIDE), ("true", "false")),
}

Pointer = tuple[str, ...]
"""The segments of a JSON pointer. One may be `*`, or `name=app` for the element of a list that has this field."""


class Fault(NamedTuple):
    annotation: str
    message: str


def mentions(body: bytes, annotation: str = "fleetctl.dev/") -> bool:
    """A quick look at JSON text, which spares parsing most objects."""
    return f'"{annotation}'.encode() in body


def setting(obj: Json, annotation: str) -> Any:
    annotations = (obj.get("metadata") or {}).get("annotations")
    return annotations.get(annotation) if isinstance(annotations, dict) else None


def wave_of(obj: Json) -> int | None:
    text = setting(obj, names.WAVE)
    return int(text) if isinstance(text, str) and _WAVE.fullmatch(text) else None


def member_fields(obj: Json) -> dict[str, Pointer]:
    """By their text."""
    return {text: _segments(text) for text in _pointer_texts(obj) if not _pointer_fault(text)}


def faults_in(obj: Json) -> Iterator[Fault]:
    if setting(obj, names.WAVE) is not None and wave_of(obj) is None:
        yield Fault(names.WAVE, 'must be a whole number in quotes, such as "-1"')
    for annotation, choices in _CHOICES.items():
        if setting(obj, annotation) not in (None, *choices):
            yield Fault(annotation, "must be " + " or ".join(f'"{each}"' for each in choices))
    for text in _pointer_texts(obj):
        if fault := _pointer_fault(text):
            yield Fault(names.MEMBER_FIELDS, f"has {text[:200]}, which {fault}")


def children(node: Any, segment: str) -> list[str | int]:
    """The keys or indexes of `node` that a segment stands for."""
    if isinstance(node, dict):
        return [key for key in node if segment in ("*", key)]
    field, is_test, value = segment.partition("=")
    return [
        index
        for index, item in enumerate(node if isinstance(node, list) else ())
        if segment in ("*", str(index)) or (is_test and isinstance(item, dict) and str(item.get(field)) == value)
    ]


def resolve(node: Any, pointer: Pointer) -> list[Any]:
    """The values that it matches."""
    nodes = [node]
    for segment in pointer:
        nodes = [each[key] for each in nodes for key in children(each, segment)]
    return nodes


def _pointer_texts(obj: Json) -> list[str]:
    return str(setting(obj, names.MEMBER_FIELDS) or "").replace(",", " ").split()


def _segments(text: str) -> Pointer:
    return tuple(each.replace("~1", "/").replace("~0", "~") for each in text.split("/")[1:])


def _pointer_fault(text: str) -> str:
    segments = _segments(text)
    if not text.startswith("/") or not all(segments):
        return "is not a pointer such as /spec/replicas"
    is_label = segments[1:2] in (("labels",), ("annotations",)) and len(segments) == 3
    if segments[0] in ("apiVersion", "kind", "*") or (segments[0] == "metadata" and not is_label):
        return "Fleet must write; of the metadata, only single labels and annotations can be left to the member"
    return ""
