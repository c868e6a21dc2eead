"""Sets up the fleet that a release's fixtures are taken from, with the commands that a user would run."""

import json

import yaml

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.sandbox.sandbox import Sandbox
from tests.compatibility.releases import HOME, with_ballast
from tests.harness import Fleet, Kube, eventually
from tests.harness.builders import manifest, pick_all
from tests.harness.in_process import invoke
from tests.harness.objects import custom_kind
from tests.harness.prometheus import provider, serving
from tests.harness.staged import verdict
from tests.harness.teams import role_binding

_SECOND_EDITION = {"data": {"edition": "second"}}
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


def _output_of(*arguments: object) -> str:
    result = invoke(*arguments)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


class Scene:
    """On a bare sandbox with two members."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.clusters = {name: Kube(sandbox.kubeconfig(name)) for name in sandbox.clusters.names}
        self._kubeconfig, self._hub = sandbox.folder.kubeconfig, self.clusters["hub"]
        self._fleet = Fleet(sandbox, self._hub, {}, "shop")
        self._error_ratio = "0"

    def fleetctl(self, *arguments: str) -> str:
        return _output_of(*arguments, "--kubeconfig", self._kubeconfig)

    def play(self) -> None:
        self._set_up()
        with serving(self._measure) as address:
            self._hub.create(provider("metrics", f"http://{address}"))
            self._apply()
            self._grant()
            self.fleetctl("wait", "shop", "bulk", "trainer", "mover", "addon", "split", "--timeout=1m")
            self.fleetctl("wait", "piped", "undone", "paused", "frozen", "held", "store", "--timeout=1m")
            self._roll_back()
        self._hub.patch(("ConfigMap", "settings", "shop"), _SECOND_EDITION)
        self._hub.patch(("Deployment", "web", "split"), {"spec": {"replicas": 6}})
        self.fleetctl("wait", "shop", "split", "--timeout=1m")
        self._undo()
        self._hold()
        self._keep()
        self._stage()
        self._move()
        self._fleet.wait_ready("rates", "payments")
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

    def _apply(self) -> None:
        bundle = yaml.safe_load_all(_output_of("bundle", "addon", "-n", "addon", "-f", HOME / "chart.yaml"))
        for obj in (*bundle, *yaml.safe_load_all(with_ballast((HOME / "scene.yaml").read_text()))):
            self._hub.apply(obj)
            if obj["kind"] == kinds.CAPACITY_RESERVATION.kind:
                eventually(lambda obj=obj: self._hub.refresh(obj)["status"]["phase"])

    def _grant(self) -> None:
        """The agent creates the Tenant's namespace, and can write nothing there until its account may."""
        member, account = self.clusters["member-2"], {"kind": "ServiceAccount", "name": "deployer"}
        eventually(lambda: member.find("Namespace", "payments"))
        member.create(manifest("v1", "ServiceAccount", "deployer", "payments"))
        member.create(role_binding("deployer", "payments", "edit", account | {"namespace": "payments"}))

    def _measure(self, _request: object) -> tuple[int, str]:
        """Answers as Prometheus does."""
        result = {"resultType": "scalar", "result": [0, self._error_ratio]}
        return 200, json.dumps({"status": "success", "data": result})

    def _roll_back(self) -> None:
        self._error_ratio = "0.2"
        self._hub.patch(("ConfigMap", "settings", "piped"), _SECOND_EDITION)
        self._fleet.wait_for("Ready", False, "RolledBack", name="piped")

    def _undo(self) -> None:
        self._hub.delete(("ConfigMap", "extra", "undone"))
        eventually(lambda: self._fleet.wait_ready("undone")["status"]["observedResourceIndex"] == "1")
        self.fleetctl("rollout", "undo", "undone")
        eventually(lambda: self.clusters["member-1"].find("ConfigMap", "extra", "undone"))

    def _hold(self) -> None:
        self.fleetctl("rollout", "pause", "paused")
        for name in ("paused", "frozen"):
            self._hub.patch(("ConfigMap", "settings", name), _SECOND_EDITION)
        self._hub.patch(self._fleet.placement("held"), {"spec": {"policy": pick_all({"env": "prdo"})}})
        for name, reason in (("paused", "Paused"), ("frozen", "OutsideWindow"), ("held", "RemovalHeld")):
            self._fleet.wait_for("Ready", False, reason, name=name)

    def _keep(self) -> None:
        eventually(
            lambda: self.clusters["member-1"].get("PersistentVolumeClaim", "data", "store")["spec"]["volumeName"]
        )
        self._hub.delete(placement := self._fleet.placement("store"))
        eventually(lambda: not self._hub.find(placement["kind"], "store"))
        eventually(lambda: self._hub.get("MemberCluster", "member-1")["status"]["kept"]["count"] == 2)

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
