"""What the agent leaves to the member, runs once, replaces and shares."""

import pytest

from fleet.api import names
from tests.harness import config_map, deployment, eventually, namespace
from tests.harness.builders import manifest
from tests.harness.conditions import condition
from tests.harness.objects import image_of, job
from tests.harness.works import claim, crd, wait_bound, widget
from tests.manual.pages import examples

BOTH_TYPES = pytest.mark.parametrize(
    "strategy", [{}, {"type": "ServerSideApply", "serverSideApplyConfig": {"force": True}}], ids=["client", "server"]
)
RECREATE = {"annotations": {names.RECREATE: "OnImmutableChange"}}


@BOTH_TYPES
def test_an_autoscaler_keeps_its_replicas_and_a_new_image_still_arrives(works, strategy):
    space = works.namespace()
    autoscaler, _ = examples("autoscaling.md", shop=space)
    works.applied(web := deployment("web", space, replicas=2), autoscaler, **strategy)
    eventually(lambda: works.live(web)["spec"]["replicas"] == 5)
    with works.member.watch("Deployment", space) as changes:
        works.applied(web := deployment("web", space, replicas=2, image="web:2"), autoscaler, **strategy)
        works.wait("Available")
    assert ({each["spec"]["replicas"] for _, each in changes}, image_of(works.live(web))) == ({5}, "web:2")
    works.applied(web, **strategy)
    eventually(lambda: works.live(web)["spec"]["replicas"] == 2)


@BOTH_TYPES
def test_a_member_field_is_not_written_removed_or_reported(works, strategy):
    _, tuning = examples("autoscaling.md", shop=works.namespace())
    strategy = strategy | {"whenToApply": "IfNotDrifted", "comparisonOption": "FullComparison"}
    works.applied(tuning, **strategy)
    works.member.patch(tuning, {"data": {"workers": "9"}})
    for data in ({"workers": "5", "mode": "slow"}, {"mode": "safe"}):
        work = works.applied(tuning | {"data": data}, **strategy)
        assert works.live(tuning)["data"] == data | {"workers": "9"}
        assert "driftDetails" not in work["status"]["manifestConditions"][0]


@BOTH_TYPES
def test_a_port_whose_number_was_edited_goes_back(works, strategy):
    ports = [{"name": "http", "port": 80}, {"name": "admin", "port": 81}]
    works.applied(service := manifest("v1", "Service", "web", works.namespace(), spec={"ports": ports}), **strategy)
    works.member.patch(service, [{"op": "replace", "path": "/spec/ports/0/port", "value": 83}])
    eventually(lambda: sorted(each["port"] for each in works.live(service)["spec"]["ports"]) == [80, 81])


def test_a_custom_resources_lists_merge_by_the_keys_of_its_schema(works):
    group, space = f"{works.name}.example", works.namespace()
    element = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string"}}}
    keyed = {"type": "array", "items": element, "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"]}
    definition = crd(group)
    schema = {"type": "object", "properties": {"spec": {"type": "object", "properties": {"parts": keyed}}}}
    definition["spec"]["versions"][0]["schema"] = {"openAPIV3Schema": schema}
    works.applied(definition, gadget := widget(group, space, parts=[{"id": "a"}]))
    eventually(lambda: works.member.request("GET", f"/openapi/v3/apis/{group}/v1"))
    works.member.patch(gadget, {"spec": {"parts": [{"id": "a"}, {"id": "theirs"}]}})
    works.applied(definition, widget(group, space, parts=[{"id": "b"}]))
    assert works.live(gadget)["spec"]["parts"] == [{"id": "b"}, {"id": "theirs"}]


@pytest.mark.controls_agent
def test_a_job_that_is_cleaned_up_runs_once_for_each_manifest_and_its_outcome_is_remembered(works, sandbox):
    space = works.namespace()
    good, bad = (job(x, space, f"task:{x}", ttlSecondsAfterFinished=0) for x in ("good", "broken"))

    def run_out(*jobs, runs):
        works.put(*jobs)
        eventually(lambda: sum(kind == "DELETED" for kind, _ in changes) == runs)

    with works.member.watch("batch/v1/Job", space) as changes:
        run_out(good, bad, runs=2)
        sandbox.agent("member-1").kill()
        works.put(good, bad, config_map("after", space))
        sandbox.agent("member-1").start()
        assert "has failed" in condition(works.entry("Available", "ManifestNotAvailableYet", 1), "Available")["message"]
        run_out(job("good", space, "task:2", ttlSecondsAfterFinished=0), bad, runs=3)
    assert sorted(image_of(each) for kind, each in changes if kind == "ADDED") == ["task:2", "task:broken", "task:good"]


