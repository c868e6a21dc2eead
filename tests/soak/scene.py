"""Applications on a fleet, as their users mean them to be."""

import itertools
import secrets
from contextlib import ExitStack
from dataclasses import dataclass, field

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness import builders, condition, eventually
from tests.harness.objects import is_going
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
    typos: set = field(default_factory=set)
    """The fields of its placement's spec that differ from what is meant."""
    renamed: str = ""

    @property
    def namespaced(self):
        return self.namespace != self.name

    @property
    def family(self):
        return kinds.NAMESPACED if self.namespaced else kinds.CLUSTER_SCOPED

    @property
    def placement(self):
        return self.family.placement, self.placement_name, self.namespace

    @property
    def placement_name(self):
        return self.renamed or self.name

    @property
    def selectors(self):
        if not self.namespaced:
            return [builders.selector("Namespace", self.name)]
        mine = {"labelSelector": {"matchLabels": {"app": self.name}}}
        return [builders.selector("ConfigMap", **mine), builders.selector("Deployment", group="apps", **mine)]

    def placement_manifest(self):
        spec = {"selectors": self.selectors, "strategy": STRATEGY, "revisionHistoryLimit": 3}
        return builders.placement(self.placement_name, self.policy, namespace=self.namespace * self.namespaced, **spec)

    def manifest(self, kind, name):
        value, labels = self.contents[kind, name], {"app": self.name}
        if kind == "ConfigMap":
            return builders.config_map(name, self.namespace, {"key": value}, labels=labels)
        return builders.deployment(name, self.namespace, image=value, labels=labels)


class Scene(ExitStack):
    """With `checked`, the invariants are watched throughout, which needs API servers that stay up."""

    def __init__(self, sandbox, hub, members, *, checked=True):
        super().__init__()
        self.name = f"s{secrets.token_hex(3)}"
        self.hub, self.members, self.apps = hub, members, []
        self.member_labels = {name: member.labels for name, member in sandbox.members.items()}
        self.checker = Checker({"hub": hub, **members}, self.member_labels, self.name) if checked else None
        self.orphaned = set()
        """The member and the app of each Work or AppliedWork that a user has deleted, which must delete nothing."""
        self._serial = itertools.count()

    def __enter__(self):
        if self.checker:
            self.enter_context(self.checker)
        for kube in (self.hub, *self.members.values()):
            kube.create(builders.namespace(self.name))
        for member in self.members:
            eventually(lambda m=member: self.name in self.hub.get("MemberCluster", m)["status"]["namespaces"])
        return self

    def stop_checking(self):
        self.close()
        self.checker = None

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
        if not namespaced:
            self.hub.create(builders.namespace(name))
        self.set_config(app, f"{name}-config")
        if image:
            self.set_image(app, image)
        self.hub.create(app.placement_manifest())
        return app

    def set_config(self, app, name=None):
        """Give a ConfigMap a new value, or add one."""
        name = name or self.fresh(f"{app.name}-c")
        app.contents["ConfigMap", name] = self.fresh("v")
        self.hub.apply(app.manifest("ConfigMap", name))

    def edit(self, app):
        self.set_config(app, f"{app.name}-config")

    def remove_config(self, app, name):
        del app.contents["ConfigMap", name]
        self.hub.delete(("ConfigMap", name, app.namespace))

    def set_image(self, app, image):
        app.contents["Deployment", app.name] = image
        self.hub.apply(app.manifest("Deployment", app.name))

    def set_policy(self, app, policy):
        app.policy = policy
        app.typos.discard("policy")
        self._replace(app, "policy", policy)

    def mistype(self, app, part, value):
        app.typos.add(part)
        self._replace(app, part, value)

    def undo_typos(self, app):
        """Returns whether there were any."""
        typos, app.typos = app.typos, set()
        for part in sorted(typos):
            self._replace(app, part, app.placement_manifest()["spec"][part])
        return bool(typos)

    def _replace(self, app, part, value):
        self.hub.patch(app.placement, [{"op": "replace", "path": f"/spec/{part}", "value": value}])

    def apply_all(self, rng):
        """Make whatever the hub has lost, in any order but for the namespaces."""
        for name in sorted({self.name, *(app.namespace for app in self.live_apps)}):
            self.hub.apply(builders.namespace(name))
        wanted = [app.manifest(*each) for app in self.live_apps for each in app.contents]
        wanted += [app.placement_manifest() for app in self.live_apps]
        for each in rng.sample(wanted, len(wanted)):
            self.hub.apply(each)

    def clear(self, meanwhile, timeout):
        for app in self.live_apps:
            self.hub.patch(app.placement, {"metadata": {"annotations": {names.BRAKE: "off"}}})
            self.delete(app)
        self.settle(meanwhile, timeout)
        for kube in (self.hub, *self.members.values()):
            for namespace in self.mine(kube, "Namespace"):
                kube.delete(namespace, missing_ok=True)

    def protect(self, app, min_available):
        self.hub.create(kinds.DISRUPTION_BUDGET.new(Key("", app.name), spec={"minAvailable": min_available}))

    def evict(self, app, cluster):
        spec = {"placementName": app.name, "clusterName": cluster}
        self.hub.create(kinds.EVICTION.new(Key("", self.fresh(f"{app.name}-e")), spec=spec))

    def delete(self, app):
        app.deleted = True
        self.hub.delete(app.placement)

    def confirm_deletions(self):
        """The users meant them all, so they confirm those that the brake has taken for a burst."""
        for each in filter(is_going, self.placements()):
            if tokens := [hold["token"] for hold in each.get("status", {}).get("holds", ()) if hold.get("token")]:
                self.hub.patch(each, {"metadata": {"annotations": {names.CONFIRM_REMOVAL: ",".join(tokens)}}})

    def confirm_drops(self):
        """Removing ConfigMaps one by one adds up to a held revision. They confirm only what they have removed."""
        for app in (each for each in self.live_apps if not each.typos):
            placement, wanted = self.hub.get(*app.placement), {name for _, name in app.contents}
            for hold in placement.get("status", {}).get("holds", ()):
                dropped = [each.partition(f" {app.namespace}/")[::2] for each in hold.get("objects", ())]
                if dropped and all(kind == "ConfigMap" and name not in wanted for kind, name in dropped):
                    self.hub.patch(placement, {"metadata": {"annotations": {names.CONFIRM_REMOVAL: hold["token"]}}})

    def placements(self):
        return self.hub.list(kinds.CLUSTER_SCOPED.placement) + self.hub.list(kinds.NAMESPACED.placement)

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
        except AssertionError as failure:
            for each in self.placements():
                if (ready := condition(each, "Ready") or {}).get("status") != "True":
                    failure.add_note(f"{each['metadata']['name']}: {ready.get('reason')}, {ready.get('message')}")
            raise
        finally:
            if self.checker:
                self.checker.check()
        if self.checker:
            self.checker.world.at_rest()
