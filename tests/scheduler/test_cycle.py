import re
from dataclasses import replace

import pytest

from fleet.api import names
from fleet.scheduler.binding import BOUND, SCHEDULED, UNSCHEDULED, Binding
from fleet.scheduler.cycle import schedule
from fleet.scheduler.status import SnapshotStatus, next_status
from tests.scheduler.builders import (
    NOW,
    binding,
    cluster,
    fleet_of,
    having,
    labelled,
    on,
    placement,
    put,
    refusals,
    run,
)

TAINT = [{"key": "gpu"}]


def abc(*more):
    return fleet_of(cluster("a", {"env": "prod"}), cluster("b", {"env": "prod"}), cluster("c", {"env": "dev"}), *more)


CASES = {
    "PickAll takes all that fit": (placement(require=[labelled(env="prod")]), [], ["a", "b"], True),
    "PickAll of nothing is fulfilled": (placement(require=[labelled(env="x")]), [], [], True),
    "PickN takes what there is": (placement(4), [], ["a", "b", "c"], False),
    "a better cluster moves nothing": (placement(1), [binding("a")], ["a"], True),
    "a label change unpicks nothing": (placement(1, require=[labelled(env="dev")]), [binding("a")], ["a"], True),
    "a new policy does": (placement(1, require=[labelled(env="dev")]), [binding("a", snapshot=0)], ["c"], True),
    "N = 0 lets all go": (placement(0), [binding("a"), binding("b", snapshot=0)], [], True),
    "scale-down takes the unbound first": (placement(1), [binding("a"), binding("b", SCHEDULED)], ["a"], True),
    "then the lowest stored score": (placement(1), [binding("a", score=(0, 5)), binding("b")], ["a"], True),
    "no score is the lowest": (placement(1), [binding("a", score=(-9, 0)), binding("b", score=None)], ["a"], True),
    "then the smaller name": (placement(1), [binding("a"), binding("b")], ["b"], True),
    "a leaving cluster is replaced at once": (placement(1), [cluster("d", leaving=True), binding("d")], ["c"], True),
    "so is one that is gone": (placement(1), [binding("gone")], ["c"], True),
    "PickFixed ignores taints": (placement(["d"]), [cluster("d", taints=TAINT)], ["d"], True),
    "PickFixed drops a binding that was pointed elsewhere": (placement(["a"]), [binding("b")], ["a"], True),
    "PickFixed places what it can": (placement(["a", "nowhere"]), [], ["a"], False),
    "PickFixed stays fulfilled on silence": (placement(["d"]), [cluster("d", age=999), binding("d")], ["d"], True),
    "emptying clusterNames removes the bindings": (placement([]), [binding("a", snapshot=0)], [], True),
    "created without names, it stays pending": (placement([], snapshot=0), [], [], None),
    "a bad selector keeps the clusters": (
        placement(1, require=[labelled(env="a b")]),
        [binding("a", snapshot=0)],
        ["a"],
        False,
    ),
    "so does a bad quantity": (placement(require=[having("n", "Gt", "x")]), [binding("a", snapshot=0)], ["a"], False),
    "an unbound duplicate goes": (placement(1), [binding("a"), binding("a", SCHEDULED, name="0")], ["a"], True),
}


@pytest.mark.parametrize(("wanted", "more", "clusters", "fulfilled"), CASES.values(), ids=CASES.keys())
def test_cycles(wanted, more, clusters, fulfilled):
    fleet = abc(*more)
    outcome = run(wanted, fleet)
    assert (on(fleet), outcome.fulfilled) == (clusters, fulfilled)
    assert sorted(each.cluster for each in outcome.decisions if each.selected) == clusters
    assert run(wanted, fleet).changes == []


@pytest.mark.parametrize("pick", [None, 1, ["d"]])
@pytest.mark.parametrize("state", [{"taints": TAINT}, {"age": 999}])
def test_a_harmless_edit_keeps_a_cluster_that_is_tainted_or_out_of_contact(pick, state):
    fleet = fleet_of(cluster("d", **state), binding("d", snapshot=0))
    ((_, after),) = run(placement(pick), fleet).changes
    assert (after.name, after.state, after.snapshot) == ("web-d", BOUND, "web-1")


def test_a_new_binding_has_exactly_kubefleets_fields():
    ((_, new),) = schedule(placement(1), abc(), NOW).changes
    wire = new.to_wire()
    assert re.fullmatch("web-c-[0-9a-f]{8}", wire["metadata"].pop("name"))
    assert wire["metadata"] == {
        "labels": {"kubernetes-fleet.io/parent-CRP": "web"},
        "finalizers": ["kubernetes-fleet.io/scheduler-crb-cleanup"],
    }
    assert wire["spec"] == {
        "state": "Scheduled",
        "targetCluster": "c",
        "schedulingPolicySnapshotName": "web-1",
        "resourceSnapshotName": "",
        "clusterDecision": {
            "clusterName": "c",
            "selected": True,
            "clusterScore": {"affinityScore": 0, "priorityScore": 0},
            "reason": 'Successfully scheduled resources for placement in "c" '
            "(affinity score: 0, topology spread score: 0): picked by scheduling policy",
        },
    }


def test_names_are_dns_labels_that_a_second_writer_repeats_and_a_successor_does_not():
    wanted, fleet = placement(name="shop.example.com" * 3), fleet_of(cluster("east.example.org" * 3))
    first, again = (schedule(wanted, fleet, NOW).changes[0].after for _ in range(2))
    assert first.name == again.name
    assert re.fullmatch("[a-z0-9-]{63}", first.name)
    put(fleet, replace(first, uid="1", deleting=True))
    assert schedule(wanted, fleet, NOW).changes[0].after.name != first.name


