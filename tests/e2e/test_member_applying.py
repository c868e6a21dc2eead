"""What the agent writes for a manifest, and what it reports."""

import base64
import json

import pytest

from fleet.api import names
from tests.harness import condition, config_map, deployment, eventually, namespace, states
from tests.harness.builders import manifest
from tests.harness.metrics import sent_by_agent
from tests.harness.works import MEMBER, crd, widget

BOTH_TYPES = pytest.mark.parametrize("type_", ["ClientSideApply", "ServerSideApply"])


def test_a_work_is_applied_and_reported_in_one_hub_write(works, name):
    settings = config_map("settings", name)
    with works.hub.watch("Work", works.hub_namespace, fields=f"metadata.name={name}-a") as events:
        work = works.applied(settings, namespace(name))
        applied = eventually(lambda: "status" in works.applied_work() and works.applied_work())
        works.hub.patch(work, {"metadata": {"labels": {"seen": "yes"}}})
        eventually(lambda: "labels" in events[-1][1]["metadata"])

    assert [change for change, _ in events] == ["ADDED", "MODIFIED", "MODIFIED"]
    assert states(work) == {"Applied": "True/AllManifestsApplied", "Available": "True/AllManifestsAvailable"}
    entry, live = work["status"]["manifestConditions"][0], works.live(settings)["metadata"]
    identifier = {"ordinal": 0, "version": "v1", "kind": "ConfigMap", "resource": "configmaps"}
    assert entry["identifier"] == identifier | {"namespace": name, "name": "settings"}
    assert states(entry) == {"Applied": "True/Applied", "Available": "True/Available"}
    assert applied["status"]["appliedResources"][0] == entry["identifier"] | {"uid": live["uid"]}
    assert set(live["annotations"]) == {names.SPEC_HASH, names.LAST_APPLIED}
    owner = {"apiVersion": work["apiVersion"], "kind": "AppliedWork", "blockOwnerDeletion": True}
    assert live["ownerReferences"] == [owner | {"name": f"{name}-a", "uid": applied["metadata"]["uid"]}]


def test_a_work_without_a_finalizer_gets_one_and_without_manifests_is_available(works, name):
    works.hub.create(
        manifest("placement.kubernetes-fleet.io/v1beta1", "Work", f"{name}-a", works.hub_namespace, spec={})
    )
    metadata = works.wait("Available")["metadata"]
    assert (metadata["finalizers"], metadata["generation"]) == ([names.WORK_FINALIZER], 1)


