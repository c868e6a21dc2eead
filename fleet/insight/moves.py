"""What the descheduler has moved or would move, as the statuses of its policies record it."""

from collections.abc import Iterator

from fleet.api.conditions import read_conditions
from fleet.api.meta import Json
from fleet.api.store import Whole
from fleet.model.state import FleetState

_TEXTS = ("namespace", "placement", "binding", "from", "trigger", "reason", "phase", "message")
_OPTIONAL = ("to", "since", "startedAt", "finishedAt")


def move_rows(fleet: FleetState) -> list[Json]:
    return [
        {"policy": policy.meta.name}
        | {field: move.get(field, "") for field in _TEXTS}
        | {field: move.get(field) for field in _OPTIONAL}
        for policy in _policies(fleet)
        for move in policy.status.get("moves") or ()
    ]


def move_warnings(fleet: FleetState) -> Iterator[str]:
    """Why there may be fewer rows, or fewer moves, than one would expect."""
    if not (policies := _policies(fleet)):
        yield "Nothing moves without a DeschedulingPolicy, and the hub has none."
    for policy in policies:
        for each in read_conditions(policy.status):
            if (each.type, each.status) in (("Valid", "False"), ("Frozen", "True")):
                yield f"The policy {policy.meta.name} is {'frozen' if each.is_true else 'not valid'}: {each.message}"
        listed = sum(move["phase"] not in ("Completed", "Cancelled") for move in policy.status.get("moves") or ())
        if (total := sum((policy.status.get("summary") or {}).values())) > listed:
            yield f"The policy {policy.meta.name} has {total} open moves, and its status lists {listed} of them."


def _policies(fleet: FleetState) -> list[Whole]:
    return sorted(fleet.descheduling_policies.values(), key=lambda each: each.meta.name)
