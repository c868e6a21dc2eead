"""The scheduler against models that are slow, and too simple to be wrong in the same way."""

import itertools
import random
from collections import Counter
from dataclasses import replace

import pytest

from fleet.scheduler.amounts import UNIT
from fleet.scheduler.binding import BOUND, SCHEDULED
from fleet.scheduler.booking import has_unrecorded_claim, keeps_its_place, standing_of
from fleet.scheduler.gang import Gang
from fleet.scheduler.late_check import why_not_bind
from fleet.scheduler.reservation import PENDING, Reservation, retained_reservation
from tests.scheduler.builders import NOW, cluster, fleet_of, group, labelled, on, placement, put, reservation, run, step


def seeds(count):
    """A failure names its seed, and the tests stay few."""
    for seed in range(count):
        yield seed, random.Random(seed)


def model_pick_n(clusters, count, weights, constraints):
    """Rounds that look at every cluster afresh. `clusters` maps a name to its labels and whether it is usable."""
    picked = {}
    while len(picked) < count:
        ranks = []
        for name, (labels, usable) in clusters.items():
            spread, allowed = 0, usable and name not in picked
            for key, max_skew, hard in (each for each in constraints if each[0] in labels):
                counts = {other[key]: 0 for other, _ in clusters.values() if key in other}
                for other in picked:
                    if key in clusters[other][0]:
                        counts[clusters[other][0][key]] += 1
                before = max(counts.values()) - min(counts.values())
                counts[labels[key]] += 1
                change = 1 if len(counts) == 1 else max(counts.values()) - min(counts.values()) - before
                violates = before + change > max_skew
                allowed = allowed and not (violates and hard)
                spread += -1000 if violates else -change
            if allowed:
                ranks.append((spread, weights.get(labels.get("env"), 0), name))
        if not ranks:
            break
        picked[max(ranks)[2]] = max(ranks)[:2]
    return picked


