"""What must come to hold once users and faults stop. Each takes the scene, and asserts."""

from fleet.api import kinds, names
from tests.harness import assert_condition, condition
from tests.soak.invariants import PLACED_KINDS
from tests.soak.world import content, eligible, is_terminating, wanted


def evictions_are_answered(scene):
    for each in scene.mine(scene.hub, kinds.EVICTION):
        assert condition(each, "Valid"), f"{each['metadata']['name']} has no answer"


def placements_are_ready_where_their_policies_say(scene):
    for app in scene.live_apps:
        placement = scene.hub.get(*app.placement)
        assert_condition(placement, "Ready")
        clusters = clusters_of(placement)
        assert clusters <= eligible(app.policy, scene.member_labels), f"{app.name} is on {clusters}"
        assert len(clusters) == wanted(app.policy, scene.member_labels), f"{app.name} is on {clusters}"


def the_hub_keeps_nothing_more(scene):
    placed = _placed(scene)
    families = kinds.CLUSTER_SCOPED, kinds.NAMESPACED
    bindings = [each for family in families for each in scene.mine(scene.hub, family.binding)]
    works = scene.mine(scene.hub, kinds.WORK)
    assert not [each["metadata"]["name"] for each in bindings + works if is_terminating(each)], "still terminating"
    _assert_same("bindings", [(_parent(each), each["spec"]["targetCluster"]) for each in bindings], placed)
    in_cluster = [(_parent(each), names.cluster_of_namespace(each["metadata"]["namespace"])) for each in works]
    _assert_same("Works", in_cluster, placed)
    live = {app.placement_name for app in scene.live_apps}
    for kind in (kind for each in families for kind in (each.placement, each.policy_snapshot, each.resource_snapshot)):
        left = {_parent(each) for each in scene.mine(scene.hub, kind)} - live
        assert not left, f"{kind} of {left} are left"


def members_have_exactly_what_is_wanted(scene):
    placed = _placed(scene)
    for member, kube in scene.members.items():
        apps = [app for app in scene.live_apps if (app.placement_name, member) in placed]
        expected = [(*identity, value) for app in apps for identity, value in app.contents.items()]
        present = [each for kind in PLACED_KINDS for each in scene.mine(kube, kind)]
        orphans = [each for each in present if _is_kept_orphan(scene, member, each)]
        kept = {x["metadata"]["name"] for x in present if names.KEPT_FROM in x["metadata"].get("labels", {})}
        # A namespace must stay for what is kept in it, and be listed as kept unless a placement still brings it.
        holding = {each["metadata"].get("namespace") for each in orphans} & kept
        namespaces = {scene.name, *(app.namespace for app in apps)}
        expected += [("Namespace", name, None) for name in namespaces]
        orphans += [x for x in present if x["kind"] == "Namespace" and x["metadata"]["name"] in holding - namespaces]
        found = [(x["kind"], x["metadata"]["name"], content(x)) for x in present if x not in orphans]
        _assert_same(member, found, expected)
        assert len(scene.mine(kube, kinds.APPLIED_WORK)) == len(apps), f"{member} has a surplus AppliedWork"


def _is_kept_orphan(scene, member, obj):
    """A user deleted its Work or AppliedWork, and the hub dropped it meanwhile. It must be listed as kept."""
    metadata = obj["metadata"]
    app = "-".join(metadata["name"].split("-")[:2])
    return (member, app) in scene.orphaned and metadata.get("annotations", {}).get(names.KEPT_REASON) == "HistoryBroken"


def no_rollout_is_under_way(scene):
    """Last, because a placement can still be Ready for the revision before the one that the members just got."""
    for app in scene.live_apps:
        placement = scene.hub.get(*app.placement)
        assert_condition(placement, "Ready")
        name = names.resource_snapshot_name(app.placement_name, placement["status"]["observedResourceIndex"])
        objects = scene.hub.get(app.family.resource_snapshot, name, app.namespace)["spec"]["selectedResources"]
        assert {(o["kind"], o["metadata"]["name"]): content(o) for o in objects if content(o)} == app.contents, name


AT_REST = [
    evictions_are_answered,
    placements_are_ready_where_their_policies_say,
    the_hub_keeps_nothing_more,
    members_have_exactly_what_is_wanted,
    no_rollout_is_under_way,
]


def clusters_of(placement):
    return {each["clusterName"] for each in placement["status"].get("placementStatuses", ()) if "clusterName" in each}


def _placed(scene):
    return [
        (app.placement_name, cluster)
        for app in scene.live_apps
        for cluster in clusters_of(scene.hub.get(*app.placement))
    ]


def _parent(obj):
    metadata = obj["metadata"]
    owner, *_ = metadata.get("ownerReferences") or [metadata]
    return metadata.get("labels", {}).get(names.PARENT_PLACEMENT, owner["name"])


def _assert_same(what, found, expected):
    surplus, missing = set(found) - set(expected), set(expected) - set(found)
    assert not surplus, f"{what}: {surplus} should not be there"
    assert not missing, f"{what}: {missing} are missing"
    assert len(found) == len(expected), f"{what}: there are duplicates among {found}"
