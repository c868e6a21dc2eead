"""The member's namespaces, which the scheduler needs in order to place a ResourcePlacement."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.api.meta import Json, Meta
from fleet.member.objects.ownership import is_applied_work, owners_of

# Each heartbeat carries the map, and the hub stores it twice. This is room for some ten thousand names.
_MAX_BYTES = 400_000


@dataclass(frozen=True, slots=True)
class Namespace:
    meta: Meta
    work: str

    @classmethod
    def of(cls, obj: Json) -> Self:
        work = next((owner["name"] for owner in owners_of(obj) if is_applied_work(owner)), "")
        return cls(Meta.of({"metadata": obj["metadata"] | {"labels": None, "annotations": None}}), work)


def namespace_map(namespaces: Iterable[Namespace], room: int = _MAX_BYTES) -> tuple[dict[str, str], Condition]:
    """If they do not all fit, those that Fleet placed come first, and then the oldest."""
    live = [each for each in namespaces if not each.meta.terminating]
    listed: dict[str, str] = {}
    for each in sorted(live, key=lambda each: (not each.work, each.meta.created, each.meta.name)):
        room -= len(each.meta.name) + len(each.work) + len('"":"",')
        if room < 0:
            message = f"Only {len(listed)} of {len(live)} namespaces fit in the status; placed ones come first."
            return listed, Condition("NamespaceCollectionSucceeded", FALSE, "Degraded", message)
        listed[each.meta.name] = each.work
    return listed, Condition("NamespaceCollectionSucceeded", TRUE, "Succeeded", "All namespaces are listed.")
