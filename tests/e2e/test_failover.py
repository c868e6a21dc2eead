"""Failover between the real members, which send a heartbeat every 2 s."""

from pathlib import Path

import pytest
import yaml

from fleet.api.times import parse_time
from tests.harness import assert_condition, eventually, pick_n
from tests.harness.cli import assert_explained, fleetctl
from tests.harness.descheduling import deschedule, metric, wait_moves
from tests.harness.scheduling import uids

pytestmark = pytest.mark.alone

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples" / "descheduling"


def apply(fleet, name):
    return [fleet.hub.create(each) for each in yaml.safe_load_all((EXAMPLES / name).read_text())]


def sandbox_command(fleet, *arguments):
    return fleetctl("sandbox", *arguments, "--dir", fleet.sandbox.folder.path)


@pytest.mark.long
def test_a_member_that_flaps_keeps_its_copy_and_one_that_stays_silent_is_replaced_and_cleaned(fleet):
    *_, policy = apply(fleet, "failover.yaml")
    fleet.wait_ready("checkout")
    original = uids(fleet.bindings("checkout"))
    assert fleet.holders("Deployment", "checkout", "checkout") == {"member-3"}

    fleet.sandbox.agent("member-3").pause()
    wait_moves(fleet, policy, "Pending", message="tolerated until")
    fleet.sandbox.agent("member-3").resume()
    wait_moves(fleet, policy)
    assert uids(fleet.bindings("checkout")) == original

    assert "is cut off" in sandbox_command(fleet, "disconnect", "member-3").stdout
    fleet.hub.patch(policy, {"spec": {"tolerationSeconds": 6}})
    assert_explained(sandbox_command(fleet, "disconnect", "member-9"), "member-9", "member-1, member-2, member-3")
    assert "member-3 is disconnected" in sandbox_command(fleet, "status").stdout
    (move,) = wait_moves(fleet, policy, "Completed")
    assert (move["from"], move["to"], move["trigger"]) == ("member-3", "member-2", "ClusterUnreachable")
    assert parse_time(move["startedAt"]) >= parse_time(move["since"]) + 6
    fleet.wait_for("Ready", False, "RemovalPending", "member-3", name="checkout")
    assert fleet.holders("Deployment", "checkout", "checkout") == {"member-2", "member-3"}
    row = fleetctl("get", "moves", env={"KUBECONFIG": str(fleet.sandbox.kubeconfig())}).stdout.splitlines()[1]
    assert {"checkout", "member-3", "member-2", "ClusterUnreachable", "Completed"} <= set(row.split())

    assert "again" in sandbox_command(fleet, "reconnect", "member-3").stdout
    eventually(lambda: fleet.holders("Deployment", "checkout", "checkout") == {"member-2"})
    fleet.wait_ready("checkout")
    assert list(fleet.bindings("checkout")) == ["member-2"]


def test_with_two_of_three_members_silent_nothing_moves_and_the_status_says_why(fleet):
    eventually(lambda: len(fleet.hub.list("MemberCluster")) == 3)
    fleet.app()
    fleet.place(pick_n(1))
    fleet.wait_ready()
    original = uids(fleet.bindings())
    policy = deschedule(fleet, [fleet.name], "ClusterUnreachable")
    agents = [fleet.sandbox.agent(member) for member in ("member-2", "member-3")]
    for agent in agents:
        agent.pause()
    why = "2 of 3 clusters are silent (member-2, member-3)"
    wait_moves(fleet, policy, "Blocked", message=why)
    assert_condition(fleet.hub.refresh(policy), "Frozen", "True", "MostClustersSilent", why)
    assert metric(fleet.sandbox, "fleet_descheduler_frozen") == 1

    agents[0].resume()
    eventually(lambda: assert_condition(fleet.hub.refresh(policy), "Frozen", "False"))
    agents[1].resume()
    wait_moves(fleet, policy)
    assert uids(fleet.bindings()) == original


def test_the_dry_run_example(fleet):
    fleet.app()
    _, b = (fleet.simulate(suffix, answer_works=True) for suffix in "ab")
    fleet.place(pick_n(1, fleet.simulated_labels))
    fleet.wait_ready()
    (policy,) = apply(fleet, "dry-run.yaml")
    b.taint({"key": "retiring", "effect": "NoSchedule"})
    wait_moves(fleet, policy, "Proposed")
    assert list(fleet.bindings()) == [b.name]
