"""How the hub tells an agent to keep some of the objects that a change takes out of a placement. Pure."""

from collections.abc import Iterable

from fleet.api.canonical import canonical_json, fingerprint

EVERYTHING = "*"
_MOST_MARKS = 5000
"""An object's annotations hold 256 KiB in all."""


def mark_of(group: str, kind: str, namespace: str, name: str) -> str:
    """Short, since two objects with one mark merely both stay."""
    return fingerprint(canonical_json([group, kind, namespace, name]))[:10]


def read_marks(annotation: str) -> frozenset[str]:
    return frozenset(annotation.split())


def write_marks(marks: Iterable[str]) -> str:
    ordered = sorted(marks)
    return EVERYTHING if EVERYTHING in ordered or len(ordered) > _MOST_MARKS else " ".join(ordered)
