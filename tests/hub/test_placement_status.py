import json

import pytest

from fleet.model.status.build import build_status
from fleet.model.status.clusters import cluster_statuses
from fleet.model.status.facts import Facts, Snapshotted
from fleet.model.status.ready import ready_condition
from fleet.model.views.binding import Release
from tests.harness.conditions import condition, states
from tests.hub.builders import STAGES, binding, obj, placement, policy_snapshot, revision

REVISIONS = [revision([obj("Namespace", "shop")], index=index) for index in range(2)]
FAILING = (*STAGES[:4], "Available=False/NotAllWorkAreAvailable/Deployment web: 0 of 1")
HELD = ("RolloutStarted=False/RolloutNotStartedYet/no cluster can be spared", *STAGES[1:])
PREFIX = "ClusterResourcePlacement"


def status(*bindings, policy=None, latest=REVISIONS[0], silent=(), old=None, now=0, spec=None, **verdict):
    facts = Facts(
        placement=placement(**(spec or {})),
        snapshotted=Snapshotted(1, **verdict),
        policy=policy or policy_snapshot([each.cluster for each in bindings if each.is_selected]),
        bindings=bindings,
        revision=latest,
        revision_named={each.name: each for each in REVISIONS}.get,
        desired_release=lambda _cluster: Release(latest.name),
        silent_clusters=silent,
    )
    progress = cluster_statuses(facts)
    return build_status(facts, progress, ready_condition(facts, progress), old or {}, now)


def good(cluster, **options):
    return binding(cluster, *STAGES, **options)


READY = {
    "all available": (lambda: status(good("a"), good("b")), "True/Ready", "a, b"),
    "paused": (lambda: status(policy=policy_snapshot([], wanted=0)), "True/Ready", "Paused"),
    "no cluster fits": (lambda: status(policy=policy_snapshot([], ["a"])), "False/NoClusters", "a: tainted"),
    "too few clusters": (
        lambda: status(good("a"), policy=policy_snapshot(["a"], ["b"], wanted=2)),
        "False/SchedulingPolicyUnfulfilled",
        "b: tainted",
    ),
    "nothing selected": (
        lambda: status(good("a"), latest=revision([]), unmatched=("Namespace shop",)),
        "False/NothingSelected",
        "Namespace shop",
    ),
    "a silent cluster": (lambda: status(good("a"), good("b"), silent={"b"}), "False/ClusterUnreachable", "from b"),
    "the failing cluster is named before those that it holds up": (
        lambda: status(binding("a", *HELD), binding("b", *FAILING, index=1), latest=REVISIONS[1]),
        "False/ResourceNotAvailableYet",
        "b: Deployment web",
    ),
    "held by the budget": (
        lambda: status(binding("a", *HELD), latest=REVISIONS[1]),
        "False/RolloutNotStartedYet",
        "a: no cluster can be spared",
    ),
    "available on the old revision": (lambda: status(good("a"), latest=REVISIONS[1]), "False/RolloutInProgress", "a"),
    "available with an old override": (
        lambda: status(good("a", clusterResourceOverrideSnapshots=["o-0"])),
        "False/RolloutInProgress",
        "a",
    ),
    "a cluster still to be emptied": (
        lambda: status(good("a"), good("b", state="Unscheduled")),
        "False/RemovalPending",
        "from b",
    ),
    "changes being collected": (lambda: status(good("a"), pending=("ChangesPending", "x")), "False/ChangesPending", ""),
}


@pytest.mark.parametrize(("build", "state", "message"), READY.values(), ids=READY)
def test_ready(build, state, message):
    built = build()
    assert states(built)["Ready"] == state
    assert message in condition(built, "Ready")["message"]


def test_stages_stop_at_the_first_that_is_not_true_and_unknown_beats_false():
    built = status(binding("a", *FAILING), binding("b", *STAGES[:4]))
    assert list(states(built).items())[-3:-1] == [
        (f"{PREFIX}Applied", "True/ApplySucceeded"),
        (f"{PREFIX}Available", "Unknown/ResourceAvailableUnknown"),
    ]
    assert built["summary"] == {"desired": 2, "selected": 2, "updated": 2, "available": 0}


def test_a_shortfall_gives_nameless_entries_capped_by_the_refusals():
    built = status(good("a"), policy=policy_snapshot(["a"], ["b"], wanted=5))
    assert [entry.get("clusterName") for entry in built["placementStatuses"]] == ["a", None]
    assert states(built["placementStatuses"][1]) == {"Scheduled": "False/ScheduleFailed"}


def test_invalid_selectors_leave_the_rest_as_it_was():
    old = status(good("a"))
    built = status(invalid="no such kind", old=old)
    assert states(built)[f"{PREFIX}Scheduled"] == "False/InvalidResourceSelectors"
    assert built["conditions"][1:-1] == old["conditions"][1:-1]
    assert built["placementStatuses"] == old["placementStatuses"]


def test_a_status_rebuilt_later_is_the_same():
    old = status(good("a"), binding("b", *FAILING))
    assert status(good("a"), binding("b", *FAILING), old=old, now=999) == old


def test_external_placements_show_a_revision_only_when_all_share_it():
    external = {"spec": {"strategy": {"type": "External"}}, "latest": REVISIONS[1], "selected": REVISIONS[1].ids}
    mixed = status(good("a"), good("b", index=1), **external)
    assert states(mixed)[f"{PREFIX}RolloutStarted"] == "Unknown/RolloutControlledByExternalController"
    assert [entry["observedResourceIndex"] for entry in mixed["placementStatuses"]] == ["0", "1"]
    assert "observedResourceIndex" not in mixed
    shared = status(good("a"), good("b"), **external)
    assert (shared["observedResourceIndex"], states(shared)[f"{PREFIX}Available"]) == ("0", "True/ResourceAvailable")


def test_a_huge_status_stays_writable_and_keeps_what_needs_attention():
    bindings = [*(good(f"cluster-{n:04}") for n in range(1999)), binding("z-last", *FAILING)]
    many = revision([obj("ConfigMap", f"settings-{n}", "shop") for n in range(8000)])
    built = status(*bindings, latest=many)
    assert len(json.dumps(built, separators=(",", ":"))) < 1_000_000
    assert built["summary"] == {"desired": 2000, "selected": 2000, "updated": 2000, "available": 1999}
    assert built["placementStatuses"][-1]["clusterName"] == "z-last"
    assert "leaves out part of placementStatuses and selectedResources" in condition(built, "Ready")["message"]
