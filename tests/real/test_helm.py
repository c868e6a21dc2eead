"""The charts, with the real helm. The tests that take `bare` start a sandbox."""

import base64
import json
import os
import shutil
import subprocess

import pytest
import yaml

from fleet.api import kinds
from fleet.manifests.shipped import read, shipped
from fleet.sandbox.manifests import HOST_FOLDER_POLICY
from fleet.sandbox.options import Options, numbered_members
from fleet.sandbox.sandbox import Sandbox
from fleet.setup.objects import NO_WORKLOADS, HubOptions, container_of, hub_file, hub_objects
from tests.harness import Kube, assert_condition, config_map, eventually, namespace
from tests.harness.admission import ACCEPTED, refusal
from tests.harness.builders import manifest
from tests.harness.in_process import against
from tests.lifecycle.placed import as_released, placed_on
from tests.manual.pages import ROOT, blocks
from tests.real.programs import path_of

CHARTS = shipped("charts")
PLACED = (("Namespace", "shop", ""), ("Deployment", "web", "shop"), ("ConfigMap", "settings", "shop"))
ODD = 'a "b": {{ fail "c" }}\n---\n# \\ <d> é'
POD = manifest("v1", "Pod", "web", "default", spec={"containers": [{"name": "web", "image": "web:1"}]})
CRP = kinds.CLUSTER_SCOPED.placement


class HelmFailed(Exception):
    pass


@pytest.fixture
def helm(tmp_path):
    """Runs helm with files of its own, so it reaches no cluster but the one that the arguments name."""
    program = path_of("helm")
    env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path / "helm"), "KUBECONFIG": str(tmp_path / "none")}

    def run(*arguments, values=None):
        command = [program, *arguments, *(["--values", "-"] if values else [])]
        done = subprocess.run(command, input=json.dumps(values), env=env, capture_output=True, text=True, timeout=120)
        if done.returncode:
            raise HelmFailed(done.stderr or done.stdout)
        return done.stdout

    return run


def by_name(objects):
    return {(obj["kind"], obj["metadata"]["name"]): obj for obj in objects}


def render(helm, role, *arguments, **values):
    """The objects without their mark for `helm uninstall`, and the names of those that had it."""
    text = helm("template", CHARTS / f"fleet-{role}", *arguments, values=values)
    objects, kept = by_name(filter(None, yaml.load_all(text, yaml.CSafeLoader))), set()
    for key, obj in objects.items():
        if obj["metadata"].get("annotations") == {"helm.sh/resource-policy": "keep"}:
            del obj["metadata"]["annotations"]
            kept.add(key)
    return objects, kept


@pytest.mark.parametrize(("role", "policy"), [("hub", NO_WORKLOADS), ("member", "protection.yaml")])
def test_the_defaults_give_the_kustomize_base(helm, role, policy):
    helm("lint", "--strict", CHARTS / f"fleet-{role}")
    base = shipped(f"{role}-manifests")
    objects, kept = render(helm, role)
    assert objects == by_name(read(base))
    lasting = {key for key in objects if key[0] in ("Namespace", kinds.CRD.kind)}
    assert kept == lasting | set(by_name(read(base / policy)))
    assert set(objects) - set(render(helm, role, "-n", "fleet-system")[0]) == {("Namespace", "fleet-system")}


@pytest.mark.parametrize("guard_rails", [True, False])
def test_the_hubs_values_do_what_the_options_of_install_do_and_text_stays_text(helm, guard_rails):
    users, groups, flags = (ODD, "true"), (ODD,), (f"--a={ODD}",)
    values = {"image": ODD, "guardRails": guard_rails, "adminUsers": users, "adminGroups": groups, "flags": flags}
    objects, kept = render(helm, "hub", allowWorkloads=True, **values)
    switched_off = by_name(hub_file(NO_WORKLOADS))
    assert kept.isdisjoint(switched_off)
    policy, _ = (objects.pop(key) for key in switched_off)
    assert [each["expression"] for each in policy["spec"]["matchConditions"]] == ["false"]
    assert objects == by_name(hub_objects(HubOptions(ODD, True, guard_rails, users, groups, flags)))


def test_the_member_takes_a_given_kubeconfig_and_restarts_when_it_changes(helm):
    first, second = (render(helm, "member", name="007", hubKubeconfig=text)[0] for text in (ODD, "other"))
    data = first["Secret", "fleet-hub-kubeconfig"]["data"]
    assert {key: base64.b64decode(text).decode() for key, text in data.items()} == {"name": "007", "kubeconfig": ODD}
    assert first["Deployment", "fleet-member"] != second["Deployment", "fleet-member"]


