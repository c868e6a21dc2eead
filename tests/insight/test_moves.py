from fleet.api.kinds import DESCHEDULING_POLICY
from fleet.api.meta import Key
from fleet.insight.moves import move_rows, move_warnings
from tests.insight.builders import condition, state_with, stored


def with_policy(**status):
    return state_with(stored(DESCHEDULING_POLICY.new(Key("", "failover"), status=status)))


def test_without_a_policy_the_user_learns_that_nothing_moves():
    assert list(move_warnings(state_with())) == ["Nothing moves without a DeschedulingPolicy, and the hub has none."]


def test_a_brake_and_a_cut_list_are_pointed_out():
    fleet = with_policy(
        moves=[{"placement": "web", "from": "a", "phase": phase} for phase in ("Blocked", "Completed")],
        summary={"blocked": 3, "moving": 0},
        conditions=[condition("Valid"), condition("Frozen", message="most clusters are silent")],
    )
    assert list(move_warnings(fleet)) == [
        "The policy failover is frozen: most clusters are silent",
        "The policy failover has 3 open moves, and its status lists 1 of them.",
    ]
    assert [(row["policy"], row["from"], row["to"]) for row in move_rows(fleet)] == [("failover", "a", None)] * 2
