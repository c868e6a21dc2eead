"""Takeover, drift, ReportDiff, availability and mirrored status."""

import pytest

from tests.faults.proxy import Proxy
from tests.harness import assert_condition, condition, config_map, consistently, deployment, eventually, states
from tests.harness.builders import manifest
from tests.harness.works import MEMBER, crd, widget

VERSION = "app.kubernetes.io/version"


@pytest.fixture
def settings(works):
    return config_map("settings", works.namespace())


def changed(path, in_hub=None, in_member=None):
    return {k: v for k, v in {"path": path, "valueInHub": in_hub, "valueInMember": in_member}.items() if v}


def owned_by(obj, owner):
    reference = {field: owner[field] for field in ("apiVersion", "kind")} | {
        field: owner["metadata"][field] for field in ("name", "uid")
    }
    return obj | {"metadata": obj["metadata"] | {"ownerReferences": [reference]}}


def test_an_existing_object_is_taken_over_only_as_the_strategy_allows(works, settings):
    existing = works.member.create(settings | {"data": {"key": "theirs", "extra": "kept"}})
    works.put(settings, whenToTakeOver="Never")
    works.entry("Applied", "NotTakenOver")

    works.put(settings, whenToTakeOver="IfNoDiff")
    details = works.entry("Applied", "FailedToTakeOver")["diffDetails"]
    assert details["observedDiffs"] == [changed("/data/key", "value", "theirs")]
    assert details["observedInMemberClusterGeneration"] == 0
    assert works.live(settings) == existing

    works.member.patch(settings, {"data": {"key": "value"}})
    assert "diffDetails" not in works.entry("Applied", "Applied")
    assert (works.uid(settings), works.owners(settings)) == (existing["metadata"]["uid"], ["a"])
    assert works.live(settings)["data"] == {"key": "value", "extra": "kept"}


def test_an_object_that_was_never_taken_over_outlives_its_manifest_and_its_work(works, settings):
    existing = [works.member.create(each) for each in (settings, config_map("other", works.name))]
    works.put(*existing, whenToTakeOver="Never")
    works.entry("Applied", "NotTakenOver")
    works.put(existing[1], whenToTakeOver="Never")
    works.entry("Applied", "NotTakenOver")
    works.delete()
    assert [works.live(each) for each in existing] == existing


def test_an_object_with_another_owner_needs_co_ownership_and_outlives_the_work(works, settings):
    works.member.create(owned_by(settings, works.member.create(config_map("parent", works.name))))
    works.put(settings)
    assert "allowCoOwnership" in condition(works.entry("Applied", "FailedToTakeOver"), "Applied")["message"]

    works.applied(settings, allowCoOwnership=True)
    assert works.owners(settings) == ["parent", "a"]
    works.delete()
    assert works.owners(settings) == ["parent"]


def test_an_edit_or_a_deletion_on_the_member_is_undone_at_once(works, settings):
    works.applied(settings)
    works.member.patch(settings, {"data": {"key": "edited", "extra": "kept"}})
    eventually(lambda: works.live(settings)["data"] == {"key": "value", "extra": "kept"})
    works.member.patch(settings, {"data": None})
    eventually(lambda: works.live(settings)["data"] == {"key": "value"})
    works.member.delete(settings)
    eventually(lambda: works.live(settings))


def test_full_comparison_reports_other_fields_as_drift_without_failing(works, settings):
    works.applied(settings, comparisonOption="FullComparison")
    works.member.patch(settings, {"data": {"key": "edited", "extra": "x"}})
    details = eventually(lambda: works.entry("Applied", "Applied")["driftDetails"])
    assert details["observedDrifts"] == [changed("/data/extra", in_member="x")]
    assert works.live(settings)["data"]["key"] == "value"


@pytest.mark.parametrize("type_", ["ClientSideApply", "ServerSideApply"])
def test_drift_is_held_and_reported_until_the_manifest_changes(works, type_):
    space = works.namespace()
    strategy = {"type": type_, "whenToApply": "IfNotDrifted", "serverSideApplyConfig": {"force": True}}
    works.applied(settings := config_map("settings", space, labels={VERSION: "1"}), **strategy)
    # This label is not part of the spec hash, yet a change of it on the hub is no drift.
    works.applied(config_map("settings", space, labels={VERSION: "2"}), **strategy)
    assert works.live(settings)["metadata"]["labels"] == {VERSION: "2"}

    works.member.patch(settings, {"metadata": {"labels": {VERSION: "edited", "extra": "ignored"}}})
    first = works.entry("Applied", "FoundDrifts")["driftDetails"]
    assert first["observedDrifts"] == [changed("/metadata/labels/app.kubernetes.io~1version", "2", "edited")]

    works.member.patch(settings, {"data": {"key": "edited"}})
    eventually(lambda: len(works.entry("Applied", "FoundDrifts")["driftDetails"]["observedDrifts"]) == 2)
    second = works.entry("Applied", "FoundDrifts")["driftDetails"]
    assert second["observationTime"] > first["observationTime"]
    assert second["firstDriftedObservedTime"] == first["firstDriftedObservedTime"]

    works.applied(config_map("settings", space, {"key": "new"}), **strategy)
    assert works.live(settings)["data"] == {"key": "new"}


