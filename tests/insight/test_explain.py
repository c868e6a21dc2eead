from fleet.api import kinds
from fleet.api.meta import Key
from fleet.insight import needs
from fleet.insight.explain import explain, fold
from tests.harness.builders import pick_all, pick_fixed, pick_n
from tests.insight.builders import NOW, WEB, binding, member, placed, state_with, stored

PROD = {"env": "prod"}


def groups(fleet):
    folded = explain(fleet, WEB, NOW)["groups"]
    return [(each["chosen"], each["cause"], each["summary"], len(each["clusters"])) for each in folded]


def test_a_thousand_clusters_fold_into_their_causes():
    fleet = state_with(
        [member(f"dev-{n}", {"env": "dev"}, cpu="9") for n in range(400)],
        [member(f"small-{n}", PROD, cpu=f"{n + 1}m") for n in range(300)],
        [member(f"silent-{n}", PROD, cpu="9", age=400 + n) for n in range(200)],
        [member(f"gpu-{n}", PROD, cpu="9", taints=[{"key": "gpu"}]) for n in range(60)],
        [member(f"fit-{n}", PROD, cpu="9") for n in range(40)],
        placed(pick_n(2, PROD, requests={"cpu": "8"})),
    )
    assert groups(fleet) == [
        (True, "Pending", "It fits, and the hub has yet to bind it", 2),
        (False, "ClusterAffinity", "needs label env=prod", 400),
        (False, "Capacity", "needs cpu 8, which is more than is free", 300),
        (False, "ClusterEligibility", "cluster is not connected to the fleet: no recent heartbeat signals", 200),
        (False, "TaintToleration", "taint gpu:NoSchedule cannot be tolerated", 60),
        (
            False,
            "Outscored",
            "it fits, but others ranked higher when the clusters were picked, or it was not available then",
            38,
        ),
    ]
    small = explain(fleet, WEB, NOW)["groups"][2]["clusters"][0]
    assert small["reason"] == "needs cpu 8, 0.001 free (0 placed)"


def test_the_failure_comes_before_the_clusters_that_wait_for_it():
    held = ("RolloutStarted", "RolloutNotStartedYet", "maxUnavailable is 1")
    fleet = state_with(
        [member(name) for name in "abc"],
        placed(on="abc"),
        [binding(name, revision=0, stuck=held) for name in "ab"],
        binding("c", stuck=("Available", "NotAllWorkAreAvailable", "Deployment web/web: 0 of 1")),
    )
    assert groups(fleet) == [
        (True, "Unavailable", "Deployment web/web: 0 of 1", 1),
        (True, "Held", "maxUnavailable is 1", 2),
    ]


def test_a_fixed_policy_tells_missing_from_unnamed_clusters():
    fleet = state_with(member("a"), member("b"), placed(pick_fixed("a", "typo"), on="a"), binding("a"))
    assert [each[:2] for each in groups(fleet)] == [(True, "Ready"), (False, "NotFound"), (False, "NotNamed")]


def test_a_plugin_that_only_the_hub_has_falls_back_to_its_decisions():
    profile = stored(kinds.SCHEDULER_PROFILE.new(Key("", "ours"), spec={"plugins": [{"name": "OnlyOnTheHub"}]}))
    fleet = state_with(member("a"), profile, placed(pick_n(1, profile="ours"), on="a"), binding("a"))
    answer = explain(fleet, WEB, NOW)
    assert "stored decisions" in answer["scheduling"]
    assert "OnlyOnTheHub" in answer["scheduling"]
    assert [each[:2] for each in groups(fleet)] == [(True, "Ready")]


def entries(reason):
    return [{"name": f"c{n}", "chosen": False, "cause": "X", "reason": reason.format(n=n)} for n in range(50)]


def test_reasons_that_differ_only_in_the_clusters_name_are_one_group():
    (group,) = fold(entries('group "db" allows 1 in cluster c{n} and has 1'))
    assert group["summary"] == 'group "db" allows 1 in the cluster and has 1'


def test_a_plugin_that_words_every_refusal_differently_still_folds():
    folded = fold(entries("costs {n} too much"))
    assert (len(folded), folded[0]["summary"], len(folded[0]["clusters"])) == (9, "for other reasons", 42)


def test_other_placements_are_read_only_for_one_that_competes_with_them():
    def reads_all_bindings(policy):
        sources = needs.explanation(WEB, state_with(placed(policy)))
        return any(each.resource == kinds.CLUSTER_SCOPED.binding and not each.labels for each in sources)

    assert not reads_all_bindings(pick_all())
    assert reads_all_bindings(pick_all(requests={"cpu": "1"}))