def test_a_finished_job_is_remembered_without_its_applied_work_and_by_the_work_that_inherits_it(works):
    space = works.namespace()
    once = job("once", space, ttlSecondsAfterFinished=0)
    with works.member.watch("batch/v1/Job", space) as changes:
        works.put(once, work_set="x/1")
        eventually(lambda: changes[-1][0] == "DELETED")
        eventually(lambda: "has finished" in condition(works.entry("Applied", "Applied"), "Applied")["message"])
        works.member.delete(works.applied_work(), propagationPolicy="Orphan")
        works.applied(once, config_map("after", space), work_set="y/1")
        works.put(once, suffix="b", work_set="z/1")
        works.delete()
        works.wait("Available", suffix="b")
    assert sum(kind == "ADDED" for kind, _ in changes) == 1


def test_a_failed_job_runs_again_when_its_limit_is_raised(works):
    space = works.namespace()
    works.put(slow := job("slow", space, runs_on=True, activeDeadlineSeconds=1))
    works.entry("Available", "ManifestNotAvailableYet")
    uid = works.uid(slow)
    works.put(job("slow", space, runs_on=True, activeDeadlineSeconds=600))
    works.wait("Available")
    assert works.uid(slow) != uid


def test_waves_hold_up_neither_a_repair_nor_the_removal_that_a_later_one_needs(works):
    space = works.namespace()

    def release(version):
        door = manifest(
            "v1",
            "Service",
            f"door-{version}",
            space,
            spec={"type": "NodePort", "ports": [{"port": 80, "nodePort": 30043}]},
        )
        last = config_map("last", space, {"version": version}, annotations={names.WAVE: "1"})
        return deployment("first", space, annotations={names.WAVE: "-1"}), door, last

    works.applied(*release("1"))
    works.applied(*release("2"))
    first, _, last = release("2")
    works.member.patch(first, {"spec": {"minReadySeconds": 500}})
    works.entry("Available", "ManifestNotAvailableYet")
    works.member.delete(last)
    eventually(lambda: works.live(last))
    works.delete()


def test_a_service_with_a_node_port_can_be_recreated(works):
    spec = {"type": "LoadBalancer", "ports": [{"port": 80, "nodePort": 30044}]}
    works.applied(door := manifest("v1", "Service", "door", works.namespace(), spec=spec, **RECREATE))
    uid = works.uid(door)
    works.applied(door | {"spec": spec | {"loadBalancerClass": "example.com/other"}})
    assert works.uid(door) != uid
    works.delete()


def test_a_finished_job_is_replaced_and_a_running_one_only_on_request(works):
    space = works.namespace()
    works.applied(done := job("done", space), running := job("running", space, runs_on=True))
    eventually(lambda: works.live(done)["status"]["completionTime"])
    works.put(done := job("done", space, "task:2"), job("running", space, "task:2"))
    message = condition(works.entry("Applied", "ManifestApplyFailed", 1), "Applied")["message"]
    assert message.startswith("field is immutable (spec.template). To have it deleted")
    assert [image_of(works.live(each)) for each in (done, running)] == ["task:2", "task:1"]
    works.applied(done, job("running", space, "task:2", **RECREATE))
    assert image_of(works.live(running)) == "task:2"


@BOTH_TYPES
def test_an_object_is_recreated_only_for_a_valid_manifest_and_never_if_it_holds_data(works, strategy):
    space = works.namespace()

    def frozen(data):
        return config_map("frozen", space, data, **RECREATE) | {"immutable": True}

    works.applied(frozen({"a": "1"}), data := claim("data", space, **RECREATE), **strategy)
    uids = works.uid(frozen({})), wait_bound(works.member, data)["metadata"]["uid"]
    data["spec"]["accessModes"] = ["ReadWriteMany"]
    works.put(frozen({"no spaces": "2"}), data, **strategy)
    refusals = [condition(works.entry("Applied", "ManifestApplyFailed", n), "Applied")["message"] for n in (0, 1)]
    assert ("a valid config key" in refusals[0], "Fleet keeps it (BoundClaim)" in refusals[1]) == (True, True), refusals
    assert (works.uid(frozen({})), works.uid(data)) == uids
    works.applied(frozen({"a": "2"}), **strategy)
    assert works.live(frozen({}))["data"] == {"a": "2"}


def test_a_claim_keeps_the_class_that_an_earlier_manifest_had_from_the_hub(works):
    data = claim("data", works.namespace())
    works.applied(data | {"spec": data["spec"] | {"storageClassName": "standard"}})
    uid = wait_bound(works.member, data)["metadata"]["uid"]
    works.applied(data)
    assert works.uid(data) == uid


def test_a_reserved_namespace_is_neither_taken_over_nor_deleted(works):
    present, new = (
        namespace("kube-public", labels={"a": "b"}),
        namespace(f"kube-{works.name}", annotations={names.KEEP: "false"}),
    )
    before = works.live(present)
    works.applied(present, new)
    works.entry("Warning", "ReservedNamespace")
    works.delete()
    assert (works.live(present), works.kept(new)) == (before, "ReservedNamespace")
