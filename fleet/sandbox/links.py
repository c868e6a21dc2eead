"""Cuts a member off from the hub, by freezing its agent. The cluster and its workloads run on."""

from fleet.api.errors import FleetError
from fleet.sandbox.processes import Process
from fleet.sandbox.sandbox import Sandbox


def disconnect(sandbox: Sandbox, member: str) -> bool:
    """Returns whether it was connected."""
    agent = _agent_of(sandbox, member)
    was_connected = not agent.paused
    agent.pause()
    return was_connected


def reconnect(sandbox: Sandbox, member: str) -> bool:
    """Returns whether it was disconnected."""
    agent = _agent_of(sandbox, member)
    was_disconnected = agent.paused
    agent.resume()
    return was_disconnected


def _agent_of(sandbox: Sandbox, member: str) -> Process:
    if member not in sandbox.members:
        choices = f"choose from {', '.join(sandbox.members)}" if sandbox.members else "start one that has members"
        raise FleetError(f"The sandbox has no member {member}; {choices}.")
    try:
        agent = sandbox.agent(member)
    except KeyError:
        raise FleetError(
            f"The sandbox did not start an agent on {member}; use one that `fleetctl sandbox up` made without --bare."
        ) from None
    if not agent.running:
        raise FleetError(
            f"The agent of {member} has stopped (see {agent.log}); start again with `fleetctl sandbox up`."
        )
    return agent
