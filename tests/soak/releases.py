"""Two more applications that share the soak's faults: one goes out by a pipeline, and one is divided."""

import itertools
import secrets
from contextlib import ExitStack

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness import assert_condition, builders, eventually
from tests.harness.objects import image_of
from tests.harness.staged import stage
from tests.soak.checker import Checker
from tests.soak.world import HUB

REPLICAS = 12


class Releases(ExitStack):
    """A freeze or a pause lasts for a whole round, so that the checker need not guess when the hub saw it."""

    def __init__(self, hub, members):
        super().__init__()
        self.name, self.hub, self.members = f"r{secrets.token_hex(3)}", hub, members
        self.piped, self.divided = f"{self.name}-piped", f"{self.name}-divided"
        self.canary, *_, self._last = members
        self.held, self._serial, self._is_divided = set(), itertools.count(), False

    def __enter__(self):
        rules = [self._bad_release_stays_on_the_canary, self._held_clusters_stay, self._replicas_never_drop]
        for_the_history = [kinds.CLUSTER_SCOPED.binding, kinds.WORK]
        checker = Checker(self.members | {HUB: self.hub}, {}, self.name, hub_kinds=for_the_history, invariants=rules)
        self.checker = self.enter_context(checker)
        for member in self.members:
            self._label(member, member)
            self.callback(self._label, member, None)
        everywhere = builders.pick_fixed(*self.members)
        stages = [stage("canary", {self.name: self.canary}, progressDeadline="5s"), stage("rest", {})]
        others = {"key": self.name, "operator": "NotIn", "values": [self.canary]}
        stages[1]["labelSelector"] = {"matchExpressions": [others]}
        self.hub.create(kinds.CLUSTER_SCOPED.strategy.new(Key("", self.piped), spec={"stages": stages}))
        for name in (self.piped, self.divided):
            self.hub.create(builders.namespace(name))
        self.push("web:first")
        self.hub.create(builders.deployment(self.divided, self.divided, replicas=REPLICAS))
        pipeline = {"type": "External", "pipeline": {"strategyName": self.piped, "onFailure": "Rollback"}}
        placement = builders.placement(self.piped, everywhere, strategy=pipeline)
        placement["metadata"]["labels"] = {self.name: "piped"}
        self.hub.create(placement)
        self.hub.create(builders.placement(self.divided, everywhere | {"replicas": {"divide": "Weighted"}}))
        self.settle(lambda: None, 60)
        self._is_divided = True
        return self

    def push(self, image=None):
        self._image = image or f"web:{next(self._serial)}"
        unique = {"release": str(next(self._serial))}
        self.hub.apply(builders.deployment(self.piped, self.piped, image=self._image, annotations=unique))

    def weigh(self, weights):
        pairs = zip(self.members, weights, strict=True)
        clusters = [{"selector": {"matchLabels": {self.name: member}}, "weight": weight} for member, weight in pairs]
        self.hub.patch(self._placement(self.divided), {"spec": {"policy": {"replicas": {"clusters": clusters}}}})

    def hold(self, how):
        """Call it at rest. It lasts until the next."""
        if how == "freeze":
            selectors = {"clusterSelector": self._last, "placementSelector": "piped"}
            spec = {field: {"matchLabels": {self.name: value}} for field, value in selectors.items()}
            spec |= {"type": "Deny", "until": "2100-01-01T00:00:00Z"}
            self.hub.create(kinds.MAINTENANCE_WINDOW.new(Key("", self.name), spec=spec))
            self.held = {self._last}
        elif how == "pause":
            self._pause("true")
            eventually(lambda: self.hub.get(*self._placement(self.piped))["status"]["rollout"]["paused"])
            self.held = set(self.members)

    def settle(self, meanwhile, timeout):
        self.checker.check()
        self.held = set()
        self.hub.delete((kinds.MAINTENANCE_WINDOW, self.name), missing_ok=True)
        self._pause("false")
        self.push()

        def at_rest():
            meanwhile()
            piped = self.hub.get(*self._placement(self.piped))
            if piped["status"]["rollout"].get("rejected"):  # A member that is still recovering can miss the deadline.
                self.push()
            for name in (self.piped, self.divided):
                assert_condition(self.hub.get(*self._placement(name)), "Ready")
            assert {image_of(x.get("Deployment", self.piped, self.piped)) for x in self.members.values()} == {
                self._image
            }
            shares = [each.get("Deployment", self.divided, self.divided) for each in self.members.values()]
            assert sum(each["spec"]["replicas"] for each in shares) == sum(map(_ready, shares)) == REPLICAS

        eventually(at_rest, timeout)
        self.checker.check()

    def clear(self):
        for name in (self.piped, self.divided):
            self.hub.patch(self._placement(name), {"metadata": {"annotations": {names.BRAKE: "off"}}})
            self.hub.delete(self._placement(name))
            eventually(lambda name=name: not self.hub.find(*self._placement(name)))
            self.hub.delete(("Namespace", name))

    def _bad_release_stays_on_the_canary(self, _, event):
        if self._is_of(event, self.piped) and event.cluster != self.canary and image_of(event.obj) == "web:broken":
            return f"{event.cluster} got a release that cannot have passed the canary"
        return None

    def _held_clusters_stay(self, world, event):
        is_held = self._is_of(event, self.piped) and event.cluster in self.held
        if is_held and image_of(event.obj) != image_of(world.before(event)):
            return f"{event.cluster} was updated during a freeze or a pause"
        return None

    def _replicas_never_drop(self, world, event):
        if not (self._is_divided and self._is_of(event, self.divided)):
            return None
        others = (
            x for member in self.members.keys() - {event.cluster} for x in world.objects[member, "Deployment"].values()
        )
        ready = _ready(event.obj) + sum(_ready(x) for x in others if x["metadata"]["name"] == self.divided)
        return f"only {ready} of {REPLICAS} replicas are ready" if ready < REPLICAS else None

    def _is_of(self, event, name):
        return (event.kind, event.name) == ("Deployment", name)

    def _placement(self, name):
        return kinds.CLUSTER_SCOPED.placement, name

    def _pause(self, value):
        self.hub.patch(self._placement(self.piped), {"metadata": {"annotations": {names.PAUSED: value}}})

    def _label(self, member, value):
        self.hub.patch(("MemberCluster", member), {"metadata": {"labels": {self.name: value}}})


def _ready(deployment):
    return min(deployment["spec"]["replicas"], deployment.get("status", {}).get("readyReplicas", 0))


def release(releases, rng):
    releases.push(image := "web:broken" if rng.random() < 0.4 else None)
    return f"{releases.piped}: release {image or 'a good image'}"


def shift(releases, rng):
    weights = [rng.randint(0, 3) for _ in releases.members]
    releases.weigh(weights if any(weights) else [1] * len(weights))
    return f"{releases.divided}: weigh the clusters {weights}"


RELEASE_ACTIONS = {release: 1, shift: 2}
"""With their weights."""
