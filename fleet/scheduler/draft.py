"""The changes to one placement's bindings, collected while a cycle runs."""

from dataclasses import replace

from fleet.scheduler.amounts import add_to, beyond, covers
from fleet.scheduler.annotations import Raise, Retention
from fleet.scheduler.binding import BOUND, UNSCHEDULED, Binding, Change, binding_name
from fleet.scheduler.classes import Classes
from fleet.scheduler.gang import Pick
from fleet.scheduler.ledger import open_raise
from fleet.scheduler.plugin import Cycle, Refusal


class Draft:
    def __init__(self, cycle: Cycle, classes: Classes) -> None:
        self._cycle, self._classes = cycle, classes
        self._changes = {each.name: Change(each, None) for each in classes.withdrawn}
        self.selected: dict[str, Binding] = dict(classes.active)
        """By cluster, the bindings that count towards the policy, as they will be."""
        self.added: list[str] = []
        """The clusters that the placement was not on."""
        self.shortfalls: dict[str, Refusal] = {}
        """By cluster, why a running binding cannot grow to its new requests."""
        self._raised: dict[str, int] = {}
        """What the bindings have grown by so far."""

    @property
    def changes(self) -> list[Change]:
        return list(self._changes.values())

    def unschedule(self, binding: Binding, *, scale_down: bool = False) -> None:
        """Only a scale-down keeps the binding's place, if its policy asks for that."""
        retention = binding.retention if scale_down else None
        after = replace(binding, state=UNSCHEDULED, previous_state=binding.state, retention=retention)
        self._changes[binding.name] = Change(binding, after)
        self.selected.pop(binding.cluster, None)

    def place(self, pick: Pick, *, granted: bool = False) -> None:
        """Create, update or restore the binding for a pick. With `granted`, its room has been set aside already."""
        cluster, placement, classes = pick.cluster, self._cycle.placement, self._classes
        before = classes.obsolete.get(cluster) or classes.unscheduled.get(cluster)
        if cluster not in classes.obsolete:
            self.added.append(cluster)
        if before is None:
            after = Binding(
                placement.key, self._free_name(cluster), cluster, snapshot=placement.snapshot, score=pick.score
            )
        else:
            state = before.previous_state or before.state
            after = replace(before, state=state, previous_state="", snapshot=placement.snapshot, score=pick.score)
            after.marked = False
            after.replaces = "" if before.state == UNSCHEDULED else before.replaces
        after.retention, after.groups = self._retention(), placement.policy.groups
        if granted or after.state != BOUND or self._fits(after):
            after.requests, after.claimed = placement.policy.requests, pick.claimed or after.claimed
        self._put(before, after)

    def grow(self, binding: Binding) -> None:
        """Grant a raise that was refused before, if there is room now."""
        requests = self._cycle.placement.policy.requests
        if not covers(binding.requests, requests) and self._fits(binding):
            hold = self._cycle.claims.get(binding.cluster)
            claimed = hold.reservation.uid if hold else binding.claimed
            self._put(binding, replace(binding, requests=requests, claimed=claimed))

    def link(self, cluster: str, replaced: Binding) -> None:
        """Note which marked binding the new one on `cluster` stands in for."""
        self.selected[cluster].replaces = replaced.name

    def drop_spent_links(self) -> None:
        """A binding made again on a cluster has the old one's name, and must not seem to have a replacement already."""
        if not (linked := [each for each in self.selected.values() if each.replaces]):
            return
        leaving = {each.name for each in self._classes.marked.values()}
        staying = {each.name for each in self.selected.values()}
        for binding in (each for each in linked if each.replaces not in leaving):
            if binding.available_since is not None or binding.replaces in staying:
                earlier = self._changes.get(binding.name)
                self._put(earlier.before if earlier else binding, replace(binding, replaces=""))

    def _put(self, before: Binding | None, after: Binding) -> None:
        if before is not None and not covers(before.requests, after.requests):
            after.available_since = None
            if after.state == BOUND:
                cluster = self._cycle.fleet.clusters[after.cluster]
                unfinished = open_raise(before, cluster)
                at = max(cluster.sampled, before.available_since or 0.0)
                after.raised = Raise(unfinished.earlier if unfinished else before.requests, at)
        self._changes[after.name] = Change(before, after)
        self.selected[after.cluster] = after

    def _free_name(self, cluster: str) -> str:
        """A binding whose cluster was edited by hand still has the name, and counts as one more predecessor."""
        placement, predecessors = self._cycle.placement, self._classes.deleting.get(cluster, [])
        while holder := self._cycle.fleet.binding(
            placement.key, name := binding_name(placement, cluster, predecessors)
        ):
            predecessors = [*predecessors, holder]
        return name

    def _fits(self, binding: Binding) -> bool:
        cycle, cluster = self._cycle, binding.cluster
        requests = cycle.placement.policy.requests
        if not requests:
            return True
        shortfall = cycle.fleet.balance(cluster).shortfall(requests, binding.placement, cycle.claims.get(cluster))
        if refusal := shortfall or self._take_quota(binding):
            self.shortfalls[cluster] = refusal
        return cluster not in self.shortfalls

    def _take_quota(self, binding: Binding) -> str | None:
        fleet, placement = self._cycle.fleet, self._cycle.placement
        for tenant in (each for each in fleet.tenants_of(placement.key.namespace) if each.quota):
            needed = beyond(placement.policy.requests, fleet.charges.of_bindings(placement.key, [binding.name]))
            add_to(used := dict(fleet.charges.used_by(tenant)), self._raised)
            if why := tenant.shortfall(needed, used):
                return why
            add_to(self._raised, needed)
        return None

    def _retention(self) -> Retention | None:
        placement, fleet = self._cycle.placement, self._cycle.fleet
        policy = placement.policy
        if not (policy.claim and policy.claim.retain and policy.requests):
            return None
        ttl = policy.claim.ttl or fleet.profiles[policy.profile].reservation_ttl or fleet.reservation_ttl
        return Retention(placement.reservation_key, max(int(ttl), 1), placement.uid)
