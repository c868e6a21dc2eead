"""Manifests that work on one cluster work through a hub that runs all of Kubernetes' controllers."""

import pytest
import yaml

from fleet.api import names
from tests.harness import Refused, config_map, deployment, eventually, namespace, pick_fixed
from tests.harness.builders import manifest, placement, selector
from tests.harness.in_process import against
from tests.harness.objects import event_messages, image_of, job, rolling
from tests.harness.works import MEMBER, claim, crd, wait_bound, widget
from tests.manual.pages import examples


@pytest.fixture
def ctl(sandbox):
    return against(sandbox.kubeconfig("hub"))


@pytest.fixture
def member(fleet):
    return fleet.members[MEMBER]


def selected(placement):
    return sorted(f"{each['kind']} {each['name']}" for each in placement["status"]["selectedResources"][1:])


def test_what_the_hub_added_stays_there_and_is_reported(fleet, hub, member, name, ctl):
    data, _ = examples("stateful.md", shop=name)
    ports = [{"name": "mine", "port": 80, "nodePort": 30042}, {"name": "any", "port": 81}]
    service = manifest("v1", "Service", "web", name, spec={"type": "NodePort", "ports": ports})
    labels = {"endpointslice.kubernetes.io/managed-by": "staff"}
    own_slice = manifest(
        "discovery.k8s.io/v1", "EndpointSlice", "own", name, labels=labels, addressType="IPv4", endpoints=[]
    )
    of_account = {"annotations": {"kubernetes.io/service-account.name": "runner"}}
    token = manifest("v1", "Secret", "token", name, type="kubernetes.io/service-account-token", **of_account)
    release = manifest("v1", "Secret", "release", name, type="helm.sh/release.v1")
    fleet.app(data, service, own_slice, manifest("v1", "ServiceAccount", "runner", name), token, release)
    of_hub = wait_bound(hub, data)["spec"]["volumeName"]
    fleet.place(pick_fixed(MEMBER))
    assert selected(fleet.wait_ready()) == [
        "EndpointSlice own",
        "PersistentVolumeClaim data",
        "Service web",
        "ServiceAccount runner",
    ]
    assert wait_bound(member, data)["spec"]["volumeName"] != of_hub
    (work,) = fleet.children("Work")
    (sent,) = (each["spec"] for each in work["spec"]["workload"]["manifests"] if each["kind"] == "Service")
    assert ([each.get("nodePort") for each in sent["ports"]], "ipFamilies" in sent) == ([30042, None], False)
    assert member.refresh(service)["spec"]["ports"][0]["nodePort"] == 30042
    assert f"Secret {name}/token is left out: it holds a token" in ctl.must("status", name, "-o", "wide").stdout
    ctl.must("wait", name, "--timeout", "20s")
    for cluster in (hub, member):
        cluster.delete(service)  # For the node port's sake.


def test_an_object_with_a_finalizer_goes_from_the_member(fleet, hub, member, name):
    held = config_map("held", name)
    fleet.app(config_map("stays", name), held | {"metadata": held["metadata"] | {"finalizers": ["example.com/hub"]}})
    fleet.place(pick_fixed(MEMBER))
    fleet.wait_ready()
    hub.delete(held)
    eventually(lambda: not member.find("ConfigMap", "held", name))
    hub.force_delete(held)


def test_the_hub_neither_fails_a_job_nor_makes_jobs_and_claims_for_what_it_holds(fleet, hub, member, name):
    _, migrate = examples("stateful.md", shop=name)
    doomed = job("doomed", name, activeDeadlineSeconds=1, ttlSecondsAfterFinished=0)
    database = deployment("db", name) | {"kind": "StatefulSet"}
    database["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": claim("", "")["spec"]}]
    fleet.app(doomed, migrate, database)
    database = hub.refresh(database)
    eventually(lambda: "get their Jobs and claims on the members" in str(event_messages(hub, database, "FailedCreate")))
    eventually(lambda: event_messages(hub, hub.refresh(doomed), "DeadlineExceeded") or _was_refused(fleet, doomed))
    hub.patch(doomed, {"spec": {"activeDeadlineSeconds": 600}})
    with member.watch("batch/v1/Job", name) as changes:
        fleet.place(pick_fixed(MEMBER))
        eventually(lambda: sum(kind == "DELETED" for kind, _ in changes) == 2)
    assert selected(fleet.wait_ready()) == ["Job doomed", "Job migrate", "StatefulSet db"]
    assert "conditions" not in hub.refresh(doomed)["status"]


