"""Sets up the fleet that a release's fixtures are taken from, with the commands that a user would run."""

from pathlib import Path

import yaml

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.sandbox.sandbox import Sandbox
from tests.compatibility.releases import with_ballast
from tests.harness import Fleet, Kube, eventually
from tests.harness.in_process import invoke
from tests.harness.objects import custom_kind
from tests.harness.staged import verdict

_BULKY = [
    f"{each}.k8s.io"
    for each in (
        "apiextensions",
        "apiregistration",
        "admissionregistration",
        "flowcontrol.apiserver",
        "rbac.authorization",
    )
]
"""Groups that would fill the export with the hub's own objects."""


class Scene:
    """On a bare sandbox with two members."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.clusters = {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.clusters.names}
        self._kubeconfig, self._hub = sandbox.folder.kubeconfig, self.clusters["hub"]
        self._fleet = Fleet(sandbox, self._hub, {}, "shop")

    def fleetctl(self, *arguments: str) -> str:
        result = invoke(*arguments, "--kubeconfig", self._kubeconfig)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    def play(self) -> None:
        self._set_up()
        for obj in yaml.safe_load_all(with_ballast(Path(__file__).with_name("scene.yaml").read_text())):
            self._hub.apply(obj)
            if obj["kind"] == kinds.CAPACITY_RESERVATION.kind:
                eventually(lambda obj=obj: self._hub.refresh(obj)["status"]["phase"])
        self.fleetctl("wait", "shop", "bulk", "trainer", "mover", "--timeout=1m")
        self._hub.patch(("ConfigMap", "settings", "shop"), {"data": {"edition": "second"}})
        self.fleetctl("wait", "shop", "--timeout=1m")
        self._stage()
        self._move()
        spec = {"placementName": "shop", "clusterName": "member-1"}
        verdict(self._hub, self._hub.create(kinds.EVICTION.new(Key("", "refused"), spec=spec)))
        eventually(lambda: len(self._hub.list(kinds.CLUSTER_PROFILE)) == 2)

    def _set_up(self) -> None:
        unapproved = {"api-approved.kubernetes.io": "unapproved, for a test"}
        self._hub.create(custom_kind("multicluster.x-k8s.io", "ClusterProfile", ("v1alpha1",), annotations=unapproved))
        flags = ("--skipped-propagating-namespaces=private", f"--skipped-propagating-apis={';'.join(_BULKY)}")
        self.fleetctl("install", *(f"--hub-flag={each}" for each in flags))
        self.fleetctl("join", "member-1", "--heartbeat-seconds=5", "--label=env=staging", "--label=movers=welcome")
        self.fleetctl("join", "member-2", "--heartbeat-seconds=5", "--label=env=prod")

    def _stage(self) -> None:
        self._run_until_approval(Key("", "team"), "ended")
        self.fleetctl("approve", "ended")
        self.fleetctl("wait", "team", "--timeout=1m")
        eventually(lambda: len(self._fleet.bindings("flags.v1", "team")) == 2)
        self._run_until_approval(Key("team", "flags.v1"), "waiting")

    def _run_until_approval(self, placement: Key, name: str) -> None:
        family = kinds.family_of(placement.namespace)
        spec = {"placementName": placement.name, "stagedRolloutStrategyName": "canary", "state": "Run"}
        self._hub.create(family.run.new(Key(placement.namespace, name), spec=spec))
        eventually(lambda: self._hub.list(family.approval, placement.namespace))

    def _move(self) -> None:
        for member, label in (("member-2", "welcome"), ("member-1", None)):
            self._hub.patch(("MemberCluster", member), {"metadata": {"labels": {"movers": label}}})
        eventually(lambda: self.clusters["member-2"].find("Deployment", "web", "mover"))
