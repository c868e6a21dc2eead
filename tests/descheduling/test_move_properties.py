"""Random fleets, disturbed at random while the controllers take turns in a random order."""

import random

import pytest

from fleet.descheduling.findings import Inspector
from fleet.descheduling.policy import Trigger
from fleet.scheduler.policy import PICK_N
from tests.descheduling.world import World, policy
from tests.scheduler.builders import cluster, group, labelled, placement, put, spread

CLUSTERS = "abcdefg"
SEEDS_PER_CASE = 25


def any_cluster(rng, name):
    labels = {"zone": rng.choice("xyz"), "env": rng.choice(["prod", "prod", "dev"])}
    return cluster(name, labels, cpu=6, taints=[{"key": "retiring"}] * (rng.random() < 0.2))


def any_group(rng, name):
    if name == "close":
        return group(name, colocate=rng.choice([{}, {"topologyKey": "zone"}]))
    return group(name, {"max": rng.randint(1, 3)}, {"topologyKey": "zone", "max": rng.randint(2, 6)})


def any_placement(rng, name):
    rules = {"require": [labelled(env="prod")] * rng.randint(0, 1)}
    if rng.random() < 0.2:
        return placement(name=name, **rules)
    rules |= spread() if rng.random() < 0.4 else {}
    groups = [each for each in ("apart", "close") if rng.random() < 0.4]
    return placement(rng.randint(1, 3), name=name, cpu=rng.choice([None, 2]), groups=groups, **rules)


def disturb(rng, world):
    name = rng.choice(CLUSTERS)
    match rng.randrange(7):
        case 0 | 1 | 2:
            put(world.fleet, any_cluster(rng, name))
        case 3:
            put(world.fleet, any_group(rng, rng.choice(["apart", "close"])))
        case 4:
            world.cut_off.pop(name) if name in world.cut_off else world.disconnect(name)
        case 5:
            world.broken ^= {name}
        case 6:
            world.policies = [policy(tolerationSeconds=rng.choice([0, 40]))] if rng.random() < 0.8 else []
    world.now += rng.choice([0, 30])
    world.listen()


class CheckedWorld(World):
    """Checks every step of each controller."""

    def deschedule(self, placement):
        started = len(self.started)
        changed = self._checked(super().deschedule, placement)
        assert not (self.contact.brake and len(self.started) > started)
        return changed

    def schedule(self, placement):
        return self._checked(super().schedule, placement)

    def roll_out(self, placement):
        return self._checked(super().roll_out, placement)

    def _checked(self, step, placement):
        fleet, serving = self.fleet, self.serving(placement)
        present = list(fleet.bindings_of(placement.key))
        before = {each.name: each for each in present if not each.released}
        changed = step(placement)
        if len(left := self.serving(placement)) < len(serving):
            assert left, "The last good copy went"
            if all(each.marked for each in present if each.cluster in serving - left):
                assert len(left) >= self.min_available.get(placement.key.name, 0), "A budget was broken"
            if placement.policy.type == PICK_N:
                assert len(left) >= min(placement.count, len(serving) - 1 + self._dead_copies(placement))
        for new in (x for x in fleet.bindings_of(placement.key) if x.replaces and not x.released):
            if new.name not in before:
                self._check_destination(placement, new)
        return changed

    def _dead_copies(self, placement):
        """1 unless a copy that is not being moved is down, for only then may fewer than N serve after a move."""
        staying = {x.cluster for x in self.fleet.bindings_of(placement.key) if not x.marked and not x.released}
        return int(len(staying) >= placement.count and staying <= self.serving(placement))

    def _check_destination(self, placement, new):
        fleet, target = self.fleet, self.fleet.clusters[new.cluster]
        assert not target.taints
        assert new.cluster not in self.contact.silent
        assert not placement.policy.required or target.labels["env"] == "prod"
        assert sum(each.requests.get("cpu", 0) for each in fleet.charged_on(new.cluster)) <= target.allocatable["cpu"]
        for limit in fleet.groups["apart"].limits if "apart" in placement.policy.groups else ():
            copies = [x for x in fleet.group_bindings("apart") if not (x.marked or x.released)]
            assert limit.census(fleet.clusters_of(copies))[limit.domain(target)] <= limit.max


def play(seed):
    rng = random.Random(seed)
    things = [any_cluster(rng, name) for name in CLUSTERS] + [any_group(rng, name) for name in ("apart", "close")]
    world = CheckedWorld(*things, *(any_placement(rng, f"p{n}") for n in range(4)))
    world.min_available = {f"p{n}": rng.randint(1, 3) for n in range(4) if rng.random() < 0.3}
    world.settle()
    for _ in range(12):
        disturb(rng, world)
        for _ in range(rng.randrange(30)):
            rng.choice([world.deschedule, world.schedule, world.roll_out])(rng.choice(world.placements))
    world.policies = [policy()]
    world.wait(1000).wait(1000)
    return world


@pytest.mark.parametrize("batch", range(4))
def test_every_run_of_moves_ends_and_none_breaks_a_hard_rule_or_a_budget(batch):
    made = 0
    for seed in range(batch * SEEDS_PER_CASE, (batch + 1) * SEEDS_PER_CASE):
        world = play(seed)
        made += (started := len(world.started))
        assert len(world.wait(1000).started) == started, seed
        for each in world.placements:
            if Inspector(world.fleet).findings(each, [Trigger.AFFINITY, Trigger.TAINT], ()):
                assert world.journal.open[each.key], f"Seed {seed} leaves a violation unreported"
    assert made > SEEDS_PER_CASE
