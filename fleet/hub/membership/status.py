"""A MemberCluster's status, from what its agents report. Pure."""

from fleet.api.conditions import (
    FALSE,
    TRUE,
    UNKNOWN,
    Condition,
    find,
    read_conditions,
    stamped,
    with_condition,
    write_conditions,
)
from fleet.api.members import MAX_NAME, is_member_name, member_agent
from fleet.api.meta import Json, Key, without_empty
from fleet.api.wording import listed

IDENTITY_CONFLICT = "IdentityConflict"
_COPIED = ("properties", "resourceUsage", "namespaces", "kept", "clusterUid", "refusedCluster", "tokenExpiresAt")
_MAX_CONDITIONS = 32
_READY = Condition("ReadyToJoin", TRUE, "MemberClusterReadyToJoin", "Its namespace and rights on the hub are in place")
_JOINED = {
    TRUE: Condition("Joined", TRUE, "MemberClusterJoined", "The member agent has joined"),
    FALSE: Condition("Joined", FALSE, "MemberClusterLeft", "The member agent has left"),
    UNKNOWN: Condition("Joined", UNKNOWN, "MemberClusterJoinStateUnknown", "Waiting for the member agent to report"),
}


def name_fault(name: str) -> str:
    if not is_member_name(name):
        return f"Its name is part of a namespace's; use one of at most {MAX_NAME} characters, without dots"
    return ""


def cluster_status(old: Json, reported: Json, generation: int, now: float, obstacle: str = "") -> Json:
    """`reported` is the InternalMemberCluster's status. `obstacle` says why the member cannot join."""
    agents = [_at_generation(each, generation) for each in reported.get("agentStatus") or ()] or old.get("agentStatus")
    status = {"agentStatus": agents} | {name: reported.get(name) for name in _COPIED}
    agent = find(read_conditions(member_agent(status)), "Joined")
    joined = _JOINED[agent.status if agent else UNKNOWN]
    obstacle = obstacle or (joined.message if joined.is_false else "")
    ready = Condition("ReadyToJoin", FALSE, "MemberClusterNotReadyToJoin", obstacle) if obstacle else _READY

    before = read_conditions(old)
    ours = ready.type, joined.type, IDENTITY_CONFLICT
    conditions = stamped([ready, joined, *_identity_conflict(reported)], before, generation, now)
    conditions += tuple(each for each in before if each.type not in ours)
    for each in read_conditions(reported):
        known = find(conditions, each.type) is not None
        if each.type not in ours and (known or len(conditions) < _MAX_CONDITIONS):
            conditions = with_condition(conditions, each, generation, now)
    status["conditions"] = write_conditions(each._replace(generation=generation) for each in conditions)
    return without_empty(status)


def _identity_conflict(reported: Json) -> list[Condition]:
    if not (refused := reported.get("refusedCluster")):
        return []
    message = (
        f"An agent on another cluster, whose kube-system has the UID {refused['uid']}, uses this name and applies "
        "nothing. Stop it, or accept that cluster in this one's place with `fleetctl join --force`"
    )
    return [Condition(IDENTITY_CONFLICT, TRUE, "AnotherClusterUsesName", message)]


def newly_kept(old: Json, new: Json) -> list[str]:
    """A message for each placement that has left objects on the member since the `old` status."""
    before, now = (each.get("kept") or {} for each in (old, new))
    known = before.get("resources") or []
    # When the list is cut, a deletion brings an older object back into it.
    oldest = known[-1].get("since", "") if known and before["count"] > len(known) else ""
    by_placement: dict[Key, list[str]] = {}
    for each in now.get("resources") or () if now != before else ():
        if each not in known and each.get("since", "") >= oldest:
            name = f"{each['kind']} {Key(each.get('namespace', ''), each['name'])} ({each.get('reason', 'no reason')})"
            by_placement.setdefault(Key(each.get("placementNamespace", ""), each.get("placement", "")), []).append(name)
    return [
        f"Kept from the placement {placement}: {listed(objects, 10)}. See `fleetctl get kept`"
        for placement, objects in by_placement.items()
    ]


def _at_generation(agent: Json, generation: int) -> Json:
    conditions = [each | {"observedGeneration": generation} for each in agent.get("conditions") or ()]
    return agent | {"conditions": conditions} if conditions else agent
