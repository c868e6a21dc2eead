import pytest

from fleet.api.meta import Key
from fleet.api.models.descheduling import DeschedulingPolicyStatus
from fleet.descheduling.journal import Journal
from fleet.descheduling.moves import Mark, Move, Phase
from fleet.descheduling.policy import Trigger, governing
from tests.descheduling.world import policy

NOW = 1_800_000_000.5
RIVALS = {
    "a live policy beats a dry run": ([policy(name="a", dryRun=True, tolerationSeconds=9), policy(name="b")], "b"),
    "the more patient wins": ([policy(name="a"), policy(name="b", tolerationSeconds=9)], "b"),
    "then the first by name": ([policy(name="b"), policy(name="a")], "a"),
    "one without the trigger has no say": ([policy("SpreadViolated", name="a"), policy(name="b")], "b"),
    "nor has one that selects others": (
        [policy(name="a", placementSelector={"matchLabels": {"tier": "db"}}), policy(name="b")],
        "b",
    ),
}


def move(n=0, **fields):
    return Move(Key("shop", f"web{n}"), "web-a", f"uid-{n}", "a", "moves", Trigger.TAINT, "tainted", NOW, **fields)


@pytest.mark.parametrize(("policies", "winner"), RIVALS.values(), ids=RIVALS.keys())
def test_of_several_policies(policies, winner):
    for order in (policies, policies[::-1]):
        assert governing(order, {"tier": "web"}, "PickN")[Trigger.TAINT].name == winner


def test_a_selector_that_bypassed_admission_selects_nothing_and_says_so():
    bad = policy(placementSelector={"matchLabels": {"a b": "c"}})
    assert governing([bad], {}, "PickN") == {}
    valid, _ = Journal().status(bad, "", {}, 1, NOW)["conditions"]
    assert (valid["status"], "'a b' is not a legal label key" in valid["message"]) == ("False", True)


def test_a_new_process_reads_back_the_same_status_and_never_an_earlier_time():
    journal, restored, limited = Journal(), Journal(), policy(maxMovesPerMinute=1)
    for each in (move(0), move(1, phase=Phase.COMPLETED, target="b", started=NOW, finished=NOW)):
        journal.record(each.placement, [each])
    journal.count_start("moves", NOW)
    status = journal.status(limited, "", {}, 1, NOW)
    DeschedulingPolicyStatus.model_validate(status)
    restored.restore("moves", status)
    assert restored.status(limited, "", status, 1, NOW + 30) == status
    assert restored.open[move().placement][0].since >= NOW
    assert restored.rate_limited([limited], NOW + 60)
    assert not restored.rate_limited([limited], NOW + 61)


def test_a_long_list_is_cut_with_the_trouble_first_and_all_are_counted():
    journal = Journal()
    for each in (*map(move, range(999)), move(999, phase=Phase.STALLED)):
        journal.record(each.placement, [each])
    status = journal.status(policy(), "", {}, 1, NOW)
    assert (len(status["moves"]), status["moves"][0]["phase"], status["summary"]["pending"]) == (200, "Stalled", 999)


def test_only_the_deschedulers_own_marks_are_read():
    assert Mark.parse(str(move().mark)) == move().mark
    assert [Mark.parse(text) for text in ("true", "", "[]", '{"policy": "x"}')] == [None] * 4