def test_a_job_that_was_cleaned_up_does_not_run_again_when_its_placement_is_renamed(fleet, hub, member, name):
    fleet.app(job("migrate", name, ttlSecondsAfterFinished=0))
    with member.watch("batch/v1/Job", name) as changes:
        old = fleet.place(pick_fixed(MEMBER))
        eventually(lambda: changes[-1][0] == "DELETED")
        fleet.wait_ready()
        hub.delete(old)
        hub.create(placement(f"{name}-new", pick_fixed(MEMBER), selectors=old["spec"]["resourceSelectors"]))
        eventually(lambda: not hub.find(old["kind"], name))
        fleet.wait_ready(f"{name}-new")
    assert sum(kind == "ADDED" for kind, _ in changes) == 1


def test_a_plan_takes_a_changed_job_for_one_that_is_replaced(fleet, name, ctl, tmp_path):
    fleet.app(job("migrate", name))
    fleet.place(pick_fixed(MEMBER))
    fleet.wait_ready()
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(job("migrate", name, "task:2")))
    printed = ctl.must("plan", "-f", tmp_path).stdout
    assert (f"Job {name}/migrate: may run again" in printed, "kubectl apply --force" in printed) == (True, True)


def test_the_hubs_autoscaler_changes_nothing_that_is_placed(hub, name):
    hub.create(namespace(name))
    web = hub.create(deployment("web", name, replicas=2))
    scale = {"spec": {"replicas": 5}}
    with pytest.raises(Refused, match="scaled on the members"):
        hub.impersonating("system:serviceaccount:kube-system:horizontal-pod-autoscaler", "system:masters").patch(
            web, scale, subresource="scale"
        )
    assert hub.patch(web, scale, subresource="scale")["spec"] == scale["spec"]


def _was_refused(fleet, subject):
    log = fleet.sandbox.processes["hub-controller-manager"].log.read_text()
    return any("cannot fail there" in line and subject["metadata"]["name"] in line for line in log.splitlines())


def test_repeated_reverts_and_a_misspelt_pointer_are_reported_on_the_placement(fleet, hub, member, name, ctl):
    fleet.app(settings := config_map("settings", name))
    placement = fleet.place(pick_fixed(MEMBER))
    fleet.wait_ready()
    for _ in range(3):
        member.request(
            "PATCH",
            member.path("ConfigMap", "settings", name) + "?fieldManager=tuner",
            {"data": {"key": "x"}},
            content_type="application/merge-patch+json",
        )
        eventually(lambda: member.refresh(settings)["data"] == settings["data"])
    (message,) = eventually(lambda: event_messages(hub, placement, "RepeatedReverts"))
    assert f"ConfigMap {name}/settings on {MEMBER}: tuner has changed /data/key" in message
    hub.patch(settings, {"metadata": {"annotations": {names.MEMBER_FIELDS: "/data/kye"}}})
    eventually(lambda: "/data/kye in" in str(event_messages(hub, placement, "PointerMatchesNothing")))
    assert "Warning  /data/kye" in ctl.must("status", name).stdout
    fleet.wait_ready()


def test_two_placements_share_an_equal_object_until_the_last_has_gone(fleet, hub, member, name):
    fleet.app(settings := config_map("settings", name))
    first = fleet.place(pick_fixed(MEMBER))
    fleet.wait_ready()
    uid = member.refresh(settings)["metadata"]["uid"]
    second = fleet.place(pick_fixed(MEMBER), name=f"{name}-2", selectors=[selector("Namespace", name)])
    fleet.wait_ready(f"{name}-2")
    rule = {"clusterSelector": {"clusterSelectorTerms": []}, "mergePatch": {"data": {"key": "other"}}}
    spec = {
        "placement": {"name": f"{name}-2"},
        "resourceSelectors": [selector("ConfigMap")],
        "policy": {"overrideRules": [rule]},
    }
    differing = hub.create(manifest(first["apiVersion"], "ResourceOverride", "o", name, spec=spec))
    fleet.wait_for("Ready", "False", "ApplyFailed", f"the placement {name} owns it, with different", name=f"{name}-2")
    hub.delete(differing)
    fleet.wait_ready(f"{name}-2")
    hub.delete(first)
    eventually(lambda: not hub.find(first["kind"], name))
    assert member.refresh(settings)["metadata"]["uid"] == uid
    hub.delete(second)
    eventually(lambda: not member.find("ConfigMap", "settings", name))


