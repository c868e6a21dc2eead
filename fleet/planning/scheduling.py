"""Keeps the scheduler's view in step with the edits, and with what the agents would report. Pure."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace

from fleet.api import kinds
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.policy_hash import policy_hash
from fleet.planning.edits import Edit
from fleet.planning.hub_copy import HubCopy
from fleet.planning.inputs import PLACEMENTS, SCHEDULING, is_among
from fleet.scheduler.offline import load_fleet
from fleet.scheduler.outcome import Outcome, summarize_refusals
from fleet.scheduler.policy import PICK_ALL
from fleet.scheduler.view import FleetView

Namespaces = Callable[[Key], Iterable[str]]
"""The namespaces that a placement creates on its clusters."""


class Scheduling:
    def __init__(self, hub_copy: HubCopy, unscheduled: Collection[ObjectId]) -> None:
        self._now = hub_copy.time
        inputs = [obj for id_, obj in hub_copy.objects.items() if _is_scheduled_with(id_) and id_ not in unscheduled]
        self.view = load_fleet([*inputs, *hub_copy.bookkeeping], hub_copy.time)
        self._placed_namespaces: dict[str, set[str]] = {}

    def edit(self, edits: Iterable[Edit]) -> None:
        wanted = [edit for edit in edits if _is_scheduled_with(edit.id)]
        edited = load_fleet([edit.after for edit in wanted if edit.after], self._now)
        for edit in wanted:
            key = Key(edit.id.namespace, edit.id.name)
            if not is_among(edit.id, PLACEMENTS):
                self._copy(edit.id, edited)
            elif (placement := edited.placements.get(key)) is None:
                self.view.set_placement(key, None)
            elif current := self.view.placements.get(key):
                same = _policy_hash(edit.before) == _policy_hash(edit.after)
                self.view.set_placement(key, replace(placement, snapshot=current.snapshot + ("" if same else "+")))
            else:
                self.view.set_placement(key, replace(placement, created=self._now))

    def _copy(self, id_: ObjectId, edited: FleetView) -> None:
        fleet, name = self.view, id_.name
        match id_.kind:
            case kinds.MEMBER_CLUSTER.kind:
                cluster, current = edited.clusters.get(name), fleet.clusters.get(name)
                if cluster and current:
                    cluster = replace(cluster, available=current.available, namespaces=current.namespaces)
                fleet.set_cluster(name, cluster)
            case kinds.SCHEDULER_PROFILE.kind:
                fleet.set_profile(name, edited.profiles.get(name))
            case kinds.CAPACITY_RESERVATION.kind:
                fleet.set_reservation(name, edited.reservations.get(name))
            case kinds.GANG.kind:
                fleet.set_gang(name, edited.gangs.get(name))
            case kinds.TENANT.kind:
                fleet.set_tenant(name, edited.tenants.get(name))
            case kinds.NAMESPACE.kind:
                fleet.set_namespace(name, edited.namespace_labels.get(name))
            case kinds.GROUP.kind:
                fleet.set_group(name, edited.groups.get(name))

    def report_namespaces(self, namespaces: Namespaces) -> bool:
        """As the agents would, since a ResourcePlacement goes only where its namespace is."""
        placed: dict[str, set[str]] = {}
        for key in self.view.placements:
            for name in self.clusters_of(key) if (created := set(namespaces(key))) else ():
                placed.setdefault(name, set()).update(created)
        changed = False
        for name, cluster in list(self.view.clusters.items()):
            if cluster.reports_namespaces:
                others = (cluster.namespaces or frozenset()) - self._placed_namespaces.get(name, set())
                if (now := others | placed.get(name, set())) != cluster.namespaces:
                    self.view.set_cluster(name, replace(cluster, namespaces=now))
                    changed = True
        self._placed_namespaces = placed
        return changed

    def clusters_of(self, key: Key) -> frozenset[str]:
        return frozenset(binding.cluster for binding in self.view.bindings_of(key) if not binding.released)

    def shortfall(self, key: Key, outcome: Outcome) -> str:
        """Why the policy is not fulfilled."""
        if outcome.fulfilled is False:
            return outcome.message
        if outcome.framework and self.view.placements[key].policy.type == PICK_ALL and not self.clusters_of(key):
            return f"No cluster fits the policy. {summarize_refusals(outcome.framework)}."
        return ""


def _is_scheduled_with(id_: ObjectId) -> bool:
    return is_among(id_, (*PLACEMENTS, *SCHEDULING, kinds.NAMESPACE))


def _policy_hash(placement: Json | None) -> str:
    return policy_hash(placement["spec"].get("policy") if placement else None)
