"""Which deletions the hub has decided, and which objects a break in a Work's history spares."""

import pytest

from fleet.api import names
from fleet.api.keeping import Reason
from fleet.api.sparing import EVERYTHING, mark_of
from fleet.member.objects.manifest import Identity
from fleet.member.works.history import spared_at_deletion, spared_objects
from fleet.member.works.views import HISTORY, RECORD, AppliedWork, Work, encode_record

BROKEN, COMPARED = Reason.HISTORY_BROKEN, Reason.ONLY_COMPARED


def identity(name):
    return Identity("", "ConfigMap", "ns", name)


def work(listed="a", *, uid="one", generation=5, annotations=None, fleets=True, deleted=False, **strategy):
    metadata = {"name": "w", "uid": uid, "generation": generation, "finalizers": [names.WORK_FINALIZER]}
    metadata["annotations"] = (annotations or {}) | ({names.WORK_SET: "x/1"} if fleets else {})
    metadata |= {"deletionTimestamp": "2030-01-01T00:00:00Z"} if deleted else {}
    maps = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": n, "namespace": "ns"}} for n in listed]
    return Work.of({"metadata": metadata, "spec": {"workload": {"manifests": maps}, "applyStrategy": strategy}})


def applied(history="one/5/", **spared):
    record = encode_record(map(identity, "ab"), {identity(name): reason for name, reason in spared.items()})
    annotations = {RECORD: record} | ({HISTORY: history} if history else {})
    return AppliedWork.of({"metadata": {"name": "w", "annotations": annotations}})


def by_name(spared):
    return {each.name: reason for each, reason in spared.items()}


OTHER_LINEAGE = {names.LINEAGE: "restored/2"}
ALL, B = {names.SPARE: EVERYTHING}, {names.SPARE: mark_of(*identity("b"))}
SPARED = {
    "wanted by another placement": (applied(), work("", annotations=B), {"b": Reason.WANTED}),
    "not judged by the hub": (applied(), work(annotations=ALL), {"b": BROKEN}),
    "the next generation": (applied(), work(generation=6), {}),
    "another UID": (applied(), work(uid="two"), {"b": BROKEN}),
    "another lineage": (applied(), work(annotations=OTHER_LINEAGE), {"b": BROKEN}),
    "the same lineage": (applied("one/5/restored/2"), work(annotations=OTHER_LINEAGE), {}),
    "an earlier generation": (applied(), work(generation=4), {"b": BROKEN}),
    "a damaged history": (applied("damaged"), work(), {"b": BROKEN}),
    "written by 0.1.0": (applied(None), work(uid="two"), {}),
    "KubeFleet's hub": (applied(), work(uid="two", fleets=False), {}),
    "carried over an earlier break": (applied(b=BROKEN), work(generation=6), {"b": BROKEN}),
    "listed again": (applied(b=BROKEN), work("ab"), {}),
    "first seen under ReportDiff": (applied(), work("ac", type="ReportDiff"), {"c": COMPARED}),
    "still under ReportDiff": (applied(a=COMPARED), work("ab", type="ReportDiff"), {"a": COMPARED}),
    "applied since": (applied(a=COMPARED, b=COMPARED), work(), {"b": COMPARED}),
}


@pytest.mark.parametrize(("before", "now", "expected"), SPARED.values(), ids=SPARED)
def test_what_is_spared(before, now, expected):
    assert by_name(spared_objects(before, now)) == expected


AT_DELETION = {
    "wanted by another placement": (work("ab", annotations=B), [], {"b": Reason.WANTED}),
    "unbroken": (work(), [work()], {}),
    "restored": (work(uid="two"), [], {"b": BROKEN}),
    "replaced by another lineage": (work(), [work(annotations=OTHER_LINEAGE)], {"a": BROKEN, "b": BROKEN}),
    "the same after it vanished": (None, [work(annotations=OTHER_LINEAGE)], {"a": BROKEN, "b": BROKEN}),
}


@pytest.mark.parametrize(("deleted", "siblings", "expected"), AT_DELETION.values(), ids=AT_DELETION)
def test_what_a_decided_deletion_spares(deleted, siblings, expected):
    assert by_name(spared_at_deletion(applied(), deleted, siblings)) == expected


@pytest.mark.parametrize(
    ("decided", "fleets", "deletes"), [("one", True, True), ("old", True, False), ("", True, False), ("", False, True)]
)
def test_only_a_decision_about_this_very_work_deletes(decided, fleets, deletes):
    subject = work(annotations={names.REMOVAL_DECIDED: decided}, fleets=fleets, deleted=True)
    assert (subject.is_deleted, subject.is_deleted_by_accident) == (deletes, not deletes)