def test_the_member_takes_an_existing_secret(helm):
    values = {"hubKubeconfigSecret": "mine", "replicas": 0, "resources": {"limits": {"memory": "1Gi"}}}
    objects, _ = render(helm, "member", **values)
    agent = objects["Deployment", "fleet-member"]
    assert "fleet-hub-kubeconfig" not in str(objects)
    assert container_of(agent)["env"][0]["valueFrom"]["secretKeyRef"]["name"] == "mine"
    assert (agent["spec"]["replicas"], container_of(agent)["resources"]["limits"]) == (0, {"memory": "1Gi"})
    named = render(helm, "member", name="007", **values)[0]["Deployment", "fleet-member"]
    assert container_of(named)["env"] == [{"name": "MEMBER_NAME", "value": "007"}]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"replica": 1}, "replica"),
        ({"hubKubeconfig": "a"}, "set name"),
        ({"name": "a", "hubKubeconfig": "a", "hubKubeconfigSecret": "b"}, "exclude each other"),
    ],
)
def test_bad_values_are_explained(helm, values, words):
    with pytest.raises(HelmFailed, match=words):
        render(helm, "member", **values)


class Bare:
    """A hub and a member with nothing installed. Fleet's Deployments run as local processes."""

    def __init__(self, sandbox, helm):
        self.sandbox, self._helm = sandbox, helm
        self.hub, self.member = (Kube(sandbox.kubeconfig(name)) for name in sandbox.clusters.names)
        self.fleetctl = against(sandbox.folder.kubeconfig).must

    def helm(self, role, *arguments, **values):
        kubeconfig = self.sandbox.kubeconfig("hub" if role == "hub" else "member-1")
        return self._helm(*arguments, "--kubeconfig", kubeconfig, "-n", "fleet-system", values=values)

    def install(self, role, *arguments, charts=CHARTS, **values):
        name = f"fleet-{role}"
        self.helm(role, "upgrade", "--install", name, charts / name, "--create-namespace", *arguments, **values)

    def uninstall(self, role):
        self.helm(role, "uninstall", f"fleet-{role}", "--wait")

    def shell(self, script, folder, **variables):
        path = f"{self.sandbox.kubectl.parent}:{os.environ['PATH']}"
        env = {"PATH": path, "HOME": str(folder), "KUBECONFIG": str(self.sandbox.folder.kubeconfig), **variables}
        subprocess.run(["sh", "-ec", script], cwd=folder, env=env, check=True, timeout=60)


@pytest.fixture
def bare(tmp_path, helm):
    with Sandbox.start(tmp_path / "bare", Options(members=numbered_members(1), install=False)) as sandbox:
        yield Bare(sandbox, helm)
    shutil.rmtree(sandbox.folder.etcd)


def earlier_charts(folder):
    """A release whose CRDs differ from today's."""
    shutil.copytree(CHARTS, folder)
    for file in folder.glob("*/manifests/*.yaml"):
        file.write_text(file.read_text().replace("    categories:\n", "    categories:\n    - earlier\n"))
    return folder


def has_earlier_crds(kube):
    return any("earlier" in crd["spec"]["names"].get("categories", ()) for crd in kube.list(kinds.CRD))


def assert_delivers(bare, text):
    bare.hub.patch(("ConfigMap", "settings", "shop"), {"data": {"step": text}})
    eventually(lambda: bare.member.get("ConfigMap", "settings", "shop")["data"]["step"] == text, timeout=60)