def test_a_binding_pointed_elsewhere_by_hand_does_not_keep_its_cluster_from_a_new_one():
    fleet = abc()
    (first,) = run(placement(1), fleet).selected.values()
    put(fleet, replace(first, uid="1", cluster="nowhere"))
    assert run(placement(1), fleet).selected["c"].name != first.name


def test_unscheduling_and_restoring_touch_one_annotation_alone():
    fleet = fleet_of(cluster("a"), binding("a"))
    ((before, after),) = run(placement(0), fleet).changes
    annotation = names.PREVIOUS_BINDING_STATE
    assert after.patch_from(before) == {
        "spec": {"state": UNSCHEDULED},
        "metadata": {"annotations": {annotation: BOUND}},
    }
    ((before, after),) = run(placement(1), fleet).changes
    assert after.patch_from(before) == {"spec": {"state": BOUND}, "metadata": {"annotations": {annotation: None}}}


@pytest.mark.parametrize("annotations", [{}, {names.PREVIOUS_BINDING_STATE: UNSCHEDULED}])
@pytest.mark.parametrize(("revision", "state"), [("web-0-snapshot", BOUND), ("", SCHEDULED)])
def test_a_lost_or_spoilt_previous_state_is_worked_out(annotations, revision, state):
    wire = binding("a", UNSCHEDULED).to_wire()
    wire["metadata"]["annotations"], wire["spec"]["resourceSnapshotName"] = annotations, revision
    assert run(placement(1), fleet_of(cluster("a"), Binding.from_wire(wire))).selected["a"].state == state


def test_pick_fixed_names_each_cluster_that_it_cannot_use():
    outcome = run(placement(["nowhere", "d", "a"]), abc(cluster("d", joined=False)))
    assert [each.cluster for each in outcome.decisions] == ["a", "d", "nowhere"]
    assert refusals(outcome)["nowhere"] == 'Specified cluster "nowhere" is not found'
    assert refusals(outcome)["d"].startswith('Cluster "d" is not eligible for resource placement yet: ')
    assert "nowhere" in outcome.message
    assert {each.score for each in outcome.decisions} == {None}


def test_at_most_twenty_unselected_are_stored_and_all_are_explained():
    fleet = fleet_of(*(cluster(f"c{n:02}", {"env": "prod" if n < 16 else "dev"}) for n in range(40)))
    outcome = run(placement(1, require=[labelled(env="prod")]), fleet, explain=True)
    assert list(refusals(outcome)) == [f"c{n:02}" for n in (*range(14, -1, -1), *range(16, 21))]
    settled = run(placement(1, require=[labelled(env="prod")]), fleet, explain=True)
    for verdicts in (outcome.verdicts, settled.verdicts):
        assert [each.cause for each in verdicts] == ["", *["Outscored"] * 15, *["ClusterAffinity"] * 24]
        assert verdicts[-1].detail == "needs label env=prod"


def status_after(outcome, old=None, *, placement_generation=1, routine=True):
    old = old or SnapshotStatus(0, (), ())
    return next_status(outcome, old, generation=1, placement_generation=placement_generation, now=NOW, routine=routine)


@pytest.mark.parametrize("pick", [None, 1, 9, ["a"], ["a", "nowhere"]])
def test_a_second_cycle_over_a_settled_fleet_writes_no_status(pick):
    fleet = abc(cluster("d", age=999))
    first = status_after(run(placement(pick), fleet))
    assert status_after(run(placement(pick), fleet), first) is None
    assert status_after(run(placement(pick), fleet), first, placement_generation=2).placement_generation == 2


def test_a_cluster_that_pick_all_passes_over_is_news_only_when_it_woke_the_cycle():
    fleet = abc()
    first = status_after(run(placement(), fleet))
    put(fleet, cluster("d", taints=TAINT))
    assert status_after(run(placement(), fleet), first) is None
    assert len(status_after(run(placement(), fleet), first, routine=False).decisions) == 4


def test_past_a_thousand_clusters_all_get_bindings_and_the_status_holds_still():
    fleet = fleet_of(*(cluster(f"c{n}") for n in range(1005, 0, -1)))
    first = status_after(run(placement(), fleet))
    assert (len(on(fleet)), len(first.decisions)) == (1005, 1000)
    assert status_after(run(placement(), fleet), first, routine=False) is None


class TestReplacement:
    def moving(self, *more):
        return abc(binding("c", marked=True, available_since=0), *more)

    def test_the_old_binding_goes_only_once_its_replacement_is_available(self):
        fleet = self.moving()
        new = run(placement(1), fleet).selected["b"]
        assert (new.replaces, on(fleet)) == ("web-c", ["b", "c"])
        assert run(placement(1), fleet).changes == []
        put(fleet, replace(new, state=BOUND, available_since=0))
        run(placement(1), fleet)
        assert on(fleet) == ["b"]

    def test_with_no_destination_it_stays_and_still_counts(self):
        fleet = self.moving()
        outcome = run(placement(1), fleet, silent={"a", "b"})
        assert (on(fleet), outcome.fulfilled, outcome.open) == (["c"], True, True)

    def test_another_copy_becoming_available_does_not_retire_it(self):
        fleet = self.moving(binding("a", available_since=0))
        run(placement(2), fleet)
        assert on(fleet) == ["a", "b", "c"]

    def test_calling_the_move_off_removes_the_copy_that_never_came_up(self):
        fleet = abc(binding("a", available_since=0), binding("c", score=(0, 9), replaces="web-a"))
        run(placement(1), fleet)
        assert on(fleet) == ["a"]

    def test_scaling_to_zero_takes_it_too(self):
        fleet = self.moving()
        run(placement(0), fleet)
        assert on(fleet) == []
