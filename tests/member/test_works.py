"""Reading Works, their claims on objects, and their status."""

import hashlib

import orjson
import pytest

from fleet.api import names
from fleet.api.meta import Key
from fleet.api.store import Store
from fleet.member.objects.availability import AVAILABLE
from fleet.member.objects.comparison import Difference
from fleet.member.objects.manifest import Identity, Manifest
from fleet.member.works.claims import Claims, Standing
from fleet.member.works.outcome import Corrections, Outcome
from fleet.member.works.status import MAX_WORK_BYTES, work_status
from fleet.member.works.views import RECORD, AppliedWork, Work, encode_record

APP = Key("", "app")
MAP = Identity("", "ConfigMap", "ns", "map")
GOOD = Outcome("Applied", availability=AVAILABLE, generation=0)


def config_map(name="map", namespace="ns"):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}}


def work(name, *manifests, placement="app", work_set="", deleted=False, **strategy):
    metadata = {"name": name, "namespace": "hub", "uid": name, "generation": 1, "finalizers": [names.WORK_FINALIZER]}
    metadata |= {"labels": {names.PARENT_PLACEMENT: placement}, "annotations": {names.WORK_SET: work_set}}
    metadata |= {"deletionTimestamp": "2030-01-01T00:00:00Z"} if deleted else {}
    metadata["annotations"] |= {names.REMOVAL_DECIDED: name} if deleted else {}
    return Work.of({"metadata": metadata, "spec": {"workload": {"manifests": manifests}, "applyStrategy": strategy}})


def claims(*works):
    store = Store()
    for each in works:
        store.put(each)
    return Claims(store, "hub")


@pytest.mark.parametrize(
    "raw",
    [None, {}, {"apiVersion": "v1", "kind": 1}, config_map(""), config_map(".."), config_map("a/b"), config_map(7)],
)
def test_what_is_not_a_named_object_is_unusable(raw):
    assert Manifest.of(0, raw).flaw.reason == "DecodingErred"


def test_a_malformed_manifest_does_not_make_its_object_a_left_over():
    broken = config_map()
    broken["metadata"]["labels"] = ["not", "a", "map"]
    subject = work("w", broken)
    assert (subject.manifests[0].flaw.reason, subject.listed) == ("DecodingErred", {MAP})


def test_an_object_that_another_controller_keeps_changing_is_corrected_ever_more_slowly():
    pace, waits = Corrections(), []
    for now in range(12):
        pace = pace.after_another(now)
        waits.append(pace.not_before - now)
    assert (waits[:4], waits[-1], sorted(waits)) == ([0, 0, 0, 0.25], 8, waits)
    assert pace.after_another(1000).not_before == 1000


@pytest.mark.parametrize(("namespace", "usable"), [("ns", True), ("other", False), ("", False)])
def test_a_tenants_work_is_confined_to_its_namespace(namespace, usable):
    metadata = {"name": "w", "labels": {names.PARENT_NAMESPACE: "ns"}}
    read = Work.of({"metadata": metadata, "spec": {"workload": {"manifests": [config_map(namespace=namespace)]}}})
    assert bool(read.listed) == usable


def test_a_custom_resource_named_like_a_built_in_kind_is_in_the_last_tier():
    kinds = [("", "Namespace"), ("", "Secret"), ("", "Service"), ("serving.knative.dev", "Service")]
    assert [Identity(*each, "", "x").tier for each in kinds] == [0, 1, 4, 6]


def recorded(text):
    return AppliedWork.of({"metadata": {"name": "w", "annotations": {RECORD: text}}}).recorded()


def test_the_record_fits_an_annotation_and_survives_damage():
    assert recorded(encode_record([MAP])) == {MAP}
    assert recorded("damaged") == set()
    many = {MAP._replace(name=hashlib.sha512(b"%d" % index).hexdigest()) for index in range(3000)}
    assert len(text := encode_record(many)) < 256 * 1024
    assert len(recorded(text) & many) > 2000


SETS = {
    "all have arrived": (["x/2", "x/2"], True),
    "one is missing": (["x/2"], False),
    "one is old": (["x/2", "x/2", "old/3"], False),
    "the hub marks no sets": (["", ""], True),
    "none is live": ([], True),
}


