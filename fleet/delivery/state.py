"""All that a decision knows of one placement."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

from fleet.api.meta import Key, ObjectId
from fleet.api.strategy import RollingUpdate
from fleet.delivery.copies import Copy
from fleet.model.editions import latest_edition
from fleet.model.rollback import Rollback
from fleet.model.state import FleetState
from fleet.model.views.binding import UNSCHEDULED, Release
from fleet.model.views.disruption_budget import DisruptionBudget
from fleet.model.views.placement import Placement
from fleet.model.views.rollout import NO_RECORD, Edition, RolloutRecord
from fleet.scheduler.view import FleetView

Result = TypeVar("Result")


@dataclass(frozen=True)
class PlacementState:
    key: Key
    placement: Placement | None
    """None if it does not exist, which alone is no reason to remove anything."""
    copies: Sequence[Copy]
    """In the order of their clusters, and then of their bindings' names."""
    now: float
    fleet: FleetState
    """For the rules that look into revisions, or at other placements."""
    scheduler_view: FleetView
    requested: int | None = None
    """How many clusters the policy asks for. None for PickAll."""
    fulfilled: bool | None = True
    """Whether the scheduler has found them. None while it is deciding."""
    has_policy: bool = True
    """False while the latest policy snapshot is missing or cannot be read."""
    desired: Callable[[str], Release] | None = None
    """By cluster. None while the latest release is not known, or may be of other selectors."""
    has_current_selection: bool = True
    """Whether the latest revision was made with the placement's present selectors."""
    deleted: bool = False
    brake: bool = True
    """Whether large removals wait for a confirmation."""
    in_deleted_namespace: bool = False
    missing_crd: str = ""
    """One of Fleet's own CRDs that is gone, or being deleted."""
    budget: DisruptionBudget | None = None
    draining: Collection[str] = ()
    """The clusters, among those of its copies, that someone has asked to empty."""
    residents: Mapping[str, Key] = field(default_factory=dict)
    """By draining cluster, a ResourcePlacement that is still there in a namespace that this placement brings."""
    descheduled: Collection[str] = ()
    """The bindings that the descheduler asks to remove."""
    duplicates: Collection[str] = ()
    """The bindings, such as copies made by hand, beside the one that owns the Works on their cluster."""
    unconfirmed: Collection[str] = ()
    """The bindings that the placement's present spec may not choose: the scheduler has yet to look at it."""
    awaiting_a_run: Callable[[Key], Collection[ObjectId] | None] = lambda _: None
    """What an External placement selects now, if that is known. It has no revision of it until a run starts."""
    dead: Collection[str] = ()
    """The clusters that a failover policy has given up on."""
    listening_since: float = 0.0
    """Before this the hub was not running, or had lost its API server."""
    _derived: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False, compare=False)

    @property
    def limits(self) -> RollingUpdate:
        return self.placement.rolling_update if self.placement else RollingUpdate()

    @property
    def is_external(self) -> bool:
        return self.placement is not None and self.placement.external

    @property
    def record(self) -> RolloutRecord:
        return self.placement.rollout if self.placement else NO_RECORD

    @cached_property
    def edition(self) -> Edition | None:
        """Of `desired`."""
        return latest_edition(self.fleet, self.placement) if self.placement and self.desired else None

    @cached_property
    def policy_terms(self) -> str:
        return policy.terms if (policy := self.fleet.latest_policy(self.key)) else ""

    @cached_property
    def rollback(self) -> Rollback:
        assert self.placement is not None
        return Rollback(self.fleet, self.placement, self.record)

    @cached_property
    def running(self) -> list[Copy]:
        """The copies that have a release, and are to stay."""
        return [each for each in self.copies if each.is_selected and each.has_run]

    @cached_property
    def wanted(self) -> int:
        """What budgets are percentages of. For PickAll, the clusters that are chosen."""
        if self.requested is not None:
            return self.requested
        return len({each.cluster for each in self.copies if each.state != UNSCHEDULED})

    def derived(self, work_out: Callable[["PlacementState"], Result]) -> Result:
        """`work_out(self)`, computed once however many intents a rule is asked about."""
        if work_out not in self._derived:
            self._derived[work_out] = work_out(self)
        result: Result = self._derived[work_out]
        return result
