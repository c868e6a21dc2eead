"""Small fleets, written as the API objects that the hub would read."""

import itertools
from dataclasses import replace

from fleet.api.meta import Key
from fleet.api.times import format_time
from fleet.scheduler.admission import advance
from fleet.scheduler.amounts import read_requests
from fleet.scheduler.binding import BOUND, Binding, Change
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.cycle import schedule
from fleet.scheduler.decision import Score
from fleet.scheduler.gang import Gang
from fleet.scheduler.group import Group
from fleet.scheduler.policy import Placement, Policy
from fleet.scheduler.profiles import BUILT_IN_PROFILES
from fleet.scheduler.reservation import AVAILABLE, Reservation
from fleet.scheduler.view import FleetView

_uids = itertools.count()
NOW = 1_800_000_000.0
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def member(name, labels=None, *, age=0, joined=True, healthy=True, sick_for=0, period=60, taints=(), **status):
    """A MemberCluster. `cpu` is allocatable and, unless `free` is given, available."""
    at = format_time(NOW - age)
    conditions = [
        {"type": type_, "status": str(value), "lastTransitionTime": format_time(NOW - sick_for)}
        for type_, value in (("Joined", joined), ("Healthy", healthy))
        if value is not None
    ]
    status.setdefault("agentStatus", [{"type": "MemberAgent", "conditions": conditions, "lastReceivedHeartbeat": at}])
    status["properties"] = {key: {"value": str(value)} for key, value in status.get("properties", {}).items()}
    if (cpu := status.pop("cpu", None)) is not None:
        usage = {"capacity": {"cpu": cpu}, "allocatable": {"cpu": cpu}, "available": {"cpu": status.pop("free", cpu)}}
        status["resourceUsage"] = usage | {"observationTime": at}
    metadata = {"name": name, "labels": labels} | ({"deletionTimestamp": at} if status.pop("leaving", False) else {})
    spec = {"taints": [{"effect": "NoSchedule"} | each for each in taints], "heartbeatPeriodSeconds": period}
    return {"kind": "MemberCluster", "metadata": metadata, "spec": spec, "status": status}


def cluster(name, labels=None, **fields):
    return Cluster.from_wire(member(name, labels, **fields))


def placement(pick=None, *, name="web", namespace="", snapshot=1, created=0, require=(), prefer=(), cpu=None, **policy):
    """`pick` is N, a list of cluster names, or None for PickAll."""
    policy["placementType"] = {int: "PickN", list: "PickFixed"}.get(type(pick), "PickAll")
    policy["clusterNames"] = pick if isinstance(pick, list) else None
    policy["affinity"] = {"clusterAffinity": {REQUIRED: {"clusterSelectorTerms": require}, PREFERRED: prefer}}
    policy.setdefault("requests", {"cpu": cpu} if cpu else None)
    count = pick if isinstance(pick, int) else 0
    return Placement(
        Key(namespace, name), f"uid-{name}", created, f"{name}-{snapshot}", Policy.from_wire(policy), count
    )


def labelled(**labels):
    return {"labelSelector": {"matchLabels": labels}}


def having(name, operator, value):
    return {"propertySelector": {"matchExpressions": [{"name": name, "operator": operator, "values": [value]}]}}


def spread(key="zone", skew=1, hard=True):
    when = "DoNotSchedule" if hard else "ScheduleAnyway"
    return {"topologySpreadConstraints": [{"topologyKey": key, "maxSkew": skew, "whenUnsatisfiable": when}]}


def binding(on, state=BOUND, *, of="web", snapshot=1, score=(0, 0), cpu=None, **fields):
    name = fields.pop("name", f"{of}-{on}")
    requests = read_requests({"cpu": cpu} if cpu else None)
    score = score and Score(*score)
    return Binding(Key("", of), name, on, state, f"{of}-{snapshot}", score, f"uid-{name}", requests=requests, **fields)


def reservation(on, cpu, *, key="web", name="booked", ttl=300, phase=AVAILABLE, namespace="", retained_from=None):
    origin = retained_from and (retained_from.placement, retained_from.uid)
    requests = read_requests({"cpu": cpu})
    return Reservation(name, f"uid-{name}", NOW, on, requests, key, namespace, NOW + ttl, phase, origin)


def group(name, *limits, colocate=None):
    return Group.from_wire({"metadata": {"name": name}, "spec": {"limits": limits, "colocate": colocate}})


def fleet_of(*things):
    fleet = FleetView(BUILT_IN_PROFILES)
    for each in things:
        put(fleet, each)
    return fleet


def put(fleet, thing):
    if isinstance(thing, Binding):
        fleet.set_binding(thing.placement, thing.name, thing)
    elif isinstance(thing, Placement):
        fleet.set_placement(thing.key, thing)
    else:
        getattr(fleet, f"set_{type(thing).__name__.lower()}")(thing.name, thing)


def store(fleet, changes):
    """Apply changes as the API server would, which gives each new binding a UID."""
    fleet.apply(Change(old, new and replace(new, uid=new.uid or f"uid-{next(_uids)}")) for old, new in changes)


def run(wanted, fleet, **options):
    """One cycle, with its changes made."""
    put(fleet, wanted)
    outcome = schedule(wanted, fleet, NOW, **options)
    store(fleet, outcome.changes)
    return outcome


def step(fleet, gang="g") -> Gang:
    put(fleet, advance(fleet.gangs[gang], fleet, NOW).gang)
    return fleet.gangs[gang]


def on(fleet, name="web", namespace=""):
    """The clusters that the placement is staying on."""
    return sorted(each.cluster for each in fleet.bindings_of(Key(namespace, name)) if not each.released)


def refusals(outcome):
    return {each.cluster: each.reason for each in outcome.decisions if not each.selected}
