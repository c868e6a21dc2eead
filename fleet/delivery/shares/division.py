"""The shares that a placement's copies should have."""

from collections.abc import Sequence
from functools import cache, cached_property

from fleet.delivery.copies import Copy
from fleet.delivery.drops import Drops
from fleet.delivery.leaving import must_make_room, why_it_stays
from fleet.delivery.shares.capacities import Capacities
from fleet.delivery.shares.conflicts import conflict_with_overrides
from fleet.delivery.state import PlacementState
from fleet.model.replicas import arithmetic
from fleet.model.replicas.arithmetic import Seat
from fleet.model.replicas.totals import Totals
from fleet.model.replicas.workloads import Workload
from fleet.model.views.binding import Release
from fleet.model.views.shares import PACKED, WEIGHTED, DivisionPolicy, Share, Shares, replicas_in, workload_id
from fleet.model.views.snapshots import index_in
from fleet.scheduler.annotations import REPLACES


class Division:
    """Get it with `state.derived(Division)`."""

    def __init__(self, state: PlacementState) -> None:
        self._state = state
        self._policy = state.placement.division if state.placement and not state.deleted else None
        self.totals = Totals.on(state.fleet.newest_master(state.key))
        self.problem = self._policy.fault if self._policy else ""
        self._targets: dict[str, dict[str, Share]] = {}
        """By workload and then by copy. A workload that cannot be divided just now is absent."""
        self._wanted: dict[str, int] = {}
        self._capacities = Capacities(state, self._policy.unschedulable_after if self._policy else 0)
        self._stuck = cache(lambda name: self._capacities.stuck(self.takers[name]))
        self.awaited, self._spare = cache(self._awaited), cache(self._spare_replicas)
        if self._policy and self.totals and not self.problem:
            self.problem = conflict_with_overrides(state, self.totals, (x.cluster for x in self.takers.values()))
        # While the scheduler is at work, the first cluster that it has chosen would get everything.
        if self._policy and self.totals and not self.problem and state.fulfilled is not None and self.takers:
            for workload in self.totals.workloads:
                self._divide(workload, self._policy)

    @property
    def look_again_at(self) -> float | None:
        return self._capacities.look_again_at

    @cached_property
    def takers(self) -> dict[str, Copy]:
        """By name, the copies that are to stay."""
        state = self._state
        replaced = {each.annotations.get(REPLACES) for each in state.copies if each.is_selected}
        leaving = {x for x in state.draining if state.placement and not why_it_stays(state.placement, x)}
        return {
            each.name: each
            for each in state.copies
            if each.is_selected and each.cluster not in leaving and each.name not in state.descheduled
            if not (each.marked and each.name in replaced) and not must_make_room(each, state)
        }

    def target(self, copy: Copy) -> Shares:
        """Its present share stands in for any that is not known. One that is leaving keeps its shares until it goes."""
        if self._policy is None or self.totals is None:
            return copy.shares
        present = {each.workload: each for each in copy.shares}
        shares = (self._targets.get(x.name, {}).get(copy.name) or present.get(x.name) for x in self.totals.workloads)
        return tuple(filter(None, shares))

    def retired(self, copy: Copy, release: Release) -> Shares:
        """The shares that an earlier revision still needs, or it would run the number that it was made with."""
        present, shares = {each.workload: each for each in copy.shares}, []
        for workload, until in self.totals.retired if self.totals and self._policy else ():
            if index_in(release.snapshot) <= until:
                shares.append(present.get(workload.name) or self._share_on_return(copy, release, workload))
        return tuple(filter(None, shares))

    def _share_on_return(self, copy: Copy, release: Release, workload: Workload) -> Share | None:
        if self._policy is None or release == copy.release:
            return None
        seats = [self._seat(each, workload, self._policy) for each in self.takers.values()]
        low, high = (
            dict(zip(self.takers, arithmetic.weighted(total or 0, seats, workload.name), strict=True)).get(copy.name, 0)
            for total in (workload.replicas, workload.max_replicas)
        )
        return _share(workload, low, high)

    def permitted(self, copy: Copy) -> Shares:
        """The target, but without giving up replicas that others have yet to take over."""
        shares = []
        for share in self._within_reach(copy):
            if copy.has_run and self.awaited(share.workload):
                if (present := replicas_in(copy.shares, share.workload)) is None and self._runs_whole(copy, share):
                    continue
                kept = min(present or 0, replicas_in(copy.running_shares, share.workload) or 0)
                if (kept := kept - self._spare(share.workload).get(copy.name, 0)) > share.replicas:
                    ceiling = share.max_replicas and max(share.max_replicas, kept)
                    shares.append(share._replace(replicas=kept, max_replicas=ceiling))
                    continue
            shares.append(share)
        return tuple(shares)

    def _within_reach(self, copy: Copy) -> Shares:
        """A share that grew again before its cut was recorded would pass for one that had served all along."""
        if not copy.has_unrecorded_cut:
            return self.target(copy)
        present = {each.workload: each for each in copy.shares}
        return tuple(min(x, present.get(x.workload, x), key=lambda share: share.replicas) for x in self.target(copy))

    def lacks_shares(self, copy: Copy) -> bool:
        """Whether a new release could give it all the replicas of a workload."""
        if self._policy is None:
            return False
        return self.totals is None or len(self.target(copy)) < len(self.totals.workloads)

    def is_worked_out(self) -> bool:
        return self.totals is not None and len(self._targets) == len(self.totals.workloads)

    def _runs_whole(self, copy: Copy, share: Share) -> bool:
        """As it does when a placement has just begun to divide."""
        return workload_id(share.workload) in self._state.derived(Drops).objects_of(copy.release)

    def _awaited(self, workload: str) -> list[str]:
        """The clusters that have yet to be available with as many replicas as they are to have."""
        waiting = []
        for name, share in self._targets.get(workload, {}).items():
            if (copy := self.takers.get(name)) is None:
                continue
            is_whole = copy.has_run and copy.has_served and replicas_in(copy.shares, workload) is None
            if not is_whole and share.replicas > (replicas_in(copy.served_shares, workload) or 0):
                waiting.append(copy.cluster)
        return waiting

    def _spare_replicas(self, workload: str) -> dict[str, int]:
        """By copy, how many it may give up at once, since all that are wanted stay ready without them."""
        targets = self._targets[workload]
        ready = {
            each.name: min(replicas_in(shares, workload) or 0 for shares in (each.shares, each.served_shares))
            for each in self._state.copies
            if each.serves
        }
        surplus, spare = sum(ready.values()) - self._wanted[workload], {}
        for name in sorted(ready.keys() & targets.keys()):
            spare[name] = max(0, min(surplus, ready[name] - targets[name].replicas))
            surplus -= spare[name]
        return spare

    def _divide(self, workload: Workload, policy: DivisionPolicy) -> None:
        id_, desired, drops = workload_id(workload.name), self._state.desired, self._state.derived(Drops)
        copies = list(self.takers.values())
        if desired:  # An override may withhold it from some clusters.
            copies = [each for each in copies if id_ in drops.objects_of(desired(each.cluster))] or copies
        seats = [self._seat(each, workload, policy) for each in copies]
        if workload.replicas == 0:  # Stopping a workload must work whatever the minimums are.
            seats = [each._replace(low=0) for each in seats]
        if workload.replicas is None:
            why = 'it has no number of replicas; give it one, or annotate it fleetctl.dev/divide: "false"'
        else:
            why = arithmetic.objection(workload.replicas, seats)
        if why or workload.replicas is None:
            self.problem = self.problem or f"{id_} cannot be divided, as {why}"
            return
        if (numbers := self._allot(workload.replicas, workload, seats, policy)) is None:
            return
        ceilings = self._allot(workload.max_replicas, workload, seats, policy) if workload.max_replicas else None
        numbers |= self._until_all_have_started(workload, seats)
        self._wanted[workload.name] = workload.replicas
        self._targets[workload.name] = {
            name: _share(workload, numbers.get(each.cluster, 0), (ceilings or {}).get(each.cluster, 0))
            for name, each in self.takers.items()
        }

    def _until_all_have_started(self, workload: Workload, seats: list[Seat]) -> dict[str, int]:
        """Scaling up does not wait for a cluster whose first release is held: the running ones make up for it."""
        state, waiting = self._state, {each.cluster for each in self.takers.values() if not each.has_run}
        if not waiting or state.record.safe is None or workload.max_replicas is not None:
            return {}
        given = {x.name: replicas_in(x.shares, workload.name) or 0 for x in state.copies if not x.terminating}
        missing = (workload.replicas or 0) - sum(given.values())
        running = [each._replace(low=0, high=each.high - each.present) for each in seats if each.cluster not in waiting]
        running = [each for each in running if each.cluster not in dict(state.record.division.failed_over)]
        more = arithmetic.weighted(missing, running, workload.name) if missing > 0 else ()
        return {seat.cluster: seat.present + number for seat, number in zip(running, more, strict=False)}

    def _seat(self, copy: Copy, workload: Workload, policy: DivisionPolicy) -> Seat:
        member = self._state.fleet.cluster(copy.cluster)
        terms, present = policy.terms_for(member.meta.labels if member else {}), replicas_in(copy.shares, workload.name)
        stuck = self._stuck(copy.name)[workload.name] if policy.mode != WEIGHTED and present else 0
        return Seat(copy.cluster, *terms, present or 0, 0, min(stuck, present or 0))

    def _allot(
        self, total: int, workload: Workload, seats: list[Seat], policy: DivisionPolicy
    ) -> dict[str, int] | None:
        """By cluster. None while the clusters' room is about to be known better."""
        away = dict(self._state.record.division.failed_over)
        healthy = [each for each in seats if each.cluster not in away]
        amount = min(total, sum(each.most for each in healthy))
        if policy.mode == WEIGHTED or workload.max_replicas is not None:
            numbers: Sequence[int] | None = arithmetic.weighted(amount, healthy, workload.name)
        else:
            numbers = self._by_room(amount, workload, healthy, policy)
        if numbers is None:
            return None
        shares = {seat.cluster: number for seat, number in zip(healthy, numbers, strict=True)}
        # What the healthy clusters may not take goes to those that are back, then to standbys, or else stays behind.
        for spares in (
            [each._replace(low=0) for each in seats if away.get(each.cluster)],
            [each._replace(weight=1, low=0, high=each.high - each.low) for each in healthy if not each.weight and away],
            [each._replace(low=0) for each in seats if away.get(each.cluster) == 0],
        ):
            more = arithmetic.weighted(total - sum(shares.values()), spares, workload.name)
            shares |= {x.cluster: shares.get(x.cluster, 0) + number for x, number in zip(spares, more, strict=True)}
        return shares

    def _by_room(self, total: int, workload: Workload, seats: list[Seat], policy: DivisionPolicy) -> list[int] | None:
        capacities, afresh, kept = self._capacities, self._state.record.division.rebalancing, [x.kept for x in seats]
        if sum(kept) == total and not afresh:
            return kept
        # A cluster that has just been given replicas must not look the smaller for it, and so lose them again.
        shrinks = sum(kept) > total and not afresh
        if not shrinks and capacities.are_awaited(each.cluster for each in seats):
            return None
        sized = []
        for seat in seats:
            fit = 0 if seat.stuck else capacities.fit(seat.cluster, workload, as_reported=shrinks)
            sized.append(seat._replace(capacity=seat.present - seat.stuck + fit))
        start = [each._replace(present=0, stuck=0) for each in sized] if afresh else sized
        numbers = (arithmetic.packed if policy.mode == PACKED else arithmetic.by_capacity)(total, start, workload.name)
        for seat, number in zip(seats, numbers, strict=True):
            capacities.take(seat.cluster, workload, number - seat.present)
        return numbers


def _share(workload: Workload, number: int, ceiling: int) -> Share:
    if workload.max_replicas is None:
        return Share(workload.name, number, None, workload.path)
    return Share(workload.name, max(1, number), max(1, number, ceiling))


def shares_after(copy: Copy, release: Release, state: PlacementState) -> Shares:
    """What goes on a binding along with a release."""
    if not copy.shares and not (state.placement and state.placement.division):
        return ()
    division = state.derived(Division)
    return (
        ()
        if _has_stopped_dividing(copy, release, state)
        else division.permitted(copy) + division.retired(copy, release)
    )


def _has_stopped_dividing(copy: Copy, release: Release, state: PlacementState) -> bool:
    """Only the latest revision is sure to have the hub's present numbers, and only once its note of them is gone."""
    if state.placement is None or state.placement.division or state.desired is None:
        return False
    return state.derived(Division).totals is None and release == state.desired(copy.cluster)
