"""What must hold of the crowd at every instant, and once it is at rest. Pure."""

from collections import defaultdict

from fleet.api import names
from fleet.scheduler.annotations import CLAIMED, PREEMPTED, REPLACE
from tests.harness import condition
from tests.soak.world import HUB, World, holds, is_terminating


class CrowdWorld(World):
    """As in World, whatever users have asked for since the last rest counts."""

    def __init__(self, cpus):
        self.cpus, self.policies, self.gangs = cpus, {}, defaultdict(set)
        """By cluster; by placement, deleted ones included; and the members of each gang that have had a binding."""
        self.marks, self.preemptions = 0, set()
        super().__init__({})

    def at_rest(self):
        super().at_rest()
        self.loosest_limit, self.may_move = self.limit, self.moves

    def all(self, kind):
        return self.objects[HUB, kind].values()

    @property
    def limit(self):
        return max((each["spec"]["limits"][0]["max"] for each in self.all("PlacementGroup")), default=0)

    @property
    def moves(self):
        return any(not each["spec"].get("dryRun") for each in self.all("DeschedulingPolicy"))

    def policy_of(self, binding):
        return self.policies[binding["metadata"]["labels"][names.PARENT_PLACEMENT]]

    def bound_on(self, cluster):
        """The policy of each copy there, but for those of deleted placements, which the hub has let go."""
        return [
            self.policies[name]
            for name in self.policies
            for each in (self.bindings(name) if self.live("ResourcePlacement", name) else ())
            if (each["spec"]["targetCluster"], each["spec"]["state"]) == (cluster, "Bound")
        ]

    def apply(self, event):
        self.marks += _is_newly_marked(self, event)
        self.preemptions |= {_preemption(event.obj)} - {None}
        super().apply(event)
        self.loosest_limit, self.may_move = max(self.loosest_limit, self.limit), self.may_move or self.moves
        if event.kind == "ResourcePlacement":
            self.policies[event.name] = event.obj["spec"]["policy"]
        elif event.kind == "ResourceBinding":
            self.gangs[self.policy_of(event.obj).get("gang")].add(event.app)


def hard_limits_hold(world, event):
    if _is_first_bound(world, event) and _grouped(world.policy_of(event.obj)):
        count = 1 + sum(map(_grouped, world.bound_on(_cluster(event.obj))))
        if count > world.loosest_limit:
            return f"{_cluster(event.obj)} got {count} members of a group that allows {world.loosest_limit}"
    return None


def no_cluster_is_overbooked(world, event):
    if _is_first_bound(world, event):
        cluster = _cluster(event.obj)
        if (total := sum(map(_cpu, [world.policy_of(event.obj), *world.bound_on(cluster)]))) > world.cpus[cluster]:
            return f"{total} CPUs are bound on {cluster}, which has {world.cpus[cluster]}"
    return None


def a_reservation_is_consumed_once(world, event):
    if _is_first_bound(world, event) and (claim := _claim(event.obj)):
        for other in world.all("ResourceBinding"):
            if _claim(other) == claim and other["spec"]["state"] == "Bound" and not is_terminating(other):
                return f"{event.name} and {other['metadata']['name']} have claimed one reservation"
    return None


def gangs_start_together(world, event):
    if (
        _is_first_bound(world, event)
        and (gang := world.policy_of(event.obj).get("gang"))
        and len(world.gangs[gang]) < 2
    ):
        return f"{event.app} was bound before the other member of {gang} had a binding"
    return None


def nothing_moves_unasked(world, event):
    if _is_newly_marked(world, event) and not world.may_move and not _preemption(event.obj):
        return f"{event.name} was marked, and no policy asks for moves"
    return None