def test_references_travel_and_their_change_restarts_the_pods(fleet, hub, member, name):
    web = deployment("web", name, annotations={names.RESTART_ON_CHANGE: "true"})
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "key"}}]
    fleet.app(web, key := manifest("v1", "Secret", "key", name, stringData={"a": "1"}), config_map("unused", name))
    within = selector("Namespace", name, selectionScope="NamespaceWithResourceSelectors")
    fleet.place(pick_fixed(MEMBER), selectors=[within, selector("Deployment", "web", "apps", withReferences=True)])
    assert selected(fleet.wait_ready()) == ["Deployment web", "Secret key"]
    hub.patch(key, {"metadata": {"labels": {"a": "b"}}})
    eventually(lambda: fleet.wait_ready()["status"]["observedResourceIndex"] == "1")
    assert len(member.list("ReplicaSet", name)) == 1
    hub.patch(key, {"stringData": {"a": "2"}})
    eventually(lambda: len(member.list("ReplicaSet", name)) == 2)


def test_an_override_merges_and_rewrites_images_and_get_images_shows_it(fleet, hub, name, ctl):
    mirror = examples("overrides.md", shop=name)[-1]
    fleet.app(web := deployment("web", name), mirror)
    fleet.place(pick_fixed("member-1", "member-2"), strategy=rolling("100%"))
    eventually(lambda: image_of(fleet.members["member-2"].refresh(web)) == "mirror.example.com/library/web:1")
    fleet.wait_ready()
    container = fleet.members["member-2"].refresh(web)["spec"]["template"]["spec"]["containers"][0]
    assert container["env"] == [{"name": "CLUSTER", "value": "member-2"}]
    rows = {each["image"]: each["clusters"] for each in ctl.json("get", "images", name)["items"]}
    assert rows == {"web:1": ["member-1"], container["image"]: ["member-2"]}
    assert f"Deployment {name}/web" in ctl.must("get", "images", name).stdout

    mirror["spec"]["policy"]["overrideRules"][0].pop("clusterSelector")
    idle = hub.replace(hub.refresh(mirror) | {"spec": mirror["spec"]})
    eventually(lambda: event_messages(hub, idle, "OverrideMatchesNoCluster"))


def test_a_health_rule_judges_at_once_and_a_typo_in_it_changes_nothing(fleet, hub, member, name):
    group = f"{name}.example"
    rule = examples("add-ons.md", certificates=name, Certificate="Widget", **{"cert-manager.io": group})[-1]
    gadget = widget(group, name)
    spec = {"manifests": [crd(group), namespace(name), gadget]}
    hub.create(manifest(rule["apiVersion"], "Bundle", name, spec=spec))
    hub.create(examples("add-ons.md", metrics_server=name)[0])
    fleet.wait_ready()
    generation = fleet.bindings()[MEMBER]["metadata"]["generation"]

    hub.create(rule)
    fleet.wait_for("Ready", "False", message=f"Cannot evaluate failed of the HealthRule {name}")
    hub.patch(rule, {"spec": {"current": "status.("}})
    assert (
        "spec.current does not compile" in eventually(lambda: event_messages(hub, hub.refresh(rule), "InvalidRule"))[0]
    )
    member.patch_status(gadget, {"conditions": [{"type": "Issuing", "status": "False", "reason": "Failed"}]})
    fleet.wait_for("Ready", "False", message="has failed, by the HealthRule")
    member.patch_status(gadget, {"conditions": [{"type": "Ready", "status": "True"}]})
    fleet.wait_ready()
    assert fleet.bindings()[MEMBER]["metadata"]["generation"] == generation
    assert not hub.find("CustomResourceDefinition", f"widgets.{group}")
