"""The taint that keeps new placements off a cluster. It is the one that KubeFleet's plugin sets."""

from fleet.api.errors import FleetError
from fleet.api.kinds import MEMBER_CLUSTER
from fleet.api.meta import Key
from fleet.runtime.client import Client
from fleet.runtime.errors import Conflict
from fleet.scheduler.cluster import Taint

CORDON = Taint("cordon-key", "cordon-value", "NoSchedule")
_ATTEMPTS = 10


def no_such_cluster(name: str) -> FleetError:
    return FleetError(f"There is no member cluster {name}; see `fleetctl get clusters`.")


async def set_cordon(client: Client, name: str, cordoned: bool) -> bool:
    """Returns whether that changed anything. Other taints stay, even those that are added meanwhile."""
    key, wire = Key("", name), CORDON._asdict()
    for _ in range(_ATTEMPTS):
        if (cluster := await client.find(MEMBER_CLUSTER, key)) is None:
            raise no_such_cluster(name)
        taints = cluster["spec"].get("taints") or []
        if (wire in taints) == cordoned:
            return False
        wanted = [*taints, wire] if cordoned else [each for each in taints if each != wire]
        guard = {"resourceVersion": cluster["metadata"]["resourceVersion"]}
        try:
            await client.patch(MEMBER_CLUSTER, key, {"metadata": guard, "spec": {"taints": wanted or None}})
        except Conflict:
            continue
        return True
    raise FleetError(f"The member cluster {name} keeps being changed by someone else; try again.")