def moves_make_before_they_break(world, event):
    if event.kind != "ResourceBinding" or not world.live("ResourcePlacement", event.app):
        return None
    if _preemption(event.obj):  # It has nowhere to go, and no budget.
        return None
    staying = {_cluster(each) for each in world.bindings(event.app) if each["spec"]["state"] != "Unscheduled"}
    released = event.going or event.obj["spec"]["state"] == "Unscheduled"
    if released and world.serving(event.app) & staying == {_cluster(event.obj)}:
        (last,) = (each for each in world.bindings(event.app) if _cluster(each) == _cluster(event.obj))
        if last["metadata"]["uid"] == event.obj["metadata"]["uid"]:
            return f"{event.app} gave up {_cluster(event.obj)}, its last good copy"
    return None


def only_a_higher_priority_preempts(world, event):
    if reservation := _preemption(event.obj):
        victim, preemptor = world.policy_of(event.obj), world.policies[reservation.rpartition("-preempts-")[0]]
        if "preemption" not in preemptor or preemptor["priority"] <= victim["priority"]:
            return f"{event.app} is displaced for {reservation}"
    return None


CROWD_INVARIANTS = [
    only_a_higher_priority_preempts,
    hard_limits_hold,
    no_cluster_is_overbooked,
    a_reservation_is_consumed_once,
    gangs_start_together,
    nothing_moves_unasked,
    moves_make_before_they_break,
]


def assert_at_rest(world, open_clusters):
    """No move is under way, and whoever waits or breaks a rule has nowhere to go."""
    assert not [x["metadata"]["name"] for x in world.all("ResourceBinding") if _marked(x) or is_terminating(x)]
    for kind, type_ in (("PlacementGroup", "Violated"), ("DeschedulingPolicy", "Valid")):
        for each in world.all(kind):
            assert (condition(each, type_) or {}).get("observedGeneration") == each["metadata"]["generation"], kind
    placed = defaultdict(list)
    for placement in world.all("ResourcePlacement"):
        name, policy = placement["metadata"]["name"], placement["spec"]["policy"]
        clusters = {_cluster(each) for each in world.bindings(name)}
        assert not is_terminating(placement), name
        assert len(clusters) == holds(placement, "Ready"), f"{name} is on {clusters}"
        placed[policy.get("gang")].append(bool(clusters))
        room = {each for each in open_clusters - clusters if _fits(world, policy, each)}
        if not clusters and "gang" not in policy:
            assert not room, f"{name} waits, and would fit on {room}"
        elif world.moves and any(_is_misplaced(world, policy, each, open_clusters) for each in clusters):
            assert not room, f"{name} stays on {clusters}, and could move to {room}"
    assert not [gang for gang, members in placed.items() if gang and any(members) != all(members)], "half a gang"


def _fits(world, policy, cluster):
    there = world.bound_on(cluster)
    has_room = sum(map(_cpu, [policy, *there])) <= world.cpus[cluster]
    return has_room and not (_grouped(policy) and sum(map(_grouped, there)) >= world.limit)


def _is_misplaced(world, policy, cluster, open_clusters):
    return cluster not in open_clusters or (
        _grouped(policy) and sum(map(_grouped, world.bound_on(cluster))) > world.limit
    )


def _is_first_bound(world, event):
    old = world.before(event)
    if event.kind != "ResourceBinding" or not old or not world.live("ResourcePlacement", event.app):
        return False
    return (old["spec"]["state"], event.obj["spec"]["state"]) == ("Scheduled", "Bound")


def _is_newly_marked(world, event):
    old = world.before(event)
    return old is not None and _marked(event.obj) and not _marked(old)


def _preemption(binding):
    return binding["metadata"].get("annotations", {}).get(PREEMPTED)


def _claim(binding):
    return binding["metadata"].get("annotations", {}).get(CLAIMED)


def _cluster(binding):
    return binding["spec"]["targetCluster"]


def _marked(binding):
    return REPLACE in binding["metadata"].get("annotations", {})


def _grouped(policy):
    return "groups" in policy


def _cpu(policy):
    return int(policy["requests"]["cpu"])
