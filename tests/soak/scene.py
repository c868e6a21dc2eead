"""Applications on a fleet, as their users mean them to be."""

import itertools
import secrets
from contextlib import ExitStack
from dataclasses import dataclass, field

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness import builders, eventually
from tests.soak.at_rest import AT_REST
from tests.soak.checker import Checker
from tests.soak.invariants import PLACED_KINDS

STRATEGY = {"rollingUpdate": {"maxUnavailable": 1, "maxSurge": 1}}


@dataclass
class App:
    name: str
    namespace: str
    policy: dict
    contents: dict = field(default_factory=dict)
    """The value of each ConfigMap and the image of each Deployment, by kind and name."""
    deleted: bool = False

    @property
    def namespaced(self):
        return self.namespace != self.name

    @property
    def family(self):
        return kinds.NAMESPACED if self.namespaced else kinds.CLUSTER_SCOPED

    @property
    def placement(self):
        return self.family.placement, self.name, self.namespace


class Scene(ExitStack):
    """With `checked`, the invariants are watched throughout, which needs API servers that stay up."""

    def __init__(self, sandbox, hub, members, *, checked=True):
        super().__init__()
        self.name = f"s{secrets.token_hex(3)}"
        self.hub, self.members, self.apps = hub, members, []
        self.member_labels = {name: member.labels for name, member in sandbox.members.items()}
        self.checker = Checker({"hub": hub, **members}, self.member_labels, self.name) if checked else None
        self._serial = itertools.count()

    def __enter__(self):
        if self.checker:
            self.enter_context(self.checker)
        for kube in (self.hub, *self.members.values()):
            kube.create(builders.namespace(self.name))
        for member in self.members:
            eventually(lambda m=member: self.name in self.hub.get("MemberCluster", m)["status"]["namespaces"])
        return self

    @property
    def live_apps(self):
        return [app for app in self.apps if not app.deleted]

    def fresh(self, stem):
        """A name or a value that is never used again."""
        return f"{stem}{next(self._serial)}"

    def launch(self, policy, *, namespaced=True, image=None):
        """A ConfigMap, and a Deployment if there is an image: in the scene's namespace, or else in their own."""
        name = self.fresh(f"{self.name}-a")
        self.apps.append(app := App(name, self.name if namespaced else name, policy))
        if namespaced:
            mine = {"labelSelector": {"matchLabels": {"app": name}}}
            selectors = [builders.selector("ConfigMap", **mine), builders.selector("Deployment", group="apps", **mine)]
            where = {"namespace": self.name, "selectors": selectors}
        else:
            self.hub.create(builders.namespace(name))
            where = {}
        self.set_config(app, f"{name}-config")
        if image:
            self.set_image(app, image)
        self.hub.create(builders.placement(name, policy, strategy=STRATEGY, revisionHistoryLimit=3, **where))
        return app

    def set_config(self, app, name=None):
        """Give a ConfigMap a new value, or add one."""
        name = name or self.fresh(f"{app.name}-c")
        value = app.contents["ConfigMap", name] = self.fresh("v")
        self.hub.apply(builders.config_map(name, app.namespace, {"key": value}, labels={"app": app.name}))

    def edit(self, app):
        self.set_config(app, f"{app.name}-config")

    def remove_config(self, app, name):
        del app.contents["ConfigMap", name]
        self.hub.delete(("ConfigMap", name, app.namespace))

    def set_image(self, app, image):
        app.contents["Deployment", app.name] = image
        self.hub.apply(builders.deployment(app.name, app.namespace, image=image, labels={"app": app.name}))

    def set_policy(self, app, policy):
        app.policy = policy
        self.hub.patch(app.placement, [{"op": "replace", "path": "/spec/policy", "value": policy}])

    def protect(self, app, min_available):
        self.hub.create(kinds.DISRUPTION_BUDGET.new(Key("", app.name), spec={"minAvailable": min_available}))

    def evict(self, app, cluster):
        spec = {"placementName": app.name, "clusterName": cluster}
        self.hub.create(kinds.EVICTION.new(Key("", self.fresh(f"{app.name}-e")), spec=spec))

    def delete(self, app):
        app.deleted = True
        self.hub.delete(app.placement)

    def mine(self, kube, kind):
        return [each for each in kube.list(kind) if each["metadata"]["name"].startswith(self.name)]

    def member_objects(self):
        """What changes if a placed object is made again or its content rewritten."""
        return {
            (member, kind, each["metadata"]["name"]): (each["metadata"]["uid"], each.get("data"), each.get("spec"))
            for member, kube in self.members.items()
            for kind in PLACED_KINDS
            for each in self.mine(kube, kind)
        }

    def settle(self, meanwhile=lambda: None, timeout=None):
        """Wait until the fleet is as its users want it, then judge how it got there."""

        def at_rest():
            meanwhile()
            for check in AT_REST:
                check(self)

        try:
            eventually(at_rest, timeout)
        finally:
            if self.checker:
                self.checker.check()
        if self.checker:
            self.checker.world.at_rest()
