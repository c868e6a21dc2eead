import pytest

from fleet.api.store import Whole
from fleet.api.times import format_time
from fleet.hub.membership.profiles import profile_status
from fleet.hub.membership.status import cluster_status
from fleet.model.views.cluster import MemberCluster
from tests.harness.conditions import states
from tests.hub.builders import conditions, obj


def agent(*agent_states, type_="MemberAgent"):
    return {"type": type_, "conditions": conditions(*agent_states), "lastReceivedHeartbeat": format_time(100)}


@pytest.mark.parametrize(
    ("agents", "ready", "joined"),
    [
        ([], "True", "Unknown/MemberClusterJoinStateUnknown"),
        ([agent("Joined")], "True", "True/MemberClusterJoined"),
        ([agent("Joined=False/Left")], "False", "False/MemberClusterLeft"),
        ([agent("Joined", type_="Other")], "True", "Unknown/MemberClusterJoinStateUnknown"),
    ],
)
def test_joined_follows_the_member_agent(agents, ready, joined):
    found = states(cluster_status({}, {"agentStatus": agents}, 1, 0))
    assert (found["ReadyToJoin"].split("/")[0], found["Joined"]) == (ready, joined)


def test_reports_are_copied_at_the_clusters_generation_and_no_condition_is_dropped():
    first = cluster_status(
        {}, {"agentStatus": [agent("Joined")], "conditions": conditions("A"), "namespaces": {"a": ""}}, 1, 0
    )
    second = cluster_status(first, {"conditions": conditions("B")}, 7, 0)
    assert list(states(second)) == ["ReadyToJoin", "Joined", "A", "B"]
    assert {each["observedGeneration"] for each in second["conditions"]} == {7}
    assert (second["agentStatus"], second.get("namespaces")) == (first["agentStatus"], None)


def test_a_member_can_neither_forge_nor_flood_conditions():
    reported = {"conditions": conditions("Joined", "A", "A", *(f"Noise{n}" for n in range(500)))}
    status = cluster_status({}, reported, 1, 0)
    assert states(status)["Joined"].startswith("Unknown")
    assert len(status["conditions"]) == len(states(status)) == 32


@pytest.mark.parametrize(
    ("agents", "now", "state"),
    [
        ([], 100, "Unknown/MemberAgentReportedNoStatus"),
        ([agent("Joined")], 999, "Unknown/MemberAgentReportedNoHealthInfo"),
        ([agent("Healthy")], 161, "False/MemberAgentHeartbeatLost"),
        ([agent("Healthy=Unknown/X")], 100, "Unknown/MemberAgentReportedNoHealthInfo"),
        ([agent("Healthy=False/X")], 100, "False/MemberClusterAPIServerUnhealthy"),
        ([agent("Healthy")], 160, "True/MemberClusterAPIServerHealthy"),
    ],
)
def test_profile_health(agents, now, state):
    cluster = MemberCluster.of(obj("MemberCluster", "a", spec={"identity": {}}, status={"agentStatus": agents}))
    assert states(profile_status(cluster, Whole.of(obj("ClusterProfile", "a")), 60, now)) == {
        "ControlPlaneHealthy": state
    }
