"""Chooses the copies that make room for a placement of a higher priority. Pure: the view is left as it was."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from fleet.api.kinds import CAPACITY_RESERVATION
from fleet.api.meta import Json, Key, without_empty
from fleet.api.steps import Steps
from fleet.descheduling.contact import Contact
from fleet.descheduling.prospects import futile_reservations, missing_clusters, supposing_gone
from fleet.descheduling.trial import try_move
from fleet.scheduler.amounts import Amounts, add_to, beyond, covers, write_amounts
from fleet.scheduler.binding import BOUND, Binding, Change
from fleet.scheduler.cycle import schedule
from fleet.scheduler.ledger import Shortfall
from fleet.scheduler.outcome import Outcome
from fleet.scheduler.policy import PICK_N, Placement
from fleet.scheduler.reservation import Preemption, Reservation, Victim
from fleet.scheduler.view import FleetView

_TTL_SECONDS = 900
_MOST_ROUNDS = 10

MayRemove = Callable[[Key, Sequence[str]], bool]
"""Whether a placement's budgets let these bindings go."""
Victims = Mapping[str, Sequence[Binding]]
"""By the cluster on which their going makes room."""


def choosing_victims(
    placement: Placement, outcome: Outcome, fleet: FleetView, now: float, silent: Collection[str], may_remove: MayRemove
) -> Steps[Victims]:
    """Empty unless the placement then has all the clusters that it asks for."""
    under_way = [each for each in fleet.reservations_for(placement) if each.awaits_victims]
    needed = missing_clusters(placement, fleet) - len(under_way)
    if not placement.policy.preempts or outcome.framework is None or outcome.changes or needed <= 0:
        return {}
    full = {name for name, each in outcome.framework.rejected.items() if isinstance(each.reason, Shortfall)}
    search = _Search(placement, fleet, now, silent, may_remove, under_way)
    candidates: dict[str, list[Binding]] = {}
    harm: dict[str, tuple[int, int, float]] = {}

    def consider(cluster: str) -> None:
        candidates.pop(cluster, None)
        if found := search.on(cluster):
            candidates[cluster], harm[cluster] = found, _harm(found, fleet)

    for name in sorted(full - {x.cluster for x in under_way} - set(silent)):
        yield
        consider(name)
    for _ in range(_MOST_ROUNDS):
        yield
        if len(candidates) < needed or _has_found_room(placement, fleet, now):
            break
        mildest = sorted(candidates, key=harm.__getitem__)
        picked = search.picks({name: candidates[name] for name in mildest[:needed]}) or search.picks(candidates)
        chosen = {name: candidates[name] for name in mildest if name in picked}
        chosen = dict(list(chosen.items())[:needed])
        if not chosen:
            break
        # The steps above saw an earlier fleet. Nobody is displaced on the strength of that.
        if not (again := [name for name, victims in chosen.items() if search.on(name) != victims]):
            if futile := search.futile(chosen):
                del candidates[futile]
                continue
            # Budgets are costly to ask, so they are asked only about those who would be chosen.
            if not (refused := search.refuse(chosen)):
                return chosen
            again = [name for name, victims in candidates.items() if not refused.isdisjoint(x.uid for x in victims)]
        for name in again:
            consider(name)
    return {}


def _has_found_room(placement: Placement, fleet: FleetView, now: float) -> bool:
    outcome = schedule(placement, fleet, now)
    outcome.abandon()
    return bool(outcome.changes)


def can_move(victim: Binding, fleet: FleetView, now: float, silent: Collection[str]) -> bool:
    return bool(_move_of(victim, fleet, now, silent))


def _move_of(victim: Binding, fleet: FleetView, now: float, silent: Collection[str]) -> tuple[Change, ...]:
    owner = fleet.placements.get(victim.placement)
    if owner is None or owner.policy.type != PICK_N or owner.policy.gang or victim.state != BOUND:
        return ()
    return try_move(victim, owner, fleet, Contact(silent=silent), now).changes


def reservation_for(placement: Placement, cluster: str, victims: Sequence[Binding], now: float) -> Json:
    """The one write that records a preemption. Everything else follows from it."""
    suffix = hashlib.sha256(f"{placement.uid} {cluster} {now}".encode()).hexdigest()[:8]
    named = tuple(Victim(each.placement, each.name, each.uid) for each in victims)
    spec = {
        "clusterName": cluster,
        "requests": write_amounts(placement.policy.requests),
        "key": placement.reservation_key,
        "ownerNamespace": placement.key.namespace,
        "ttlSeconds": _TTL_SECONDS,
        "preemption": Preemption(placement.key, placement.snapshot, named).to_wire(),
    }
    # The victims' bindings get this name.
    is_public = all(each.placement.namespace in ("", placement.key.namespace) for each in victims)
    name = f"{placement.key.name if is_public else 'another'}-preempts-{suffix}"
    return CAPACITY_RESERVATION.new(Key("", name), spec=without_empty(spec))


def supposed_reservation(placement: Placement, cluster: str, victims: Sequence[Binding], now: float) -> Reservation:
    """As the view would have it, had it been created just now."""
    new = Reservation.from_wire(reservation_for(placement, cluster, victims, now))
    return replace(new, created=now, expires=now + _TTL_SECONDS)


