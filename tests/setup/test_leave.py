"""What keeps `leave` from deleting the AppliedWork CRD, and so the workloads, under an agent that still runs."""

from itertools import chain, count, repeat

import pytest

from fleet.setup.leave import has_stopped, is_served


def lease(renewed, holder="agent"):
    return {"spec": {"holderIdentity": holder, "renewTime": renewed, "leaseDurationSeconds": 0.05}}


@pytest.mark.parametrize(
    ("leases", "stopped"),
    [
        pytest.param(repeat(None), True, id="never ran"),
        pytest.param(chain([lease(0)], repeat(lease(1, holder=""))), True, id="released"),
        pytest.param(repeat(lease(0)), True, id="killed"),
        pytest.param(map(lease, count()), False, id="still renewing"),
    ],
)
async def test_an_agent_has_stopped_only_once_its_lease_is_released_or_runs_out(leases, stopped):
    async def read():
        return next(leases)

    assert await has_stopped(read) == stopped


@pytest.mark.parametrize(("members", "served"), [([], None), (["east"], False), (["east", "eats"], True)])
def test_a_misspelt_name_does_not_take_another_members_applied_works(members, served):
    applied = [{"spec": {"workNamespace": f"fleet-member-{each}"}} for each in members]
    assert is_served("eats", applied) is served
