"""Each of the crowd's invariants can fail: a short history that breaks it, and the nearest one that does not."""

import pytest

from fleet.api import names
from fleet.scheduler.annotations import CLAIMED, PREEMPTED, REPLACE
from tests.harness import pick_n
from tests.soak.checker import Violation, replay
from tests.soak.crowd_rules import CROWD_INVARIANTS, CrowdWorld
from tests.soak.world import HUB, Event


def obj(kind, name, spec, **metadata):
    status = {"conditions": [{"type": "Available", "status": "True", "observedGeneration": 1}]}
    metadata |= {"name": name, "uid": name, "generation": 1}
    return {"kind": kind, "metadata": metadata, "spec": spec, "status": status if spec.get("state") == "Bound" else {}}


def placement(name, cpu=1, **policy):
    return obj("ResourcePlacement", name, {"policy": pick_n(1, requests={"cpu": cpu}, **policy)})


def binding(of, cluster="a", state="Bound", **metadata):
    spec = {"targetCluster": cluster, "state": state, "resourceSnapshotName": "0"}
    return obj("ResourceBinding", f"{of}-{cluster}", spec, labels={names.PARENT_PLACEMENT: of}, **metadata)


def bound(of, cluster="a"):
    return [binding(of, cluster, "Scheduled"), binding(of, cluster)]


def pair(**policy):
    return [placement("x", **policy), placement("y", **policy), *bound("x"), *bound("y")]


def group(limit):
    return obj("PlacementGroup", "db", {"limits": [{"max": limit}]})


def marked(*, dry_run):
    policy = obj("DeschedulingPolicy", "moves", {"dryRun": dry_run})
    return [policy, placement("x"), *bound("x"), binding("x", annotations={REPLACE: "true"})]


def preempted(priority):
    rivals = [placement("x", priority=1), placement("y", priority=priority, preemption="LowerPriority")]
    return [*rivals, binding("x", annotations={PREEMPTED: "y-preempts-0"})]


def moved(state):
    return [placement("x"), *bound("x"), binding("x", "b", state), binding("x", state="Unscheduled")]


def claiming(*claims):
    return [
        each
        for name, claim in zip("xy", claims, strict=True)
        for each in (placement(name), binding(name, state="Scheduled"), binding(name, annotations={CLAIMED: claim}))
    ]


GANG = [placement("x", gang="g"), placement("y", gang="g")]
HISTORIES = {
    "only_a_higher_priority_preempts": (preempted(1), preempted(2)),
    "hard_limits_hold": ([group(1), *pair(groups=["db"])], [group(2), *pair(groups=["db"])]),
    "no_cluster_is_overbooked": (pair(cpu=5), pair(cpu=4)),
    "a_reservation_is_consumed_once": (claiming("one", "one"), claiming("one", "two")),
    "gangs_start_together": ([*GANG, *bound("x")], [*GANG, binding("y", state="Scheduled"), *bound("x")]),
    "nothing_moves_unasked": (marked(dry_run=True), marked(dry_run=False)),
    "moves_make_before_they_break": (moved("Scheduled"), moved("Bound")),
}


def play(history):
    events = [Event(version, HUB, "MODIFIED", each) for version, each in enumerate(history)]
    replay(CrowdWorld({"a": 8, "b": 8}), events, [], CROWD_INVARIANTS)


@pytest.mark.parametrize("invariant", [each.__name__ for each in CROWD_INVARIANTS])
def test_an_invariant_tells_its_two_histories_apart(invariant):
    broken, sound = HISTORIES[invariant]
    play(sound)
    with pytest.raises(Violation, match=invariant):
        play(broken)
