"""What the hub's controllers share: the state to read, the means to write, and what they tell each other."""

from collections.abc import Mapping
from typing import NamedTuple

from fleet.api import kinds
from fleet.api.kinds import family_of
from fleet.api.meta import Key, ObjectId
from fleet.api.signal import Signal
from fleet.api.store import Bare, Whole
from fleet.delivery.reading import Circumstances, read_placement
from fleet.delivery.state import PlacementState
from fleet.hub.bookkeeping import BindingBookkeeping
from fleet.hub.conclusions import Conclusions
from fleet.hub.contact import ContactWatch
from fleet.hub.informers import Informers, TwinInformers
from fleet.hub.installation import Installation
from fleet.hub.settings import Settings
from fleet.model.state import FleetState
from fleet.model.status.facts import Snapshotted
from fleet.model.views.binding import Release
from fleet.model.views.cluster import InternalMemberCluster, MemberCluster
from fleet.model.views.disruption_budget import DisruptionBudget
from fleet.model.views.eviction import Eviction
from fleet.model.views.holds import HeldChange
from fleet.model.views.override import Override, OverrideSnapshot
from fleet.model.views.placement import Placement
from fleet.model.views.run import Approval, Run
from fleet.model.views.snapshots import PolicySnapshot, ResourceSnapshot
from fleet.model.views.work import Work
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.events import Events
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager


class LeftBehind(NamedTuple):
    """Why a rolling update leaves a binding, at this generation, as it is."""

    generation: int
    why: str


class Hub:
    def __init__(self, client: Client, manager: Manager, informers: Informers, settings: Settings) -> None:
        self.client = client
        self.settings = settings
        self.events = Events(client, "fleet-hub")
        manager.add_task(self.events.run)
        self.state = FleetState(informers, clock.now, settings.reservation_ttl)

        self.namespaces = manager.add_informer(Informer(client, kinds.NAMESPACE, Bare.of, metadata_only=True))
        self.clusters = informers.open(kinds.MEMBER_CLUSTER, MemberCluster.of)
        self.internal_clusters = informers.open(kinds.INTERNAL_MEMBER_CLUSTER, InternalMemberCluster.of)
        self.works = informers.open(kinds.WORK, Work.of)
        self.placements = TwinInformers(informers, lambda f: f.placement, Placement.of)
        self.policy_snapshots = TwinInformers(informers, lambda f: f.policy_snapshot, PolicySnapshot.of)
        self.resource_snapshots = TwinInformers(informers, lambda f: f.resource_snapshot, ResourceSnapshot.of)
        self.bindings = BindingBookkeeping(informers)
        self.overrides = TwinInformers(informers, lambda f: f.override, Override.of)
        self.override_snapshots = TwinInformers(informers, lambda f: f.override_snapshot, OverrideSnapshot.of)
        self.runs = TwinInformers(informers, lambda f: f.run, Run.of)
        self.approvals = TwinInformers(informers, lambda f: f.approval, Approval.of)
        self.strategies = TwinInformers(informers, lambda f: f.strategy, Whole.of)
        self.evictions = informers.open(kinds.EVICTION, Eviction.of)
        self.disruption_budgets = informers.open(kinds.DISRUPTION_BUDGET, DisruptionBudget.of)
        self.descheduling_policies = informers.open(kinds.DESCHEDULING_POLICY, Whole.of)
        self.profiles = informers.open(kinds.SCHEDULER_PROFILE, Whole.of)
        self.reservations = informers.open(kinds.CAPACITY_RESERVATION, Whole.of)
        self.gangs = informers.open(kinds.GANG, Whole.of)
        self.cluster_decisions = informers.open(kinds.CLUSTER_DECISION, Whole.of)
        self.tenants = informers.open(kinds.TENANT, Whole.of)
        self.groups = informers.open(kinds.GROUP, Whole.of)

        self.contact = ContactWatch(self.state, self.clusters, manager)
        self.installation = Installation(client, manager)
        self.reschedule = Signal[Key]()
        """Asks the scheduler for a cycle."""
        self.tenancy_changed = Signal[Key]()
        """Sent with a placement whose tenant has come, gone or changed."""
        self.snapshotted = Conclusions[Snapshotted]()
        self.holds = Conclusions[tuple[HeldChange, ...]]()
        self.left_behind = Conclusions[Mapping[str, LeftBehind]]()
        """By binding name."""
        self.descheduled = Conclusions[frozenset[str]]()
        """The names of the bindings that the descheduler asks to remove."""
        self.dead = Conclusions[frozenset[str]]()
        """For a placement that divides its replicas: the clusters that its failover policy has given up on."""
        self.being_planned: dict[Key, set[Release]] = {}
        """By run, the releases of a plan that has yet to be stored."""
        self.state.placements.on_change(self._forget_conclusions)

    def read_placement(self, key: Key) -> PlacementState:
        namespace = self.namespaces.get(Key("", key.namespace))
        given = Circumstances(
            brake=self.settings.removal_brake,
            in_deleted_namespace=namespace is not None and namespace.meta.terminating,
            missing_crd=self.installation.missing_crd or self._crd_that_deleted(key),
            awaiting_a_run=self._awaiting_a_run,
            descheduled=self.descheduled.get(key) or (),
            dead=self.dead.get(key) or (),
            listening_since=self.contact.listening_since(clock.now()),
        )
        return read_placement(self.state, key, clock.now(), given)

    def _awaiting_a_run(self, key: Key) -> tuple[ObjectId, ...] | None:
        placement, known = self.state.placements.get(key), self.snapshotted.get(key)
        if not (placement and placement.is_manual and known) or known.generation != placement.meta.generation:
            return None
        return known.selected or None

    def _crd_that_deleted(self, key: Key) -> str:
        family, placement = family_of(key.namespace), self.state.placements.get(key)
        if placement and self.installation.took_along(family.placement, placement.meta):
            return str(family.placement)
        deleted = (each.meta for each in self.state.bindings_of[key] if each.meta.terminating and each.awaits_decision)
        return str(family.binding) if any(self.installation.took_along(family.binding, x) for x in deleted) else ""

    def releases_in_use(self, placement: Key) -> set[Release]:
        """Their snapshots must be kept."""
        unstored = (self.being_planned.get(run.meta.key, ()) for run in self.state.unfinished_runs_of[placement])
        return self.state.releases_in_use(placement).union(*unstored)

    def _forget_conclusions(self, old: Placement | None, new: Placement | None) -> None:
        if old is not None and new is None:
            for conclusions in (self.snapshotted, self.holds, self.left_behind, self.descheduled, self.dead):
                conclusions.forget(old.meta.key)
