"""What the descheduler has moved or would move, as the statuses of its policies record it."""

from collections.abc import Iterator

from fleet.api.conditions import read_conditions
from fleet.api.kinds import DESCHEDULING_POLICY
from fleet.api.meta import Json
from fleet.insight.picture import Picture
from fleet.runtime.informer import Whole

_TEXTS = ("namespace", "placement", "binding", "from", "trigger", "reason", "phase", "message")
_OPTIONAL = ("to", "since", "startedAt", "finishedAt")


def move_rows(picture: Picture) -> list[Json]:
    return [
        {"policy": policy.meta.name}
        | {field: move.get(field, "") for field in _TEXTS}
        | {field: move.get(field) for field in _OPTIONAL}
        for policy in _policies(picture)
        for move in policy.status.get("moves") or ()
    ]


def move_warnings(picture: Picture) -> Iterator[str]:
    """Why there may be fewer rows, or fewer moves, than one would expect."""
    if not (policies := _policies(picture)):
        yield "Nothing moves without a DeschedulingPolicy, and the hub has none."
    for policy in policies:
        for each in read_conditions(policy.status):
            if (each.type, each.status) in (("Valid", "False"), ("Frozen", "True")):
                yield f"The policy {policy.meta.name} is {'frozen' if each.is_true else 'not valid'}: {each.message}"
        listed = sum(move["phase"] not in ("Completed", "Cancelled") for move in policy.status.get("moves") or ())
        if (total := sum((policy.status.get("summary") or {}).values())) > listed:
            yield f"The policy {policy.meta.name} has {total} open moves, and its status lists {listed} of them."


def _policies(picture: Picture) -> list[Whole]:
    return sorted(picture.cache(DESCHEDULING_POLICY).values(), key=lambda each: each.meta.name)
