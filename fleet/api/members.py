"""What the hub, the agent and fleetctl must agree on about a member."""

from fleet.api.meta import Json
from fleet.api.selectors import is_dns_label

MEMBER_AGENT = "MemberAgent"
NODE_COUNT = "kubernetes-fleet.io/node-count"
AGENT_VERSION = "fleetctl.dev/agent-version"
"""A property that neither KubeFleet's agent nor that of 0.1.0 reports."""
MAX_KEPT = 200
"""How many kept objects a member's status lists."""
MAX_NAME = 50
"""A member's name is part of its namespace's."""


def is_member_name(name: str) -> bool:
    return len(name) <= MAX_NAME and is_dns_label(name)


def member_agent(status: Json) -> Json | None:
    """Our agent's entry in the status of a MemberCluster or an InternalMemberCluster."""
    return next((each for each in status.get("agentStatus") or () if each.get("type") == MEMBER_AGENT), None)


def heartbeat_period(spec: Json) -> int:
    return spec.get("heartbeatPeriodSeconds") or 60
