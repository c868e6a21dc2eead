"""Sets and removes the taint that keeps new placements off a cluster."""

from fleet.api.errors import FleetError
from fleet.api.kinds import MEMBER_CLUSTER
from fleet.api.meta import Key
from fleet.api.names import DRAIN_UNTIL
from fleet.model.views.cluster import CORDON
from fleet.runtime.client import Client
from fleet.runtime.errors import Conflict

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
        metadata = {"resourceVersion": cluster["metadata"]["resourceVersion"]}
        # A drain that was killed leaves its request, which must not come back to life with the next cordon.
        metadata["annotations"] = {DRAIN_UNTIL: None}
        try:
            await client.patch(MEMBER_CLUSTER, key, {"metadata": metadata, "spec": {"taints": wanted or None}})
        except Conflict:
            continue
        return True
    raise FleetError(f"The member cluster {name} keeps being changed by someone else; try again.")