def test_a_workload_outlasts_an_upgrade_an_uninstall_and_a_second_install(bare, tmp_path):
    hub, member, earlier = bare.hub, bare.member, earlier_charts(tmp_path / "earlier")
    quick = ["--leader-retry-period=200ms"]
    bare.install("hub", charts=earlier, flags=quick)
    (credentials,) = (each.text for each in blocks(ROOT / "docs/install.md") if "test_helm.py" in each.note)
    bare.shell("kubectl --context hub wait crd --all --for=condition=Established", tmp_path)
    bare.shell(credentials, tmp_path, NAME="member-1", HUB_SERVER=hub.api_client.configuration.host)
    agent = {"name": "member-1", "hubKubeconfig": (tmp_path / "member-1.kubeconfig").read_text(), "flags": quick}
    bare.install("member", charts=earlier, **agent)
    eventually(lambda: assert_condition(hub.get(kinds.MEMBER_CLUSTER, "member-1"), "Joined") or True, timeout=60)
    bare.shell('kubectl --context hub apply -f "$DEMO"', tmp_path, DEMO=str(shipped("docs/examples/demo")))
    hub.patch((CRP, "shop"), {"spec": {"policy": {"numberOfClusters": 1}}})
    assert_delivers(bare, "installed")
    placed = eventually(lambda: placed_on(member, PLACED))

    assert [has_earlier_crds(each) for each in (hub, member)] == [True, True]
    bare.install("hub", image="example.com/fleet:2", flags=quick)
    with pytest.raises(HelmFailed, match="would delete the agent's credentials"):
        bare.install("member", image="example.com/fleet:2")
    bare.install("member", "--reset-then-reuse-values", image="example.com/fleet:2")
    assert [has_earlier_crds(each) for each in (hub, member)] == [False, False]
    assert container_of(member.get("Deployment", "fleet-member", "fleet-system"))["image"] == "example.com/fleet:2"
    assert_delivers(bare, "upgraded")
    assert placed_on(member, PLACED) == placed

    def uninstall_both():
        for role, kube in (("hub", hub), ("member", member)):
            bare.uninstall(role)
            assert kube.list("Deployment", "fleet-system") == []
            assert kube.list("Secret", "fleet-system", labels="owner=helm") == []
            left = [obj for kind in (kinds.CRD, "Namespace") for obj in kube.list(kind)]
            assert [obj["metadata"]["name"] for obj in left if "deletionTimestamp" in obj["metadata"]] == []
        assert placed_on(member, PLACED) == placed
        assert "disallowed in the fleet hub cluster" in refusal(hub.create, POD)

    uninstall_both()
    bare.install("hub", flags=quick)
    bare.install("member", **agent)
    assert_delivers(bare, "installed again")
    uninstall_both()

    bare.fleetctl("leave", "member-1", "--force", "--yes")
    bare.fleetctl("uninstall", "--yes")
    assert hub.list(kinds.CRD) == member.list(kinds.CRD) == []
    assert placed_on(member, PLACED) == as_released(placed)


def test_the_choice_about_workloads_is_asked_for_kept_and_can_be_changed(bare):
    def denies_pods():
        return refusal(bare.hub.create, POD | {"metadata": {"name": "b", "namespace": "default"}}) is not ACCEPTED

    def flags():
        return container_of(bare.hub.get("Deployment", "fleet-hub", "fleet-system"))["args"]

    bare.hub.create(POD)
    with pytest.raises(HelmFailed, match=r"runs pods in default.*allowWorkloads"):
        bare.install("hub", replicas=0)
    bare.install("hub", replicas=0, allowWorkloads=False)
    eventually(denies_pods)
    bare.install("hub", replicas=0)
    assert "--enable-workload" not in flags()
    bare.install("hub", replicas=0, allowWorkloads=True)
    eventually(lambda: not denies_pods())
    bare.install("hub", replicas=0)
    assert "--enable-workload" in flags()
    bare.uninstall("hub")
    assert [each["metadata"]["name"] for each in bare.hub.list("ValidatingAdmissionPolicy")] == [HOST_FOLDER_POLICY]


def test_an_administrator_of_a_managed_cluster_recovers_from_a_lockout(bare):
    rbac, as_owner = "rbac.authorization.k8s.io", ("--kube-as-user", "owner")
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"apiGroup": rbac, "kind": "User", "name": "owner"}]
    bare.hub.create(manifest(f"{rbac}/v1", "ClusterRoleBinding", "owner", roleRef=role, subjects=subjects))
    owner = bare.hub.impersonating("owner", "owners")

    def refusals():
        writes = (config_map("a", "fleet-system"), manifest("v1", "ServiceAccount", "a", "fleet-system"))
        return [refusal(owner.create, each) for each in (*writes, namespace("fleet-a"))]

    bare.install("hub", *as_owner, replicas=0)
    eventually(lambda: all(refusals()))
    assert json.loads(bare.helm("hub", "status", "fleet-hub", "-o", "json"))["info"]["status"] == "deployed"
    with pytest.raises(HelmFailed, match="is not allowed to"):
        bare.install("hub", *as_owner, replicas=0, adminUsers=["owner"])

    for name in ("fleet-guard-rails", "deny-serviceaccounts-and-tokenrequests-in-reserved-namespaces"):
        owner.delete(("ValidatingAdmissionPolicy", name))
    eventually(lambda: not any(refusals()))
    bare.install("hub", *as_owner, replicas=0, adminUsers=["owner"])
    assert bare.hub.find("ValidatingAdmissionPolicy", "fleet-guard-rails")
    bare.helm("hub", "uninstall", "fleet-hub", "--wait", *as_owner)
    assert bare.hub.list("Deployment", "fleet-system") == bare.hub.list("Secret", "fleet-system") == []
