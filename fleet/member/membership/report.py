"""The status of an InternalMemberCluster, from what the agent has found."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from fleet.api.conditions import FALSE, TRUE, UNKNOWN, Condition, read_conditions, with_condition, write_conditions
from fleet.api.members import AGENT_VERSION, MEMBER_AGENT, NODE_COUNT, member_agent
from fleet.api.meta import Json
from fleet.api.release import installed_version
from fleet.api.times import format_time

_VERSION = installed_version()
JOINED = Condition("Joined", TRUE, "InternalMemberClusterJoined", "The member agent has joined.")
LEFT = Condition("Joined", FALSE, "InternalMemberClusterLeft", "The member agent has left.")
FAILED_TO_LEAVE = Condition("Joined", UNKNOWN, "InternalMemberClusterFailedToLeave")
HEALTHY = Condition("Healthy", TRUE, "InternalMemberClusterHealthy", "The member's API server is ready.")
UNHEALTHY = Condition("Healthy", FALSE, "InternalMemberClusterUnhealthy")


@dataclass(frozen=True, slots=True)
class Facts:
    """What the agent knows from its watches."""

    node_count: int
    usage: Json
    namespaces: dict[str, str]
    namespace_condition: Condition


def with_agent(status: Json, new: Iterable[Condition], generation: int, now: float, heartbeat: float | None) -> Json:
    """Other agents' entries stay as they are."""
    old = member_agent(status) or {}
    entry = old | {"type": MEMBER_AGENT, "conditions": _merged(old, new, generation, now)}
    if heartbeat is not None:
        entry["lastReceivedHeartbeat"] = format_time(heartbeat)
    entries = [entry if each is old else each for each in status.get("agentStatus") or ()]
    return status | {"agentStatus": entries if old else [*entries, entry]}


def with_properties(
    status: Json,
    facts: Facts,
    provided: Mapping[str, tuple[str, float]],
    conditions: Iterable[Condition],
    generation: int,
    now: float,
) -> Json:
    values = {**provided, NODE_COUNT: (str(facts.node_count), now), AGENT_VERSION: (_VERSION, now)}
    current = [*conditions, facts.namespace_condition]
    # Another agent's provider may have left conditions that nothing would bring up to date.
    ours = {
        "conditions": [each for each in status.get("conditions") or () if any(each["type"] == c.type for c in current)]
    }
    return status | {
        "properties": {
            name: {"value": value, "observationTime": format_time(at)} for name, (value, at) in values.items()
        },
        "resourceUsage": facts.usage | {"observationTime": format_time(now)},
        "namespaces": facts.namespaces,
        "conditions": _merged(ours, current, generation, now),
    }


def _merged(holder: Json, new: Iterable[Condition], generation: int, now: float) -> list[Json]:
    conditions = read_conditions(holder)
    for condition in new:
        conditions = with_condition(conditions, condition, generation, now)
    return write_conditions(conditions)
