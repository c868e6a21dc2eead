"""Placements that compete for room and are moved about: groups, capacity, reservations, gangs, preemption and moves.

They share the faults with the scene's applications and nothing else, because some of them are meant to wait.
"""

import itertools
import secrets
from contextlib import ExitStack

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness import builders, condition, eventually
from tests.soak.checker import Checker
from tests.soak.crowd_rules import CROWD_INVARIANTS, CrowdWorld, assert_at_rest

_MAX_PLACEMENTS = 8
_TRIGGERS = ["ClusterUnreachable", "AffinityViolated", "GroupViolated"]
_KINDS = [kinds.NAMESPACED.placement, kinds.NAMESPACED.binding, kinds.GROUP, kinds.DESCHEDULING_POLICY]


class Crowd(ExitStack):
    """Each placement wants one cluster, of those that have the crowd's label."""

    def __init__(self, hub, members):
        super().__init__()
        self.name = f"c{secrets.token_hex(3)}"
        self.hub, self.members, self.parties = hub, members, []
        self.open_to_it = set(members)
        self._serial = itertools.count()

    def __enter__(self):
        for kube in (self.hub, *self.members.values()):
            kube.create(builders.namespace(self.name))
        cpus = {member: eventually(lambda m=member: self._cpus_once_ready(m)) for member in self.members}
        checker = Checker({"hub": self.hub}, {}, self.name, hub_kinds=_KINDS, invariants=CROWD_INVARIANTS)
        checker.world = CrowdWorld(cpus)
        self.checker = self.enter_context(checker)
        for member in self.members:
            self.label(member, "open")
            self.callback(self.label, member, None)
        self.group = self.hub.create(kinds.GROUP.new(Key("", self.name), spec={"limits": [{"max": 2}]}))
        spec = {"placementSelector": {"matchLabels": {"crowd": self.name}}, "triggers": _TRIGGERS}
        spec |= {"tolerationSeconds": 0, "maxMovesPerMinute": 1000}
        self.policy = self.hub.create(kinds.DESCHEDULING_POLICY.new(Key("", self.name), spec=spec))
        return self

    def _cpus_once_ready(self, member):
        status = self.hub.get("MemberCluster", member)["status"]
        assert self.name in status["namespaces"]
        return int(status["resourceUsage"]["allocatable"]["cpu"])

    def label(self, member, value):
        self.hub.patch(("MemberCluster", member), {"metadata": {"labels": {self.name: value}}})

    def fresh(self):
        return f"{self.name}-{next(self._serial)}"

    def place(self, **policy):
        name = self.fresh()
        self.hub.create(builders.config_map(name, self.name))
        wanted, selectors = builders.pick_n(1, {self.name: "open"}, **policy), [builders.selector("ConfigMap", name)]
        placement = builders.placement(name, wanted, namespace=self.name, selectors=selectors)
        placement["metadata"]["labels"] = {"crowd": self.name}
        return self.hub.create(placement)

    def settle(self, meanwhile, timeout):
        def at_rest():
            meanwhile()
            self.checker.check()
            assert_at_rest(self.checker.world, self.open_to_it)

        try:
            eventually(at_rest, timeout)
        except AssertionError as failure:
            failure.add_note("\n".join(self._as_it_stands()))
            raise
        self.checker.world.at_rest()

    def _as_it_stands(self):
        for each in self.hub.list(kinds.NAMESPACED.placement, self.name):
            scheduled = condition(each, "ResourcePlacementScheduled") or {}
            yield f"{each['metadata']['name']} {each['spec']['policy']}: {scheduled.get('message')}"
        for each in self.hub.list(kinds.NAMESPACED.binding, self.name):
            yield f"{each['metadata']['name']} {each['spec']['state']} {each['metadata'].get('annotations')}"
        for each in self.hub.list(kinds.CAPACITY_RESERVATION):
            if not each.get("status", {}).get("finishedAt"):
                yield f"{each['metadata']['name']} {each['spec']} {each.get('status')}"

    def clear(self):
        for placement in (each for party in self.parties for each in party):
            self.hub.patch(placement, {"metadata": {"annotations": {names.BRAKE: "off"}}})
            self.hub.delete(placement)
        eventually(lambda: not self.hub.list(kinds.NAMESPACED.placement, self.name))
        self.hub.delete(self.policy)
        for kube in (self.hub, *self.members.values()):
            kube.delete(("Namespace", self.name))


def arrive(crowd, rng):
    size = rng.choice([1, 1, 2])
    if sum(map(len, crowd.parties)) + size > _MAX_PLACEMENTS:
        return None
    policy = {"requests": {"cpu": str(rng.choice([2, 6, 9]))}} | (
        {"groups": [crowd.name]} if rng.random() < 0.7 else {}
    )
    policy |= {"priority": rng.randint(0, 1), "profile": rng.choice(["default", "pack", "spread"])}
    if rng.random() < 0.4:
        policy["reservation"] = {"key": crowd.name, "retain": True, "ttlSeconds": 3}
    if size == 1 and rng.random() < 0.3:
        policy |= {"preemption": "LowerPriority", "priority": rng.randint(1, 3), "requests": {"cpu": "12"}}
    if size > 1:
        policy["gang"] = crowd.fresh()
        crowd.hub.create(kinds.GANG.new(Key("", policy["gang"]), spec={"minMembers": size}))
    crowd.parties.append(party := [crowd.place(**policy) for _ in range(size)])
    return f"launch {_names(party)} with {policy}"


def depart(crowd, rng):
    if not crowd.parties:
        return None
    for placement in (party := crowd.parties.pop(rng.randrange(len(crowd.parties)))):
        crowd.hub.delete(placement)
    return f"delete {_names(party)}"


def book(crowd, rng):
    spec = {"clusterName": rng.choice(sorted(crowd.members)), "requests": {"cpu": str(rng.randint(2, 8))}}
    spec |= {"key": crowd.name, "ownerNamespace": crowd.name, "ttlSeconds": rng.randint(2, 5)}
    crowd.hub.create(kinds.CAPACITY_RESERVATION.new(Key("", crowd.fresh()), spec=spec))
    return f"book {spec}"


def change_the_limit(crowd, rng):
    crowd.hub.patch(crowd.group, {"spec": {"limits": [{"max": (limit := rng.randint(1, 3))}]}})
    return f"allow {limit} of the group per cluster"


def relabel(crowd, rng):
    closed = sorted(set(crowd.members) - crowd.open_to_it)
    member, opens = rng.choice(closed or sorted(crowd.members)), bool(closed)
    crowd.open_to_it ^= {member}
    crowd.label(member, "open" if opens else "closed")
    return f"{'open' if opens else 'close'} {member} to the crowd"


def switch_dry_run(crowd, rng):
    crowd.hub.patch(crowd.policy, {"spec": {"dryRun": (dry_run := rng.random() < 0.3)}})
    return f"set dryRun to {dry_run}"


CROWD_ACTIONS = {arrive: 4, depart: 1.5, book: 1, change_the_limit: 2, relabel: 2, switch_dry_run: 1}
"""With their weights."""


def _names(party):
    return [each["metadata"]["name"] for each in party]
