"""An application that is released to the real members, and the ways to look at its rollout."""

from fleet.api import kinds, names
from fleet.api.meta import Key
from tests.harness.builders import deployment, namespace, pick_all, selector
from tests.harness.in_process import against
from tests.harness.objects import image_of
from tests.harness.staged import stage
from tests.harness.waiting import eventually

DEADLINE = "4s"


def canary(**fields):
    return stage("canary", {"env": "staging"}, **fields)


def production(**fields):
    return stage("prod", {"env": "prod"}, **{"maxConcurrency": 2} | fields)


class Released:
    """A Deployment, in the namespace `fleet.name`. With `namespaced`, a ResourcePlacement places it."""

    def __init__(self, fleet, *, namespaced=False):
        self.fleet, self.hub, self.name = fleet, fleet.hub, fleet.name
        self.namespace = fleet.name * namespaced
        self.family, self._ctl = kinds.family_of(self.namespace), against(fleet.sandbox.kubeconfig("hub"))
        fleet.app(deployment("web", self.name))
        for cluster, kube in fleet.members.items() if namespaced else ():
            kube.create(namespace(self.name))
            eventually(lambda c=cluster: self.name in self.hub.get("MemberCluster", c)["status"]["namespaces"])

    def stages(self, *stages):
        self.hub.apply(self.family.strategy.new(Key(self.namespace, self.name), spec={"stages": list(stages)}))

    def by_pipeline(self, *stages, on_failure="Rollback", policy=None, **spec):
        if stages:
            self.stages(*stages)
        pipeline = {"strategyName": self.name, "onFailure": on_failure}
        return self.place({"type": "External", "pipeline": pipeline}, policy, **spec)

    def place(self, strategy, policy=None, **spec):
        if self.namespace:
            spec |= {"namespace": self.namespace, "selectors": [selector("Deployment", "web", group="apps")]}
        self.fleet.place(policy or pick_all(), strategy=strategy, **spec)
        return self

    def push(self, image, **fields):
        self.hub.apply(deployment("web", self.name, image=f"web:{image}", **fields))

    def images(self):
        """The tag on each member, or None."""
        found = (each.find("Deployment", "web", self.name) for each in self.fleet.members.values())
        return [each and image_of(each).removeprefix("web:") for each in found]

    def reaches(self, *images):
        def check():
            assert self.images() == list(images)

        eventually(check)

    def placement(self):
        return self.fleet.placement(namespace=self.namespace)

    def wait(self, reason="Ready", message=""):
        return self.fleet.wait_for("Ready", reason == "Ready", reason, message, namespace=self.namespace)

    def runs(self):
        found = self.hub.list(self.family.run, self.namespace, labels={names.PIPELINE: self.name})
        return {int(each["metadata"]["name"].rpartition("-")[2]): each for each in found}

    def ctl(self, *arguments, run=None):
        """A command about the placement, or about one of its runs."""
        subject = self.name if run is None else f"{self.name}-{run}"
        return self._ctl(*arguments, subject, *(("-n", self.namespace) if self.namespace else ()))

    def must(self, *arguments, run=None):
        result = self.ctl(*arguments, run=run)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def approve(self, run):
        self.wait("WaitingForApproval", f"{self.name}-{run}")
        self.must("approve", run=run)
