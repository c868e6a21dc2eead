"""Snapshots, bindings and Works that someone has edited, copied or deleted."""

import pytest

from fleet.api import kinds, names
from tests.harness import eventually, pick_fixed, pick_n
from tests.soak.scene import Scene

POLICY, RESOURCES, BINDING = (
    kinds.NAMESPACED.policy_snapshot,
    kinds.NAMESPACED.resource_snapshot,
    kinds.NAMESPACED.binding,
)


def edit(path, value):
    return lambda hub, obj: hub.patch(obj, [{"op": "replace", "path": path, "value": value}])


def label(key, value):
    return lambda hub, obj: hub.patch(obj, {"metadata": {"labels": {key: value}}})


def copy(hub, obj):
    metadata = {k: v for k, v in obj["metadata"].items() if k in ("namespace", "labels", "annotations")}
    hub.create(obj | {"metadata": metadata | {"name": "copy-of-" + obj["metadata"]["name"]}})


def delete(hub, obj):
    hub.delete(obj)


HARMLESS = {
    "policy snapshot edited": (POLICY, edit("/spec/policy/clusterNames", ["member-2"])),
    "policy snapshot no longer latest": (POLICY, label(names.IS_LATEST, "false")),
    "policy snapshot without its index": (POLICY, label(names.POLICY_INDEX, None)),
    "policy snapshot without its parent": (POLICY, label(names.PARENT_PLACEMENT, None)),
    "policy snapshot copied": (POLICY, copy),
    "policy snapshot deleted": (POLICY, delete),
    "resource snapshot emptied": (RESOURCES, edit("/spec/selectedResources", [])),
    "resource snapshot no longer latest": (RESOURCES, label(names.IS_LATEST, "false")),
    "resource snapshot without its index": (RESOURCES, label(names.RESOURCE_INDEX, None)),
    "resource snapshot copied": (RESOURCES, copy),
    "resource snapshot deleted": (RESOURCES, delete),
    "binding given an unknown snapshot": (BINDING, edit("/spec/resourceSnapshotName", "unknown")),
    "binding copied": (BINDING, copy),
    "Work edited": (kinds.WORK, edit("/spec/workload/manifests/0/data/key", "by hand")),
    "Work without its binding": (kinds.WORK, label(names.PARENT_BINDING, "unknown")),
    "Work copied": (kinds.WORK, copy),
}
"""The member's object must live through these."""
DISRUPTIVE = {
    "binding unscheduled": (BINDING, edit("/spec/state", "Unscheduled")),
    "binding pointed at another cluster": (BINDING, edit("/spec/targetCluster", "member-2")),
    "binding deleted": (BINDING, delete),
    "binding deleted by force": (BINDING, lambda hub, obj: hub.force_delete(obj)),
    "Work deleted": (kinds.WORK, delete),
    "Work deleted by force": (kinds.WORK, lambda hub, obj: hub.force_delete(obj)),
}


@pytest.mark.parametrize("cases", [HARMLESS, DISRUPTIVE], ids=["harmless", "disruptive"])
@pytest.mark.long
def test_what_is_spoilt_by_hand_is_repaired(fleet, cases):
    with Scene(fleet.sandbox, fleet.hub, fleet.members, checked=False) as scene:
        apps = {case: scene.launch(pick_fixed("member-1")) for case in cases}
        print(*(f"{app.name}: {case}" for case, app in apps.items()), sep="\n")
        scene.settle()
        before = {key: uid for key, (uid, *_) in scene.member_objects().items()}
        for case, (kind, spoil) in cases.items():
            (obj,) = fleet.children(kind, apps[case].name)
            spoil(fleet.hub, obj)
            scene.edit(apps[case])

        def none_is_stuck():
            placed = {name: data for (on, _, name), (_, data, _) in scene.member_objects().items() if on == "member-1"}
            wanted = {case: (f"{app.name}-config", *app.contents.values()) for case, app in apps.items()}
            assert [case for case, (name, value) in wanted.items() if placed.get(name) != {"key": value}] == []

        eventually(none_is_stuck)
        scene.settle()
        eventually(lambda: "copy-of" not in str(fleet.hub.list(BINDING) + fleet.hub.list(kinds.WORK)))
        if cases is HARMLESS:
            assert {key: uid for key, (uid, *_) in scene.member_objects().items()} == before


def test_a_spoilt_snapshot_that_no_binding_names_does_not_block_its_successor(hub_only):
    hub_only.app()
    hub_only.place(pick_n(0))
    hub_only.wait_ready()
    for kind in (kinds.CLUSTER_SCOPED.policy_snapshot, kinds.CLUSTER_SCOPED.resource_snapshot):
        label(names.PARENT_PLACEMENT, None)(hub_only.hub, *hub_only.children(kind))
        eventually(lambda kind=kind: hub_only.children(kind))


def test_a_work_that_has_lost_its_binding_is_reported_and_kept(hub_only):
    cluster, hub = hub_only.simulate("a", answer_works=True), hub_only.hub
    hub_only.app()
    hub_only.place(pick_fixed(cluster.name))
    hub_only.wait_ready()
    label(names.PARENT_PLACEMENT, None)(hub, binding := hub_only.bindings()[cluster.name])
    eventually(lambda: hub.list(kinds.EVENT, cluster.namespace, fields="reason=BindingMissing"))
    assert ["deletionTimestamp" in work["metadata"] for work in cluster.works()] == [False]
    label(names.PARENT_PLACEMENT, hub_only.name)(hub, binding)
    hub_only.wait_ready()
