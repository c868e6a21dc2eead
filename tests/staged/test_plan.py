from dataclasses import replace

import pytest

from fleet.api.conditions import Condition
from fleet.delivery.runs.plan import Absent, Unfit, plan, stages_for
from fleet.scheduler.annotations import REPLACE
from tests.harness.staged import APPROVAL, stage, timed
from tests.staged.model import Model, binding, new_run, placement, policy_snapshot

CLUSTERS = {
    "a": {"stage": "one", "rank": "10"},
    "b": {"stage": "one", "rank": "9"},
    "c": {"stage": "one", "rank": "9", "odd": "x"},
}
ORDERS = {
    "by name": ([stage("one")], ["abc"]),
    "by number, then by name": ([stage("one", sortingLabelKey="rank")], ["bca"]),
    "an absent selector matches none and an empty one all": ([{"name": "none"}, stage("all", {})], ["", "abc"]),
}
FAULTS = {
    "no stage matches a, b, c": [stage("two")],
    "c is in two stages, one and odd": [stage("one"), stage("odd", {"odd": "x"})],
    "2 stages named one": [stage("one"), stage("one", {"no": "match"})],
    "set it to an integer on a, b, c": [stage("one", sortingLabelKey="odd")],
    "labelSelector of stage one is invalid": [stage("one", {"not a key": "x"})],
    "two afterStageTasks of one type": [stage("one", after=[APPROVAL, APPROVAL])],
    "has no length": [stage("one", after=[timed("0s")])],
    "only one Approval": [stage("one", before=[timed("1s")])],
}
UNMET = (Condition("Scheduled", "False", "Unfulfilled", "found 1", 1),)
INPUTS = {
    "no placement": ({"placement": None}, Absent),
    "no strategy": ({"strategy": None}, Absent),
    "no policy snapshot": ({"policy": None}, Absent),
    "not scheduled yet": ({"policy": replace(policy_snapshot(), conditions=())}, Absent),
    "an edit has not been scheduled": ({"policy": replace(policy_snapshot(), placement_generation=0)}, Absent),
    "a binding has an older policy": ({"bindings": [replace(binding("a"), policy_snapshot="old")]}, Absent),
    "a binding is missing": ({"policy": policy_snapshot(2)}, Absent),
    "a cluster is leaving": ({"bindings": [binding("gone")]}, Absent),
    "its gang is incomplete": ({"policy": replace(policy_snapshot(), conditions=UNMET, policy={"gang": "g"})}, Absent),
    "the policy is not met": ({"policy": replace(policy_snapshot(2), conditions=UNMET)}, Unfit),
    "a rolling update": ({"placement": placement(strategy="RollingUpdate")}, Unfit),
    "no cluster": ({"bindings": []}, Unfit),
}


@pytest.mark.parametrize(("stages", "members"), ORDERS.values(), ids=ORDERS)
def test_order(stages, members):
    planned = stages_for("r", {"stages": stages}, CLUSTERS)
    assert ["".join(cluster.name for cluster in each.clusters) for each in planned] == members


@pytest.mark.parametrize(("message", "stages"), FAULTS.items(), ids=FAULTS)
def test_a_bad_strategy_is_explained(message, stages):
    with pytest.raises(Unfit, match=message):
        stages_for("r", {"stages": stages}, CLUSTERS)


@pytest.mark.parametrize(("change", "error"), INPUTS.values(), ids=INPUTS)
def test_only_what_is_absent_is_waited_for(change, error):
    good = {"placement": placement(), "policy": policy_snapshot(), "bindings": [binding("a")]}
    good |= {"strategy": {"stages": [stage("one")]}, "labels_of": CLUSTERS.get}
    assert plan(new_run(), **good).cluster_count == 1
    with pytest.raises(error):
        plan(new_run(), **good | change)


@pytest.mark.parametrize(
    ("its_policy", "requests", "updated"), [("web-0", None, "ab"), ("old", None, "b"), ("web-0", {"cpu": "1"}, "b")]
)
def test_a_copy_that_is_being_replaced_is_left_out_once_it_is_behind_the_policy(its_policy, requests, updated):
    marked, policy = replace(binding("a", annotations={REPLACE: "x"}), policy_snapshot=its_policy), policy_snapshot(1)
    policy.policy["requests"] = requests
    bindings, strategy = [marked, binding("b", "Scheduled")], {"stages": [stage("one")]}
    planned = plan(new_run(), placement(), policy, bindings, strategy, CLUSTERS.get)
    assert "".join(each.name for each in planned.clusters()) == updated


def test_the_recorded_strategy_has_no_wait_time_on_an_approval():
    model = Model([stage("one", after=[APPROVAL | {"waitTime": "0s"}, timed("1m")])], {"a": "one"})
    assert model.progress.strategy == {"stages": [stage("one", after=[APPROVAL, timed("1m")])]}