@BOTH_TYPES
def test_an_update_is_one_generation_removes_dropped_fields_and_keeps_those_of_others(works, type_):
    first = deployment("web", works.namespace(), labels={"old": "1"})
    first["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": "A", "value": "1"},
        {"name": "B", "value": "2"},
    ]
    works.applied(first, type=type_)
    works.wait("Available")
    sidecar = {"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "sidecar", "image": "s:1"}}
    works.member.patch(first, [sidecar])

    second = deployment("web", works.name, image="web:2", replicas=2)
    second["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "B", "value": "3"}]
    works.applied(second, type=type_)

    live = works.live(second)
    main, added = live["spec"]["template"]["spec"]["containers"]
    assert (main["image"], main["env"], added["name"]) == ("web:2", [{"name": "B", "value": "3"}], "sidecar")
    assert "labels" not in live["metadata"]
    assert live["metadata"]["generation"] == 3


def test_server_side_apply_reports_a_conflict_until_it_is_forced(works):
    settings = config_map("settings", works.namespace())
    works.applied(settings, type="ServerSideApply")
    works.member.patch(settings, {"data": {"key": "theirs"}})
    assert "conflict" in condition(works.entry("Applied", "ManifestApplyFailed"), "Applied")["message"]

    works.applied(settings, type="ServerSideApply", serverSideApplyConfig={"force": True})
    assert works.live(settings)["data"] == {"key": "value"}


def test_an_object_too_large_for_its_annotation_is_applied_and_switches_back(works):
    space = works.namespace()
    works.applied(config_map("big", space, {"small": "1"}))
    works.applied(big := config_map("big", space, {"large": "x" * 300_000}))
    assert works.live(big)["metadata"]["annotations"][names.LAST_APPLIED] == ""
    assert list(works.live(big)["data"]) == ["large"]

    works.applied(config_map("big", space, {"small": "2"}))
    assert works.live(big)["data"] == {"small": "2"}
    assert json.loads(works.live(big)["metadata"]["annotations"][names.LAST_APPLIED])["data"] == {"small": "2"}


def test_an_immutable_field_fails_that_manifest_alone_and_the_last_good_copy_stays(works):
    frozen = config_map("frozen", works.namespace()) | {"immutable": True}
    works.applied(frozen)
    uid = works.uid(frozen)
    works.put(frozen | {"data": {"key": "new"}}, other := config_map("other", works.name))

    assert "field is immutable" in condition(works.entry("Applied", "ManifestApplyFailed"), "Applied")["message"]
    assert states(works.find()) == {"Applied": "False/SomeManifestsAreNotApplied"}
    assert (works.uid(frozen), works.live(frozen)["data"]) == (uid, {"key": "value"})
    assert works.live(other)


def test_each_unusable_manifest_is_named_and_stops_no_other(works, name):
    space = works.namespace()
    generated = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": "x-", "namespace": space}}
    smuggled = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name, space)
    cases = [
        (config_map("twice", space, {"n": "first"}), "Applied"),
        (config_map("twice", space, {"n": "second"}), "Duplicated"),
        (manifest("nowhere.example/v1", "Unknown", "x", space), "DecodingErred"),
        (generated, "FoundGenerateName"),
        (config_map("no-namespace", ""), "DecodingErred"),
        (smuggled, "DecodingErred"),
        (config_map("wrong-type", space, {"n": 1}), "ManifestApplyFailed"),
    ]
    works.put(*(each for each, _ in cases))

    entries = works.wait("Applied", "False")["status"]["manifestConditions"]
    assert [condition(each, "Applied")["reason"] for each in entries] == [reason for _, reason in cases]
    assert "resource" not in entries[2]["identifier"]
    assert works.live(cases[0][0])["data"] == {"n": "first"}
    assert not works.live(smuggled)


def test_a_crd_with_its_instance_and_a_work_ahead_of_its_namespace_never_report_a_failure(works, name):
    group = f"{name}.example"
    with works.hub.watch("Work", works.hub_namespace) as events:
        works.put(config_map("early", name), suffix="b")
        eventually(lambda: works.applied_work("b"))
        works.applied(widget(group, name, "v2", size=1), crd(group, "v1", "v2"), namespace(name))
        works.wait("Applied", suffix="b")
    ours = [work for _, work in events if work["metadata"]["name"].startswith(name)]
    assert {states(work).get("Applied") for work in ours} <= {None, "True/AllManifestsApplied"}


def test_a_custom_resource_keeps_its_uid_and_its_co_owners_across_versions(works, name):
    group, space = f"{name}.example", works.namespace()
    works.applied(crd(group, "v1", "v2"), first := widget(group, space, size=1, old=True), allowCoOwnership=True)
    parent = works.member.create(config_map("parent", space))
    co_owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "parent", "uid": parent["metadata"]["uid"]}
    works.member.patch(first, [{"op": "add", "path": "/metadata/ownerReferences/-", "value": co_owner}])
    uid = works.uid(first)

    works.applied(crd(group, "v1", "v2"), second := widget(group, space, "v2", size=2), allowCoOwnership=True)
    assert (works.uid(second), works.live(second)["spec"], works.owners(second)) == (uid, {"size": 2}, ["a", "parent"])


def test_a_secret_shows_in_no_status_and_no_log(works, shared):
    space, hub_value, member_value = works.namespace(), "hub-hunter2", "member-hunter2"
    encoded = base64.b64encode(member_value.encode()).decode()
    secret = manifest("v1", "Secret", "login", space, stringData={"password": hub_value})
    works.applied(secret, whenToApply="IfNotDrifted", comparisonOption="FullComparison")
    copy = {"copy": json.dumps({"data": {"password": encoded}})}
    works.member.patch(secret, {"data": {"password": encoded}, "metadata": {"annotations": copy}})
    drifted = works.entry("Applied", "FoundDrifts")
    assert {"/data/password", "/metadata/annotations/copy"} < set(_paths(drifted))

    # The server quotes the whole patch when it cannot decode it.
    works.put(manifest("v1", "Secret", "login", space, data={"password": f"{hub_value}!"}))
    refused = works.entry("Applied", "ManifestApplyFailed")
    assert "base64" in condition(refused, "Applied")["message"]

    told = json.dumps([drifted, refused, shared.new_logs()])
    for value in (hub_value, member_value):
        assert value not in told
        assert base64.b64encode(value.encode()).decode() not in told


def _paths(entry):
    return [each["path"] for each in entry["driftDetails"]["observedDrifts"]]


