"""DeschedulingPolicy."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Column, Count, Keywords, Model, Object, Rule
from fleet.api.models.common import Conditions
from fleet.api.models.rules import LABEL_NAME_PATTERN, SUBDOMAIN_PATTERN, LabelKey, LabelValue
from fleet.api.models.scheduling import Positive

Trigger = Literal["ClusterUnreachable", "AffinityViolated", "TaintNotTolerated", "SpreadViolated", "GroupViolated"]

_KEYS_ARE_LABEL_KEYS = Rule(
    f"self.all(key, key.matches(r'^({SUBDOMAIN_PATTERN}/)?{LABEL_NAME_PATTERN}$'))", "each key must be a label key"
)


class PlacementRequirement(Model):
    key: LabelKey
    """The label's key."""
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    """How the label is tested."""
    values: Annotated[list[LabelValue], Field(max_length=64)] | None = None
    """For In and NotIn."""

    rules = (
        Rule(
            "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
            "In and NotIn need values, and Exists and DoesNotExist take none",
        ),
    )


class PlacementSelector(Model):
    """Matches the labels of placements of both kinds. An empty selector matches them all."""

    match_labels: Annotated[dict[str, LabelValue], Field(max_length=32), _KEYS_ARE_LABEL_KEYS] | None = None
    """Labels that must have these values."""
    match_expressions: Annotated[list[PlacementRequirement], Field(max_length=32)] | None = None
    """Requirements that must all hold."""


class DeschedulingPolicySpec(Model):
    placement_selector: PlacementSelector
    triggers: Annotated[list[Trigger], Field(min_length=1, max_length=5), Keywords({"x-kubernetes-list-type": "set"})]
    """What makes a copy move. Preferences, soft rules and requirements on available-* properties move nothing."""
    toleration_seconds: Count = 300
    """How long a trigger must hold without a break. For ClusterUnreachable it runs from the last heartbeat, and starts
    afresh when the hub restarts.
    """
    max_moves_per_minute: Annotated[int, Field(ge=1, le=10000)] = 10
    """How many moves this policy starts in any 60 seconds. Failover goes first, then higher priority."""
    progress_deadline_seconds: Positive = 300
    """After this long, a move whose replacement is not available is reported as Stalled. The old copy stays."""
    dry_run: bool = False
    """Report the moves in the status, and make none."""


class Move(Model):
    placement: str
    namespace: str | None = None
    binding: str
    binding_uid: str = Field(alias="bindingUID")
    from_: str = Field(alias="from")
    to: str | None = None
    trigger: Trigger
    reason: str
    """Why the copy should leave."""
    phase: Literal["Pending", "Blocked", "Proposed", "Moving", "Stalled", "Completed", "Cancelled"]
    message: str | None = None
    """What the move waits for, or why it was cancelled."""
    since: datetime
    """When the trigger began to hold."""
    started_at: datetime | None = None
    finished_at: datetime | None = None


class MoveSummary(Model):
    pending: int
    blocked: int
    proposed: int
    moving: int
    stalled: int


class DeschedulingPolicyStatus(Model):
    summary: MoveSummary | None = None
    """Counts every open move, listed or not."""
    moves: list[Move] | None = None
    """Up to 200 open moves, then the last 50 that finished."""
    recent_starts: list[datetime] | None = None
    """When the latest moves started, so that the rate limit holds across a restart."""
    conditions: Conditions | None = None


class DeschedulingPolicy(Object):
    """Moves the placements that it selects off clusters that have died or no longer suit them. Where several policies
    list a trigger for one placement, a live one decides before a dry run, then the one with the longest toleration,
    then the first by name.
    """

    spec: DeschedulingPolicySpec
    status: DeschedulingPolicyStatus | None = None

    columns = (
        Column("Dry-Run", ".spec.dryRun", "boolean"),
        Column("Moving", ".status.summary.moving", "integer"),
        Column("Blocked", ".status.summary.blocked", "integer"),
        Column("Stalled", ".status.summary.stalled", "integer"),
        Column.condition("Frozen"),
        Column.condition("Frozen", "message", name="Message", wide=True),
    )
