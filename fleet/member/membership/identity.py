"""Which cluster may act under a member's name, when the agents of two clusters use it. Pure."""

from fleet.api import names
from fleet.api.members import heartbeat_period
from fleet.api.meta import Json
from fleet.api.store import Whole
from fleet.api.times import format_time, parse_time

_PERIODS_REMEMBERED = 3


def accepted_uid(internal: Whole) -> str:
    """The cluster that the hub names, or else the first that reported. Always empty under KubeFleet's hub."""
    return internal.meta.annotations.get(names.CLUSTER_UID) or internal.status.get("clusterUid") or ""


def as_accepted(status: Json, internal: Whole, uid: str, hub_time: float) -> Json:
    """The status with this cluster's identity, and without a refusal that is no longer repeated."""
    status = status | {"clusterUid": uid}
    if refused := status.get("refusedCluster"):
        age = hub_time - parse_time(refused["lastSeen"])
        if refused["uid"] == uid or age > _PERIODS_REMEMBERED * heartbeat_period(internal.spec):
            del status["refusedCluster"]
    return status


def as_refused(status: Json, uid: str, hub_time: float) -> Json:
    """All else in the status is the accepted cluster's, and stays."""
    return status | {"refusedCluster": {"uid": uid, "lastSeen": format_time(hub_time)}}