class _Search:
    def __init__(
        self,
        placement: Placement,
        fleet: FleetView,
        now: float,
        silent: Collection[str],
        may_remove: MayRemove,
        under_way: Sequence[Reservation],
    ) -> None:
        self._placement, self._fleet, self._now, self._silent = placement, fleet, now, silent
        self._may_remove, self._under_way = may_remove, under_way
        self._spared = {
            x.uid for each in fleet.reservations.values() if each.awaits_victims for x in fleet.victims_of(each)
        }

    def on(self, cluster: str) -> list[Binding]:
        """The lowest priority first and then the newest, less any that turn out not to be needed."""
        if cluster not in self._fleet.clusters:
            return []
        balance, requests = self._fleet.balance(cluster), self._placement.policy.requests
        if not requests.keys() <= balance.free.keys():
            return []
        lacking = beyond(requests, balance.free)
        taken: list[list[Binding]] = []
        for unit in self._units(cluster):
            if covers(_freed(taken, cluster), lacking):
                break
            taken.append(unit)
        if not covers(_freed(taken, cluster), lacking):
            return []
        for unit in reversed(list(taken)):
            if covers(_freed(rest := [each for each in taken if each is not unit], cluster), lacking):
                taken = rest
        return [binding for unit in taken for binding in unit]

    def picks(self, victims: Victims) -> set[str]:
        """The clusters among these that the scheduler would pick. Empty unless that meets the policy."""
        earlier = {each.cluster: self._fleet.victims_of(each) for each in self._under_way}
        with supposing_gone(
            self._fleet, [x for each in (*earlier.values(), *victims.values()) for x in each], self._under_way
        ):
            outcome = schedule(self._placement, self._fleet, self._now)
        outcome.abandon()
        return outcome.selected.keys() & victims.keys() if outcome.fulfilled else set()

    def futile(self, chosen: Victims) -> str | None:
        """A cluster that would be called off at once, or when its victims have moved to where they are in the way."""
        fleet, placement, now = self._fleet, self._placement, self._now
        with ExitStack() as suppositions:
            for cluster, victims in chosen.items():
                new = supposed_reservation(placement, cluster, victims, now)
                fleet.set_reservation(new.name, new)
                suppositions.callback(fleet.set_reservation, new.name, None)
            for victim in filter(self._competes_elsewhere, (x for each in chosen.values() for x in each)):
                suppositions.enter_context(fleet.supposing(_move_of(victim, fleet, now, self._silent)))
            futile = {each.cluster for each in futile_reservations(placement, fleet, now)}
        return next((name for name in reversed(list(chosen)) if name in futile), None)

    def _competes_elsewhere(self, victim: Binding) -> bool:
        """Only a group or a tenant ties its other clusters to the preemptor's, and a trial move is costly."""
        fleet, placement = self._fleet, self._placement
        ours, theirs = (fleet.tenants_of(key.namespace) for key in (placement.key, victim.placement))
        shares_a_group = not set(placement.policy.groups).isdisjoint(fleet.placements[victim.placement].policy.groups)
        return shares_a_group or any(each in ours for each in theirs)

    def refuse(self, chosen: Victims) -> set[str]:
        """Returns the UIDs of those that their budgets protect, and passes them over from now on."""
        by_placement: dict[Key, dict[str, Binding]] = defaultdict(dict)
        for victim in (each for victims in chosen.values() for each in victims):
            by_placement[victim.placement][victim.name] = victim
        refused: set[str] = set()
        for key, victims in by_placement.items():
            if self._may_remove(key, list(victims)):
                continue
            staying = [each for each in victims.values() if not can_move(each, self._fleet, self._now, self._silent)]
            if staying and not self._may_remove(key, [each.name for each in staying]):
                alone = len(staying) == 1 or not self._may_remove(key, [staying[0].name])
                refused |= {each.uid for each in (staying if alone else staying[-1:])}
        self._spared |= refused
        return refused

    def _units(self, cluster: str) -> Iterator[list[Binding]]:
        """Those that go together: one copy, or all the copies of a gang."""
        placements, priority = self._fleet.placements, self._placement.policy.priority
        lower = [
            (self._fleet.priority_of(owner), -owner.created, binding.name, owner.policy.gang, binding)
            for binding in self._fleet.charged_on(cluster)
            if (owner := placements.get(binding.placement)) and self._fleet.priority_of(owner) < priority
            if binding.uid and not (binding.released or binding.marked)
        ]
        seen = set()
        for *_, gang, binding in sorted(lower, key=lambda each: each[:3]):
            if gang in seen:
                continue
            unit = self._bindings_of_gang(gang) if gang else [binding]
            if unit and self._spared.isdisjoint(each.uid for each in unit):
                yield unit
            seen |= {gang} - {""}

    def _bindings_of_gang(self, gang: str) -> list[Binding]:
        members = self._fleet.gang_members(gang)
        if any(self._fleet.priority_of(each) >= self._placement.policy.priority for each in members):
            return []
        return [each for member in members for each in self._fleet.bindings_of(member.key) if not each.deleting]


def _freed(units: Iterable[list[Binding]], cluster: str) -> Amounts:
    total: dict[str, int] = {}
    for binding in (each for unit in units for each in unit if each.cluster == cluster):
        add_to(total, binding.requests)
    return total


def _harm(victims: Sequence[Binding], fleet: FleetView) -> tuple[int, int, float]:
    owners = [fleet.placements[each.placement] for each in victims]
    return max(map(fleet.priority_of, owners)), len(victims), -min(each.created for each in owners)
