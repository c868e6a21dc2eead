"""What the descheduler would do."""

import json

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness import namespace, pick_all, pick_n, placement
from tests.planning.fleets import member, scheduled
from tests.planning.hubs import APP, held

PROD, TEST = {"env": "prod"}, {"env": "test"}
FLEET = [member(name, PROD) for name in "abcd"]
TWO, ALL = placement("web", pick_n(2, PROD)), placement("web", pick_all(PROD))


def policy(*triggers, name="tidy", **spec):
    spec |= {"placementSelector": {}, "triggers": list(triggers or ["AffinityViolated"])}
    return kinds.DESCHEDULING_POLICY.new(Key("", name), spec=spec)


def budget(**spec):
    return kinds.DISRUPTION_BUDGET.new(Key("", "web"), spec=spec)


def cluster(name, labels=TEST, **fields):
    return {field: value for field, value in member(name, labels, **fields).items() if field != "status"}


def moved(planned):
    return sorted(f"{each['from']}>{each['to']}" for each in planned["moves"])


@pytest.mark.parametrize(
    ("stored", "edits", "moves", "holds"),
    [
        pytest.param([TWO, policy()], [cluster("a")], ["a>d"], [], id="a label"),
        pytest.param(
            [TWO, policy("TaintNotTolerated")], [cluster("a", PROD, taints=[{"key": "x"}])], ["a>d"], [], id="a taint"
        ),
        pytest.param([TWO, member("a", TEST)], [policy()], ["a>d"], [], id="a new policy"),
        pytest.param([TWO, member("a", TEST), policy(dryRun=True)], [policy()], ["a>d"], [], id="a dry run goes live"),
        pytest.param([TWO, member("a", PROD, age=200)], [policy("ClusterUnreachable")], ["a>d"], [], id="failover"),
        pytest.param(
            [TWO, policy(maxMovesPerMinute=1)], [cluster("a"), cluster("b")], ["a>c", "b>d"], [], id="past the rate"
        ),
        pytest.param(
            [TWO, policy()], [cluster("a"), budget(minAvailable=3)], ["a>d"], ["Remove DisruptionBudget a"], id="held"
        ),
        pytest.param([ALL, policy()], [cluster("a"), cluster("b")], ["a>", "b>"], [], id="PickAll"),
        pytest.param(
            [ALL, policy(), budget(minAvailable=3)],
            [cluster("a"), cluster("b")],
            ["b>"],
            ["Remove DisruptionBudget a"],
            id="PickAll within its budget",
        ),
    ],
)
def test_moves(hub, stored, edits, moves, holds):
    hub.holds(*APP, *stored, clusters=FLEET, bookkeeping=scheduled(stored[0], "ab" if stored[0] is TWO else "abcd"))
    web = hub.plan(edits)["web"]
    assert (moved(web), held(web)) == (moves, holds)
    assert (web["removed"], web["added"]) == ([each[0] for each in moves], [each[2] for each in moves if each[2:]])
    assert sorted(name for each in web["changes"] for name in each["clusters"]) == web["removed"] + web["added"]


@pytest.mark.parametrize(
    ("stored", "edits"),
    [
        pytest.param([], [cluster("a")], id="no policy"),
        pytest.param([policy(dryRun=True)], [cluster("a")], id="a dry run"),
        pytest.param([policy("TaintNotTolerated")], [cluster("a")], id="another trigger"),
        pytest.param([policy(), member("a", TEST)], [policy(), cluster("a"), TWO], id="a second plan"),
    ],
)
def test_nothing_moves(hub, stored, edits):
    hub.holds(*APP, TWO, *stored, clusters=FLEET, bookkeeping=scheduled(TWO, "ab"))
    assert hub.plan(edits) == {}


@pytest.mark.parametrize(
    ("clusters", "words"),
    [
        ([member("a", PROD, age=200), member("b", PROD)], "no destination"),
        ([member("a", PROD, age=200), member("b", PROD), *(member(x, PROD, age=200) for x in "cd")], "nothing moves"),
    ],
)
def test_a_move_that_cannot_start_is_a_problem(hub, clusters, words):
    hub.holds(*APP, TWO, clusters=clusters, bookkeeping=scheduled(TWO, "ab"))
    web = hub.plan([policy("ClusterUnreachable")])["web"]
    assert (web["moves"], web["removed"], words in web["problems"][0]) == ([], [], True)


def test_two_moves_do_not_take_the_same_room(hub):
    jobs = [placement(name, pick_n(1, PROD, requests={"cpu": 4})) for name in "pq"]
    clusters = [member("a", PROD, cpu=8), member("b", PROD, cpu=4)]
    bookkeeping = [obj for each in jobs for obj in scheduled(each, "a")]
    hub.holds(*map(namespace, "pq"), *jobs, policy(), clusters=clusters, bookkeeping=bookkeeping)
    assert {name: moved(each) for name, each in hub.plan([cluster("a")]).items()} == {"p": [], "q": ["a>b"]}


def test_a_move_is_put_into_words(hub):
    hub.holds(*APP, TWO, policy(), clusters=FLEET, bookkeeping=scheduled(TWO, "ab"))
    move = {"from": "a", "to": "d", "trigger": "AffinityViolated", "policy": "tidy"}
    assert hub.plan([cluster("a")])["web"]["moves"] == [move]
    assert "> moved from a to d: AffinityViolated, by the policy tidy" in hub.run([cluster("a")]).stdout


@pytest.mark.parametrize("lack", [{"has_disruption_kinds": False}, {"unreadable": [str(kinds.DESCHEDULING_POLICY)]}])
def test_a_policy_does_not_seem_new_where_policies_are_not_known(hub, lack):
    hub.holds(*APP, TWO, **lack)
    plan = json.loads(hub.run([policy()], "-o", "json").stdout)
    assert (plan["changed"], "DeschedulingPolicy tidy" in plan["notes"][0]) == (False, True)