def test_pick_n_makes_the_picks_of_the_model_whatever_the_order_of_the_clusters():
    for seed, rng in seeds(400):
        values = {"zone": "abc", "rack": "xy", "env": "pq"}
        clusters = {
            f"c{n}": ({key: rng.choice(of) for key, of in values.items() if rng.random() < 0.9}, rng.random() < 0.8)
            for n in rng.sample(range(20), rng.randint(0, 9))
        }
        count, weights = rng.randint(0, 8), {env: rng.randint(-3, 3) for env in "pq"}
        constraints = [(key, rng.randint(1, 2), rng.random() < 0.5) for key in ("zone", "rack") if rng.random() < 0.6]
        wanted = placement(
            count,
            prefer=[{"weight": weight, "preference": labelled(env=env)} for env, weight in weights.items()],
            topologySpreadConstraints=[
                {"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": "" if hard else "ScheduleAnyway"}
                for key, skew, hard in constraints
            ],
        )
        fleet = fleet_of(*(cluster(name, labels, joined=usable) for name, (labels, usable) in clusters.items()))
        picked = {name: each.score for name, each in run(wanted, fleet).selected.items()}
        assert picked == model_pick_n(clusters, count, weights, constraints), seed
        assert run(wanted, fleet).changes == [], seed
        run(replace(wanted, count=count // 2), fleet)
        assert set(on(fleet)) <= set(picked), seed
        assert len(on(fleet)) == min(count // 2, len(picked)), seed


def test_a_gang_is_admitted_exactly_when_brute_force_finds_room_for_a_quorum():
    verdicts = Counter()
    for seed, rng in seeds(250):
        sizes = {name: rng.randint(2, 8) for name in "abc"}
        needs = [(rng.randint(1, 2), rng.randint(1, 5)) for _ in range(rng.randint(2, 4))]
        quorum = rng.randint(2, len(needs))
        ways = [[(), *itertools.combinations(sizes, count)] for count, _ in needs]
        possible = any(
            sum(map(bool, choice)) >= quorum
            and all(sum(cpu for (_, cpu), at in zip(needs, choice, strict=True) if c in at) <= sizes[c] for c in sizes)
            for choice in itertools.product(*ways)
        )
        profiles = ["default", "pack", "spread"]
        members = [
            placement(count, name=f"m{n}", cpu=cpu, gang="g", profile=rng.choice(profiles))
            for n, (count, cpu) in enumerate(needs)
        ]
        fleet = fleet_of(*(cluster(name, cpu=cpu) for name, cpu in sizes.items()), Gang("g", quorum), *members)
        gang = step(fleet)
        assert (len(gang.record) >= quorum) == possible == (gang.phase == "Admitted"), seed
        assert all(fleet.balance(name).free["cpu"] >= 0 for name in sizes), seed
        assert not any(fleet.bindings_of(each.key) for each in members), seed
        verdicts[possible] += 1
    assert min(verdicts[True], verdicts[False]) > 30


class World:
    """The hub's controllers and its users, taking single steps in any order. A cycle may be cut off by a kill."""

    def __init__(self, rng):
        self.rng, self.serial, self.seen = rng, itertools.count(1), Counter()
        self.sizes = {name: rng.randint(4, 10) for name in "abc"}
        self.fleet = fleet_of(*(cluster(name, cpu=cpu) for name, cpu in self.sizes.items()))
        put(self.fleet, group("apart", {"max": 2}))
        put(self.fleet, Gang("g", 2))
        self.keys = set()

    def bindings(self):
        return [each for key in sorted(self.keys) for each in self.fleet.bindings_of(key)]

    def any_of(self, things):
        return [self.rng.choice(things)] if (things := list(things)) else []

    def create(self):
        rng, serial = self.rng, next(self.serial)
        extras = (
            {"gang": "g"},
            {"groups": ["apart"]},
            {"reservation": {"key": "k", "retain": True}},
            {"profile": "pack"},
        )
        policy = {name: value for extra in extras if rng.random() < 0.4 for name, value in extra.items()}
        pick = rng.choice([1, 1, 2, None, ["a", "b"]])
        put(self.fleet, new := placement(pick, name=f"p{serial}", created=serial, cpu=rng.randint(1, 5), **policy))
        self.keys.add(new.key)

    def edit(self):
        for old in self.any_of(self.fleet.placements.values()):
            policy = replace(old.policy, requests={"cpu": self.rng.randint(1, 6) * UNIT})
            edited = replace(old, policy=policy, snapshot=f"{old.key.name}-{next(self.serial)}")
            put(self.fleet, self.rng.choice([edited, replace(old, count=self.rng.randint(0, 3))]))

    def delete(self):
        for old in self.any_of(self.fleet.placements.values()):
            self.fleet.set_placement(old.key, None)
            for each in list(self.fleet.bindings_of(old.key)):
                put(self.fleet, replace(each, deleting=True, held=each.held or not each.deleting))

    def book(self):
        name, at = f"r{next(self.serial)}", self.rng.choice("abc")
        put(self.fleet, reservation(at, self.rng.randint(1, 4), key="k", name=name, phase=PENDING))

    def judge_reservation(self):
        for each in self.any_of(self.fleet.reservations.values()):
            phase = standing_of(each, self.fleet, self.rng.choice([NOW, NOW, NOW, NOW + 999])).phase
            put(self.fleet, replace(each, phase=phase))
            self.seen[phase] += 1

    def cycle(self):
        for each in self.any_of(self.fleet.placements.values()):
            if any(has_unrecorded_claim(binding, self.fleet) for binding in self.fleet.bindings_of(each.key)):
                return
            for held in [binding for binding in self.fleet.bindings_of(each.key) if binding.held]:
                self.let_go(held, each)
            changes = run(each, self.fleet).changes
            if changes and self.rng.random() < 0.3:
                changes.sort(key=lambda change: change.after is None or change.after.released)
                lost = changes[self.rng.randrange(len(changes)) :]
                self.fleet.apply((after, before) for before, after in lost)

    def advance_gang(self):
        was_released, gang = self.fleet.gangs["g"].released, step(self.fleet)
        if gang.released and not was_released:
            self.seen["released"] += 1
            assert len(gang.record) >= gang.min_members
            assert all({pick.cluster for pick in x.picks} <= set(on(self.fleet, x.placement.name)) for x in gang.record)

    def roll_out(self):
        for each in self.any_of(self.bindings()):
            owner = self.fleet.placements.get(each.placement)
            if each.held:
                self.let_go(each, owner)
            elif each.deleting:
                self.fleet.set_binding(each.placement, each.name, None)
            elif each.released:
                put(self.fleet, replace(each, deleting=True, held=True))
            elif each.state == SCHEDULED and not why_not_bind(each, owner, self.fleet):
                assert not owner.policy.gang or self.fleet.gangs["g"].released
                put(self.fleet, replace(each, state=BOUND))
                self.seen["bound"] += 1

    def let_go(self, binding, owner):
        if has_unrecorded_claim(binding, self.fleet):
            return
        if keeps_its_place(binding, self.fleet, owner and owner.uid):
            kept = Reservation.from_wire(retained_reservation(binding, binding.retention))
            put(self.fleet, replace(kept, name=f"r{next(self.serial)}", uid=f"u{next(self.serial)}", expires=NOW + 60))
            self.seen["retained"] += 1
        put(self.fleet, replace(binding, held=False))

    def total(self, bindings):
        copies = Counter()
        for each in bindings:
            copies[each.placement] = max(copies[each.placement], each.requests["cpu"])
        return copies.total()

    def check(self):
        bindings, fleet = self.bindings(), self.fleet
        promised = [each for key in self.keys for each in fleet.promised_to(key)]
        for name, size in self.sizes.items():
            here = [each for each in (*bindings, *promised) if each.cluster == name]
            claimed = [each.claimed for each in here]
            live = [x for x in fleet.reservations_on(name) if x.phase == "Available" and x.uid not in claimed]
            handed_over = {x.retained_from[1] for x in fleet.reservations_on(name) if x.retained_from}
            # What must fit once the draining bindings that have left reservations are gone.
            lasting = self.total(each for each in here if each.uid not in handed_over)
            owed = lasting + sum(each.requests["cpu"] for each in live)
            assert owed <= size * UNIT, "overcommitted"
            if not any(x.uid in handed_over or has_unrecorded_claim(x, fleet) for x in here):
                assert size * UNIT - fleet.balance(name).free["cpu"] == owed, "charged twice, or not at all"
            assert len({each.placement for each in here if "apart" in each.groups}) <= 2, "over the group's limit"
        claims = Counter(each.claimed for each in bindings if each.claimed)
        assert max(claims.values(), default=1) == 1, "a reservation was consumed twice"


def test_no_order_of_events_overcommits_charges_twice_or_admits_part_of_a_gang():
    weights = {"create": 2, "edit": 2, "delete": 1, "book": 1, "judge_reservation": 3, "cycle": 8, "advance_gang": 3}
    weights["roll_out"] = 9
    seen = Counter()
    for seed, rng in seeds(400):
        world = World(rng)
        try:
            for action in rng.choices(list(weights), list(weights.values()), k=120):
                getattr(world, action)()
                world.check()
        except AssertionError as error:
            pytest.fail(f"seed {seed}, after {action}: {error}")
        seen += world.seen
    assert all(seen[event] >= 10 for event in ("released", "bound", "retained", "Consumed", "Expired")), seen