def test_report_diff_writes_nothing_to_the_member_and_reports_only_news(works, settings):
    existing = works.member.create(settings | {"data": {"key": "theirs"}})
    frozen = works.member.create(config_map("frozen", works.name) | {"immutable": True})
    missing = config_map("missing", works.name)
    works.put(settings, missing, frozen | {"data": {"key": "new"}}, type="ReportDiff", whenToTakeOver="Never")

    work = works.wait("DiffReported")
    assert states(work) == {"DiffReported": "True/AllManifestsDiffReported"}
    entries = work["status"]["manifestConditions"]
    reasons = ["FoundDiff", "FoundDiff", "FoundDiffInDegradedMode"]
    assert [states(each) for each in entries] == [{"DiffReported": f"True/{each}"} for each in reasons]
    assert entries[1]["diffDetails"]["observedDiffs"] == [changed("/", "(the whole object)")]
    assert "observedInMemberClusterGeneration" not in entries[1]["diffDetails"]
    assert (works.live(settings), works.live(missing)) == (existing, None)

    works.member.patch(settings, {"metadata": {"labels": {"unrelated": "change"}}})
    consistently(lambda: works.find() == work, 1.2)
    works.member.patch(settings, {"data": {"key": "value"}})
    assert "diffDetails" not in works.entry("DiffReported", "NoDiffFound")


@pytest.mark.controls_agent
def test_report_diff_finds_an_object_that_its_watch_has_missed(works, settings, sandbox):
    with Proxy(sandbox, MEMBER) as link:
        sandbox.start_agent(MEMBER, server=link.url)
        works.applied(config_map("watched", works.name), suffix="b")
        eventually(lambda: link.stall_watches(lambda call: call.resource == "configmaps"))
        works.member.create(settings)
        works.put(settings, type="ReportDiff")
        works.wait("DiffReported")
        assert works.owners(settings) == ["a"]


def test_availability_follows_the_workload(works):
    works.applied(web := deployment("web", works.namespace(), image="web:broken"))
    works.wait("Available", "False", "SomeManifestsAreNotAvailable")
    works.entry("Available", "ManifestNotAvailableYet")
    works.put(deployment("web", works.name))
    works.wait("Available", reason="AllManifestsAvailable")
    assert condition(works.entry("Available", "Available"), "Available")["observedGeneration"] == 2
    assert works.live(web)["metadata"]["generation"] == 2


def test_a_failed_job_is_not_available(works):
    pod = {"restartPolicy": "Never", "nodeSelector": {"no": "node"}, "containers": [{"name": "main", "image": "job:1"}]}
    spec = {"activeDeadlineSeconds": 1, "template": {"spec": pod}}
    works.put(manifest("batch/v1", "Job", "late", works.namespace(), spec=spec))
    entry = works.entry("Available", "ManifestNotAvailableYet")
    assert_condition(entry, "Available", "False", message="DeadlineExceeded")


def test_a_custom_resource_is_judged_by_its_conditions_and_mirrored_only_while_asked(works, name):
    group = f"{name}.example"
    manifests = widget(group, works.namespace()), crd(group)
    works.applied(*manifests, mirror=True)
    assert "backReportedStatus" not in works.entry("Available", "NotTrackable")

    for status, reason in (("False", "ManifestNotAvailableYet"), ("True", "Available")):
        reported = {"conditions": [{"type": "Ready", "status": status}], "odd": None}
        works.member.patch(manifests[0], [{"op": "add", "path": "/status", "value": reported}], subresource="status")
        mirrored = works.entry("Available", reason)["backReportedStatus"]["observedStatus"]
        assert mirrored == {"apiVersion": f"{group}/v1", "kind": "Widget", "status": reported}

    work = works.find()
    consistently(lambda: works.find() == work, 1.2)
    works.put(*manifests)
    assert "backReportedStatus" not in works.entry("Available", "Available")