def many_kinds(space):
    """As people write them, so the server fills in defaults and respells values."""
    pod = {"containers": [{"name": "main", "image": "web:1", "resources": {"requests": {"cpu": "0.001"}}}]}
    ports = [{"name": "tcp", "port": 53}, {"name": "udp", "port": 53, "protocol": "UDP"}]
    pods = {"selector": {"matchLabels": {"app": "x"}}, "template": {"metadata": {"labels": {"app": "x"}}, "spec": pod}}
    job = {"template": {"metadata": {"creationTimestamp": None}, "spec": pod | {"restartPolicy": "Never"}}}
    storage = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1024Mi"}}}
    rbac, odd = "rbac.authorization.k8s.io", f"system:{space}:Reader ü?#+"
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    aggregation = {"clusterRoleSelectors": [{"matchLabels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}]}
    role = {"apiGroup": rbac, "kind": "ClusterRole", "name": odd}
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    backend = {"service": {"name": "dns", "port": {"number": 53}}}
    claims = {
        "serviceName": "dns",
        "replicas": 0,
        "volumeClaimTemplates": [{"metadata": {"name": "d"}, "spec": storage}],
    }
    return [
        namespace(space, labels={"pod-security.kubernetes.io/warn": "privileged"}),
        config_map("a" * 253, space, {"text": "<&>\u2028\u0085é", "empty": ""}),
        manifest("v1", "Secret", "0.dotted.name", space, stringData={"key": "value"}),
        manifest("v1", "ServiceAccount", "default", space, imagePullSecrets=[{"name": "registry"}]),
        manifest("v1", "Service", "dns", space, spec={"ports": ports, "selector": {"app": "x"}}),
        manifest("v1", "Service", "headless", space, spec={"clusterIP": "None"}),
        manifest("v1", "Service", "node", space, spec={"type": "NodePort", "ports": [{"port": 80}]}),
        manifest("v1", "Service", "alias", space, spec={"type": "ExternalName", "externalName": "db.example"}),
        manifest("v1", "PersistentVolumeClaim", "data", space, spec=storage),
        manifest(
            "v1", "LimitRange", "limits", space, spec={"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}
        ),
        manifest("v1", "ResourceQuota", "quota", space, spec={"hard": {"count/widgets.example": "1000"}}),
        manifest("v1", "Pod", "single", space, spec=pod),
        deployment("web", space, requests={"cpu": "0.001"}),
        manifest("apps/v1", "StatefulSet", "db", space, spec=pods | claims),
        manifest("apps/v1", "DaemonSet", "each", space, spec=pods),
        manifest("batch/v1", "Job", "once", space, spec=job | {"suspend": True}),
        manifest("batch/v1", "CronJob", "daily", space, spec={"schedule": "0 0 29 2 *", "jobTemplate": {"spec": job}}),
        manifest("policy/v1", "PodDisruptionBudget", "budget", space, spec={"minAvailable": 1, "selector": {}}),
        manifest(
            "autoscaling/v2", "HorizontalPodAutoscaler", "web", space, spec={"scaleTargetRef": target, "maxReplicas": 2}
        ),
        manifest("networking.k8s.io/v1", "Ingress", "web", space, spec={"defaultBackend": backend}),
        manifest("networking.k8s.io/v1", "NetworkPolicy", "in", space, spec={"ingress": [{"ports": [{"port": 53}]}]}),
        manifest(f"{rbac}/v1", "ClusterRole", odd, rules=rules),
        manifest(f"{rbac}/v1", "ClusterRole", space, rules=rules, aggregationRule=aggregation),
        manifest(f"{rbac}/v1", "RoleBinding", odd, space, roleRef=role, subjects=[{"kind": "User", "name": "u"}]),
        manifest("scheduling.k8s.io/v1", "PriorityClass", space, value=1_000_000),
        manifest("storage.k8s.io/v1", "StorageClass", space, provisioner="example.com/none"),
    ]


@BOTH_TYPES
@pytest.mark.controls_agent
@pytest.mark.long
def test_many_kinds_arrive_can_be_updated_and_are_not_written_again_by_a_restart(works, name, sandbox, type_):
    manifests = many_kinds(name)
    works.applied(*manifests, type=type_)
    uids = [works.uid(each) for each in manifests]
    for each in manifests:
        each["metadata"]["annotations"] = {"revision": "2"}
    works.put(*manifests, type=type_)
    settled = works.wait("Available", reason="WorkNotTrackable")
    assert [works.uid(each) for each in manifests] == uids
    assert all(works.live(each)["metadata"]["annotations"]["revision"] == "2" for each in manifests)

    sandbox.agent(MEMBER).stop()
    works.put(*manifests, config_map("last", name), type=type_)
    sandbox.agent(MEMBER).start()
    assert works.wait("Available")["status"]["manifestConditions"][:-1] == settled["status"]["manifestConditions"]
    # The new object, and its entry in the AppliedWork's record.
    assert [sent_by_agent(sandbox, MEMBER, method) for method in ("POST", "PATCH")] == [1, 1]
