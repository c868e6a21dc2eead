"""A binding, as strategies and rules see it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from fleet.api.strategy import ApplyStrategy
from fleet.model.health import (
    Health,
    availability_of,
    awaits_works,
    could_not_be_sent,
    counts_from,
    health_of,
    was_refused,
)
from fleet.model.views.binding import SCHEDULED, UNSCHEDULED, Availability, Binding, Release
from fleet.model.views.provenance import Provenance
from fleet.model.views.shares import Shares
from fleet.scheduler.amounts import Amounts
from fleet.scheduler.annotations import REPLACES


@dataclass(slots=True)
class Copy:
    name: str
    """Of its binding."""
    cluster: str
    state: str
    release: Release
    strategy: ApplyStrategy | None
    health: Health
    policy_snapshot: str
    requests: Amounts
    has_served: bool = True
    """It has been available on this cluster at some time."""
    on_trial: bool = False
    """The member has been sent, or is about to be sent, a release that has yet to be available there."""
    refused: bool = False
    """The member could not apply that release."""
    unsent: bool = False
    """The hub could not make the Works of its release."""
    counts_from: float = 0.0
    """When a rolling update starts to trust it, if it is Serving."""
    silent: bool = False
    terminating: bool = False
    awaits_decision: bool = False
    """Someone other than the hub has deleted its binding. Its objects are still there."""
    marked: bool = False
    """It is being replaced, or has been."""
    only_compares: bool = False
    cluster_left: bool = False
    """The cluster is no member any more, and keeps whatever it runs."""
    created: float = 0.0
    annotations: Mapping[str, str] = field(default_factory=dict)
    shares: Shares = ()
    served_shares: Shares = ()
    """Those that it was last available with."""
    has_unrecorded_cut: bool = False
    """A share has shrunk, and its binding's history still has the larger one."""

    @classmethod
    def of(cls, binding: Binding, unavailable_period: int, *, silent: bool, cluster_left: bool) -> Self:
        copy = cls(
            binding.meta.name,
            binding.cluster,
            binding.state,
            binding.release,
            binding.apply_strategy,
            health_of(binding, silent=silent or cluster_left),
            binding.policy_snapshot,
            binding.requests,
            silent=silent,
            terminating=binding.meta.terminating,
            awaits_decision=binding.awaits_decision and not cluster_left,
            marked=binding.is_marked,
            cluster_left=cluster_left,
            created=binding.meta.created,
            annotations=binding.meta.annotations,
        )
        if binding.shares:
            copy.shares, copy.served_shares = binding.shares, binding.served_shares
            copy.has_unrecorded_cut = binding.history is not None and binding.history.shares != binding.lasting_shares
        if not binding.has_run:
            copy.has_served = False
        elif binding.has("Available"):
            copy.counts_from = counts_from(binding, unavailable_period)
        else:
            availability = availability_of(binding)
            copy.has_served = availability is not Availability.NEVER
            copy.refused, copy.unsent = was_refused(binding), could_not_be_sent(binding)
            copy.only_compares = binding.fresh("DiffReported") is not None
            has_been_available = availability in (Availability.AVAILABLE, Availability.LOST)
            copy.on_trial = not has_been_available and (copy.refused or copy.unsent or not copy.serves)
            copy.on_trial |= awaits_works(binding)
        return copy

    @property
    def has_run(self) -> bool:
        return bool(self.release.snapshot)

    @property
    def serves(self) -> bool:
        return self.health is Health.SERVING

    @property
    def running_shares(self) -> Shares:
        """What it may well be serving. A member that refuses one object still scales the others."""
        has_yet_to_answer = self.health is Health.UNKNOWN and not (self.silent or self.terminating or self.cluster_left)
        return self.shares if self.serves or (has_yet_to_answer and self.has_served) else self.served_shares

    @property
    def has_served_its_release(self) -> bool:
        return self.has_run and not self.on_trial and not self.unsent

    @property
    def provenance(self) -> Provenance | None:
        return Provenance.among(self.annotations)

    @property
    def is_replacement(self) -> bool:
        """The scheduler has chosen it to take over from a marked copy."""
        return REPLACES in self.annotations

    @property
    def runs_nothing(self) -> bool:
        """It has only ever compared."""
        return self.only_compares and not self.has_served

    @property
    def is_down(self) -> bool:
        """Known not to serve, or out of reach. A copy that only has yet to answer may well be serving."""
        return self.silent or self.health in (Health.DEGRADED, Health.NEVER_SERVED)

    @property
    def is_selected(self) -> bool:
        """The scheduler wants it to stay."""
        return self.state != UNSCHEDULED and not self.terminating and not self.cluster_left

    @property
    def is_unbound(self) -> bool:
        return self.state == SCHEDULED
