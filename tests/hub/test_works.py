import json

import pytest

from fleet.api import names
from fleet.api.conditions import Condition
from fleet.api.meta import Key
from fleet.model.views.binding import Release
from fleet.model.works.metadata import annotations_of, labels_of, release_annotations
from fleet.model.works.render import CannotRender, Destination, base_name, render
from fleet.model.works.status import Synced, binding_status
from tests.harness.objects import envelope, rule
from tests.hub.builders import STAGES, binding, conditions, obj, override, revision, work

PLAIN = Destination("c1", {}, [])
STARTED = Condition("RolloutStarted", "True", "RolloutStarted")


def contents(works):
    return {each.name: [m["metadata"]["name"] for m in json.loads(each.manifests)] for each in works}


def test_each_part_and_each_envelope_gets_a_work():
    wrapped = envelope("web", "app", first=obj("ConfigMap", "a", "app"), second=obj("ConfigMap", "b", "app"))
    rbac = envelope("rbac", "", role=obj("ClusterRole", "reader"))
    assert contents(render(revision([obj("Namespace", "app"), wrapped], [rbac]), PLAIN)) == {
        "web-work": ["app"],
        "web-work-envelope-b8349bce9bc9b924": ["b", "a"],
        "web-0": [],
        "web-0-envelope-4b370ea0b050cb50": ["reader"],
    }


def test_dotted_names_do_not_collide_with_namespaces():
    keys = [Key("", "shop.web"), Key("shop", "web"), Key("shop", "a.b"), Key("", "shop.a.b")]
    assert len({base_name(key) for key in keys}) == 4
    assert base_name(keys[1]) == "shop.web"


BAD_ENTRIES = {
    "no kind": ("app", {"apiVersion": "v1"}, "is not an object with an apiVersion and a kind"),
    "metadata that is no map": ("app", {"apiVersion": "v1", "kind": "A", "metadata": "x"}, "malformed metadata"),
    "another namespace": ("app", obj("Secret", "a", "other"), "must have the envelope's namespace, app, but has other"),
    "no namespace": ("app", obj("ClusterRole", "a"), "but has none"),
    "a namespace in a cluster envelope": ("", obj("Secret", "a", "app"), "belongs in a ResourceEnvelope"),
    "a cluster-scoped kind in disguise": ("app", obj("ClusterRole", "a", "app"), "outside the namespace app"),
}


@pytest.mark.parametrize(("namespace", "entry", "message"), BAD_ENTRIES.values(), ids=BAD_ENTRIES)
def test_a_bad_envelope_is_named(namespace, entry, message):
    with pytest.raises(CannotRender, match=r"Envelope \S*box") as failure:
        render(revision([envelope("box", namespace, x=entry)]), PLAIN, lambda id_: id_.kind == "ClusterRole")
    assert message in str(failure.value)


def test_a_snapshot_forged_by_a_tenant_cannot_leave_its_namespace():
    with pytest.raises(CannotRender, match="Secret other/a, which would land outside the namespace app"):
        render(revision([obj("Secret", "a", "other")], namespace="app"), PLAIN)


def test_an_override_that_outgrows_a_work_names_the_object():
    target = obj("ConfigMap", "big", "app")
    to = Destination("c1", {}, [override("o", target, rule(("add", "/data", "x" * 1_500_000)))])
    with pytest.raises(CannotRender, match=r"the objects for c1 .* ConfigMap app/big"):
        render(revision([obj("ConfigMap", "small", "app"), target]), to)


def test_a_long_envelope_name_fits_in_a_label_and_is_still_reported_whole():
    rendered = render(revision([envelope("e" * 200, "app")]), PLAIN)[1]
    assert len(labels_of(binding("a"), 0, rendered)[names.ENVELOPE_NAME]) == 63
    assert annotations_of(binding("a"), "x/2", rendered)[names.FULL_ENVELOPE_NAME] == "e" * 200


