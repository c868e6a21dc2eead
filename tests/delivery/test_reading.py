import pytest

from tests.delivery.stored import Stored


def chosen(**fields):
    return Stored().place("").bind("a", state="Scheduled", revision=None, **fields)


CASES = {
    "the present policy chose it": (chosen, True),
    "and is still choosing others": (lambda: chosen().drop("", fulfilled=None), True),
    "the spec has just been edited": (lambda: chosen().edit(generation=2), False),
    "the scheduler has yet to look at the edit": (lambda: chosen(policy="earlier").drop("", fulfilled=None), False),
}


@pytest.mark.parametrize(("fleet", "bound"), CASES.values(), ids=CASES)
def test_a_cluster_gets_its_first_release_only_under_the_policy_that_chose_it(fleet, bound):
    assert bool(fleet().decide().granted) == bound