@pytest.mark.parametrize(("sets", "settled"), SETS.values(), ids=SETS.keys())
def test_whether_a_placements_works_are_settled(sets, settled):
    live = [work(f"w{index}", work_set=each) for index, each in enumerate(sets)]
    assert claims(*live, work("dying", work_set="x/2", deleted=True)).is_settled(APP) == settled


def test_a_sibling_inherits_first_and_a_read_only_stranger_never():
    stranger, sibling = work("a", config_map(), placement="other"), work("b", config_map())
    assert claims(stranger, sibling).next_owner(MAP, APP) == sibling
    assert claims(stranger).next_owner(Identity("", "Namespace", "", "ns"), APP) == stranger
    audit = work("a", config_map(), placement="other", type="ReportDiff", whenToTakeOver="Never")
    assert claims(audit, work("b", config_map(), deleted=True)).next_owner(MAP, APP) is None


STANDINGS = {
    "a Work that is gone": (work("someone-else"), Standing.GONE),
    "a stranger that lists it": (work("owner", config_map(), placement="other"), Standing.KEEPS),
    "a stranger that has dropped it": (work("owner", placement="other"), Standing.YIELDS),
    "a stranger whose sibling may yet want it": (work("owner", placement="other", work_set="x/2"), Standing.KEEPS),
    "a sibling that lists it too": (work("owner", config_map(), work_set="new/2"), Standing.KEEPS),
    "a sibling that is not rewritten yet": (work("owner", config_map(), work_set="old/2"), Standing.UNDECIDED),
    "a deleted sibling": (work("owner", config_map(), deleted=True), Standing.YIELDS),
}


@pytest.mark.parametrize(("owner", "standing"), STANDINGS.values(), ids=STANDINGS.keys())
def test_how_an_owner_stands_to_a_work_that_wants_its_object(owner, standing):
    claimant = work("claimant", config_map(), work_set="new/2")
    assert claims(owner, claimant).standing("owner", MAP, claimant) == standing


def drifted(*values):
    return Outcome("FoundDrifts", generation=0, drifts=tuple(Difference(f"/{each[:1]}", "", each) for each in values))


def test_time_alone_changes_no_status_and_entries_are_matched_by_identity():
    outcomes = [drifted("a"), Outcome("Applied", availability=AVAILABLE, mirrored={"status": {}})]
    first = work_status(subject := work("w", config_map("a"), config_map("b")), outcomes, {}, 100)
    assert work_status(subject, outcomes, first, 200) == first

    moved = work_status(work("w", config_map("b"), config_map("a")), [GOOD, drifted("b")], first, 200)
    details = moved["manifestConditions"][1]["driftDetails"]
    assert (details["firstDriftedObservedTime"][-6:], details["observationTime"][-6:]) == ("01:40Z", "03:20Z")
    assert "backReportedStatus" not in moved["manifestConditions"][0]


def test_an_oversized_status_is_trimmed_and_then_stays_as_it_is():
    subject, outcomes = work("w", config_map()), [drifted("a" * MAX_WORK_BYTES, "b", "c")]
    status = work_status(subject, outcomes, {}, 100)
    summary = {"path": "/a and 2 more path(s)", "valueInHub": "(omitted)", "valueInMember": "(omitted)"}
    assert status["manifestConditions"][0]["driftDetails"]["observedDrifts"] == [summary]
    assert [each["reason"] for each in status["conditions"]] == ["SomeManifestsAreNotApplied", "Oversized"]
    assert work_status(subject, outcomes, status, 200) == status
    assert len(work_status(subject, [GOOD], status, 200)["conditions"]) == 2


def test_a_work_of_thousands_of_tiny_manifests_can_still_report_its_failures():
    subject = work("w", *(config_map(f"m{index}") for index in range(6000)))
    status = work_status(subject, [GOOD] * 5999 + [Outcome("ManifestApplyFailed")], {}, 100)
    assert [each["identifier"]["name"] for each in status["manifestConditions"]] == ["m5999"]
    assert len(orjson.dumps(status)) + subject.size_without_status() < MAX_WORK_BYTES
