"""What a placement's status follows from, for the hub and for fleetctl alike."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fleet.api.conditions import Condition
from fleet.api.meta import Key, ObjectId
from fleet.model.affinity import misplaced
from fleet.model.dependencies import cycle_from, depends_on
from fleet.model.editions import latest_edition
from fleet.model.replicas.totals import Totals
from fleet.model.rollback import Rollback
from fleet.model.state import FleetState
from fleet.model.status.stages import APPLY_STAGES, DIFF_STAGES, Stage
from fleet.model.views.binding import Binding, Release
from fleet.model.views.holds import HeldChange
from fleet.model.views.placement import Placement
from fleet.model.views.rollout import Edition
from fleet.model.views.run import Run
from fleet.model.views.snapshots import PolicySnapshot, Revision


class Snapshotted(NamedTuple):
    """The placement controller has brought the snapshots up to this generation, or says why it cannot."""

    generation: int
    invalid: str = ""
    """The selectors are at fault, and nothing else of the placement moves."""
    pending: tuple[str, str] | None = None
    """Reason and message, while the latest revision is behind the hub's objects."""
    uncertain: str = ""
    """Why a whole namespace may hold objects that the selection lacks."""
    unmatched: tuple[str, ...] = ()
    """The selectors that find nothing."""
    selected: tuple[ObjectId, ...] = ()
    """The ids of the live selection, for a placement whose revisions are made by staged runs."""
    unreleased: bool = False
    """Whether that selection differs from the latest revision."""


@dataclass(frozen=True, slots=True)
class Facts:
    """Everything that a placement's status follows from."""

    placement: Placement
    snapshotted: Snapshotted
    policy: PolicySnapshot | None
    bindings: Collection[Binding]
    revision: Revision | None
    """The latest."""
    revision_named: Callable[[str], Revision | None]
    desired_release: Callable[[str], Release] | None
    """By cluster. None while it is not known."""
    silent_clusters: Collection[str]
    overrides_pending: Sequence[Key] = ()
    """Overrides that have no snapshot yet, which holds the rollout."""
    holds: Sequence[HeldChange] = ()
    being_emptied: Collection[str] = ()
    misplaced: Sequence[str] = ()
    cycle: Sequence[Key] = ()
    """Of dependencies, from this placement on."""
    edition: Edition | None = None
    """The latest, if it is known."""
    rollback: Rollback | None = None
    runs: Sequence[Run] = ()
    totals: Totals | None = None
    is_partial: bool = False
    """The reader may not see the clusters or the snapshots, so each binding is taken at its word."""

    @property
    def stages(self) -> tuple[Stage, ...]:
        return DIFF_STAGES if self.placement.apply_strategy.reports_diff else APPLY_STAGES

    @property
    def scheduled(self) -> Condition | None:
        """The scheduler's verdict on the placement's current generation."""
        current = self.policy is not None and self.policy.placement_generation >= self.placement.meta.generation
        return self.policy.verdict if self.policy and current else None


def read_facts(
    state: FleetState, placement: Placement, snapshotted: Snapshotted, holds: Sequence[HeldChange], now: float
) -> Facts:
    key = placement.meta.key
    desired, bindings = state.releases.latest(key), state.bindings_of[key]
    known = desired is not None and not desired.waiting_for and not snapshotted.unreleased
    clusters = [each.cluster for each in bindings]
    silent = set(placement.unreachable_clusters) if state.is_partial else state.liveness.silent(now, clusters)
    return Facts(
        placement=placement,
        snapshotted=snapshotted,
        policy=state.latest_policy(key),
        bindings=bindings,
        revision=desired.revision if desired else None,
        revision_named=lambda name: state.revision(key, name),
        desired_release=desired.release if desired and known else None,
        silent_clusters=silent,
        is_partial=state.is_partial,
        overrides_pending=desired.waiting_for if desired else (),
        holds=holds,
        edition=latest_edition(state, placement) if known else None,
        rollback=Rollback(state, placement, placement.rollout) if placement.rollout.rejected else None,
        runs=state.runs_of[key],
        totals=Totals.on(state.newest_master(key)) if placement.division else None,
        cycle=cycle_from(key, depends_on(state)),
        being_emptied=state.being_emptied(key),
        misplaced=misplaced(state.scheduler_view, key, (each.cluster for each in bindings if each.is_selected)),
    )