def test_no_overrides_hash_as_null():
    null = "74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"
    assert release_annotations(Release("s"))[names.CLUSTER_OVERRIDES_HASH] == null


def manifest(name, *states, **details):
    return {
        "identifier": {"version": "v1", "kind": "ConfigMap", "name": name},
        "conditions": conditions(*states),
    } | details


REFUSED = manifest("bad", "Applied=False/ManifestApplyFailed/field is immutable")
STARTING = manifest("slow", "Applied", "Available=False/ManifestNotAvailableYet")
DRIFTED = manifest("edited", "Applied", driftDetails={"observedInMemberClusterGeneration": 3})
DIFFERS = manifest("other", "DiffReported", diffDetails={"observedDiffs": []})
GOOD = work("good", "Applied", "Available")
OUTCOMES = {
    "all available": ([GOOD], "Available", "AllWorkAreAvailable", []),
    "one untrackable": (
        [GOOD, work("w", "Applied", "Available=True/WorkNotTrackable")],
        "Available",
        "NotAllWorkAreAvailabilityTrackable",
        [],
    ),
    "a stale report": ([GOOD, work("w", "Applied", "Available", observed=0)], "Applied", "ApplyInProgress", []),
    "a refusal": (
        [work("w", "Applied=False/X", manifests=[REFUSED, DRIFTED])],
        "Applied",
        "NotAllWorkHaveBeenApplied",
        ["failedPlacements", "driftedPlacements"],
    ),
    "starting": (
        [work("w", "Applied", "Available=False/X", manifests=[STARTING])],
        "Available",
        "NotAllWorkAreAvailable",
        ["failedPlacements"],
    ),
    "drift that is no failure": (
        [work("w", "Applied", "Available", manifests=[DRIFTED])],
        "Available",
        "AllWorkAreAvailable",
        ["driftedPlacements"],
    ),
}


@pytest.mark.parametrize(("works", "last_type", "reason", "lists"), OUTCOMES.values(), ids=OUTCOMES)
def test_status_follows_the_works(works, last_type, reason, lists):
    status = binding_status(binding("a"), STARTED, Synced(works), 0)
    assert [each.type for each in status.conditions] == list(STAGES[: STAGES.index(last_type) + 1])
    assert (status.conditions[-1].reason, list(status.problems or ())) == (reason, lists)


def test_report_diff_replaces_applied_and_available():
    reporting = binding("a", *STAGES, applyStrategy={"type": "ReportDiff"})
    status = binding_status(reporting, STARTED, Synced([work("w", "DiffReported", manifests=[DIFFERS])]), 0)
    assert [each.type for each in status.conditions] == [*STAGES[:3], "DiffReported"]
    assert list(status.problems) == ["diffedPlacements"]


def test_a_fault_that_is_not_an_overrides_is_not_blamed_on_one():
    status = binding_status(binding("a"), STARTED, Synced(sync_error="the snapshot is gone"), 0)
    assert [each.reason for each in status.conditions[1:]] == ["NoOverrideSpecified", "SyncWorkFailed"]


def test_the_unavailable_period_restarts_with_a_new_spec_and_only_then():
    def available_since(generation):
        before = binding("a", *STAGES, since=100, generation=generation)
        return binding_status(before, STARTED, Synced([GOOD]), 500).conditions[-1].since

    assert (available_since(1), available_since(2)) == (100, 500)


def test_the_same_hundred_failures_survive_in_any_order():
    failures = [manifest(f"cm-{n:03}", "Applied=False/ManifestApplyFailed/no") for n in range(150)]
    works = [
        work("x", "Applied=False/X", manifests=failures[::-2]),
        work("y", "Applied=False/X", manifests=failures[::2]),
    ]
    status = binding_status(binding("a"), STARTED, Synced(works), 0)
    assert [each["name"] for each in status.problems["failedPlacements"]] == [f"cm-{n:03}" for n in range(100)]
    assert status.conditions[-1].message == "ConfigMap cm-001: no"
