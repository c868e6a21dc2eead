"""What a sandbox is made of."""

from pydantic import BaseModel

HUB = "hub"
_ENVIRONMENTS = ("staging", "prod", "prod")
_REGIONS = ("east", "east", "west")


class Member(BaseModel, frozen=True):
    """One member cluster. `cpu`, `memory` and `gpus` are the size of each of its nodes."""

    name: str
    labels: dict[str, str] = {}
    nodes: int = 2
    cpu: str = "8"
    memory: str = "32Gi"
    gpus: int = 0


def numbered_members(count: int) -> tuple[Member, ...]:
    """member-1 (staging, east), member-2 (prod, east), member-3 (prod, west), and around again."""
    return tuple(
        Member(
            name=f"member-{index + 1}",
            labels={"env": _ENVIRONMENTS[index % 3], "topology.kubernetes.io/region": _REGIONS[index % 3]},
        )
        for index in range(count)
    )


class Options(BaseModel, frozen=True, extra="forbid"):
    members: tuple[Member, ...] = numbered_members(3)
    real_nodes: bool = False
    """One node that runs containers for each member, in place of the simulated ones. A bare hub gets one too."""
    install: bool = True
    """Install Fleet's CRDs and RBAC. Without them the control planes are bare, and nothing of Fleet starts."""
    policies: bool = True
    hub: bool = True
    agents: bool = True
    join: bool = True
    heartbeat_seconds: int = 5
    hub_port: int | None = None
    """Of the hub's API server. Any free port by default."""
    hub_flags: tuple[str, ...] = ()
    hub_env: dict[str, str] = {}
    agent_flags: tuple[str, ...] = ()
    agent_env: dict[str, str] = {}
    api_server_flags: tuple[str, ...] = ()
