"""Overrides, from the object on the hub to the object on each member."""

from pathlib import Path

import pytest
import yaml

from tests.harness import (
    assert_condition,
    config_map,
    deployment,
    eventually,
    namespace,
    pick_all,
    pick_fixed,
    pick_n,
    states,
)
from tests.harness.builders import manifest
from tests.harness.objects import API, entries, event_messages, names_of, override, rolling, rule

CRP = "ClusterResourcePlacement"
REGION = "${MEMBER-CLUSTER-LABEL-KEY-topology.kubernetes.io/region}"


def values(fleet):
    found = {name: member.find("ConfigMap", "settings", fleet.name) for name, member in fleet.members.items()}
    return [each and each["data"]["key"] for each in found.values()]


def set_key(value, labels=None):
    return rule(("replace", "/data/key", value), labels=labels)


def settings(fleet):
    return config_map("settings", fleet.name)


def placed_value(cluster):
    return cluster.works()[0]["spec"]["workload"]["manifests"][1]["data"]["key"]


def test_overrides_apply_in_order_per_cluster_and_their_deletion_undoes_them(fleet):
    name, hub = fleet.app(), fleet.hub
    fleet.place()
    fleet.wait_ready()

    label = rule(("add", "/metadata/annotations", {"on": "${MEMBER-CLUSTER-NAME}"}))
    everything = hub.create(override(name, namespace(name), label))
    rules = (
        set_key(REGION),
        set_key("staged", {"env": "staging"}),
        rule(labels={"topology.kubernetes.io/region": "west"}),
    )
    one = hub.create(override("one", settings(fleet), *rules))
    eventually(lambda: values(fleet) == ["staged", "east", None])
    placement = fleet.wait_ready()
    assert fleet.members["member-2"].refresh(settings(fleet))["metadata"]["annotations"]["on"] == "member-2"
    assert states(placement)[f"{CRP}Overridden"] == "True/OverriddenSucceeded"
    assert entries(placement)["member-1"]["applicableClusterResourceOverrides"] == [f"{name}-0"]
    assert entries(placement)["member-1"]["applicableResourceOverrides"] == [{"name": "one-0", "namespace": name}]
    assert placement["status"]["observedResourceIndex"] == "0"

    hub.delete(one)
    hub.delete(everything)
    eventually(lambda: values(fleet) == ["value"] * 3)
    fleet.wait_for(f"{CRP}Overridden", reason="NoOverrideSpecified")
    eventually(lambda: not hub.list("ResourceOverrideSnapshot", name) and not hub.list("ResourceOverride", name))


@pytest.mark.long
def test_an_edited_override_is_never_rolled_out_as_no_override(hub_only):
    fleet = hub_only
    cluster = fleet.simulate("a", answer_works=True)
    fleet.app()
    fleet.hub.create(override("o", settings(fleet), set_key("0")))
    fleet.place(pick_fixed(cluster.name))
    fleet.wait_ready()
    with fleet.hub.watch("Work", cluster.namespace) as events:
        for round_ in range(1, 13):
            fleet.hub.apply(override("o", settings(fleet), set_key(str(round_))))
            eventually(lambda round_=round_: placed_value(cluster) == str(round_))
    assert "value" not in {work["spec"]["workload"]["manifests"][1]["data"]["key"] for _, work in events}
    kept = sorted(f"o-{index}" for index in range(3, 13))
    eventually(lambda: names_of(fleet.hub.list("ResourceOverrideSnapshot", fleet.name)) == kept)

    fleet.hub.delete(("ResourceOverrideSnapshot", "o-12", fleet.name))
    eventually(lambda: fleet.hub.find("ResourceOverrideSnapshot", "o-12", fleet.name))


def test_a_held_cluster_keeps_its_override_through_history_deletion_and_a_namesake(hub_only):
    fleet, hub = hub_only, hub_only.hub
    cluster = fleet.simulate("a", answer_works=True)
    fleet.app()
    first = hub.create(override("o", settings(fleet), set_key("first")))
    placement = fleet.place(pick_fixed(cluster.name), strategy=rolling(0))
    fleet.wait_ready()
    for round_ in range(1, 12):
        hub.apply(override("o", settings(fleet), set_key(str(round_))))
        eventually(lambda round_=round_: hub.find("ResourceOverrideSnapshot", f"o-{round_}", fleet.name))
    eventually(lambda: not hub.find("ResourceOverrideSnapshot", "o-1", fleet.name))
    assert hub.find("ResourceOverrideSnapshot", "o-0", fleet.name)

    hub.delete(first)
    eventually(lambda: hub.create(override("o", settings(fleet), set_key("namesake"))))
    eventually(lambda: hub.find("ResourceOverrideSnapshot", "o-0", fleet.name))
    fleet.wait_for("Ready", "False", "RolloutNotStartedYet")
    assert_condition(fleet.bindings()[cluster.name], "Available")
    assert placed_value(cluster) == "first"

    hub.patch(placement, {"spec": {"strategy": rolling(1)}})
    eventually(lambda: placed_value(cluster) == "namesake")


def test_relabelling_renders_again_within_the_budget(hub_only):
    fleet = hub_only
    clusters = [fleet.simulate(suffix, {"tier": "old"}) for suffix in "ab"]
    fleet.app()
    fleet.hub.create(override("o", settings(fleet), set_key("${MEMBER-CLUSTER-LABEL-KEY-tier}")))
    fleet.place(pick_all(fleet.simulated_labels), strategy=rolling(1))
    for cluster in clusters:
        cluster.answer(eventually(cluster.works)[0])
    fleet.wait_ready()

    for cluster in clusters:
        cluster.label({"tier": "new"})
    (first,) = eventually(lambda: [each for each in clusters if placed_value(each) == "new"])
    (second,) = (each for each in clusters if each is not first)
    eventually(lambda: assert_condition(fleet.bindings()[second.name], "RolloutStarted", "False"))
    assert placed_value(second) == "old"
    first.answer(first.works()[0])
    eventually(lambda: placed_value(second) == "new")


def test_a_missing_label_fails_one_cluster_which_keeps_its_copy_while_the_others_go_on(hub_only):
    fleet = hub_only
    bare = fleet.simulate("a", answer_works=True)
    others = [fleet.simulate(suffix, {"zone": suffix}, answer_works=True) for suffix in "bc"]
    fleet.app()
    fleet.place(pick_all(fleet.simulated_labels), strategy=rolling(1))
    fleet.wait_ready()

    fleet.hub.create(override("zoned", settings(fleet), set_key("${MEMBER-CLUSTER-LABEL-KEY-zone}")))
    where = f"ConfigMap {fleet.name}/settings for {bare.name}"
    cause = f"override {fleet.name}/zoned (snapshot zoned-0) fails on {where}: a variable needs the label zone"
    fleet.wait_for("Ready", "False", "OverriddenFailed", cause)
    eventually(lambda: [placed_value(each) for each in (bare, *others)] == ["value", "b", "c"])

    bare.label({"zone": "a"})
    fleet.wait_ready()
    assert placed_value(bare) == "a"


def test_a_patch_that_does_not_apply_changes_no_part_on_the_member(fleet):
    name, filler = fleet.name, {"key": "x" * 500_000}
    web = deployment("web", name, replicas=0)
    fleet.app(config_map("a", name, filler), config_map("b", name, filler), web)
    fleet.place(pick_fixed("member-1"))
    fleet.wait_ready()
    before = [work["metadata"]["generation"] for work in fleet.children("Work")]

    fleet.hub.create(override("bad", web, rule(("replace", "/spec/nothing", 1))))
    fleet.wait_for("Ready", "False", "OverriddenFailed", "cannot replace /spec/nothing")
    fleet.hub.patch(("ConfigMap", "a", name), {"data": {"key": "y" * 500_000}})
    eventually(lambda: fleet.bindings()["member-1"]["spec"]["resourceSnapshotName"] == f"{name}-1-snapshot")
    eventually(lambda: assert_condition(fleet.bindings()["member-1"], "Overridden", "False"))
    assert [work["metadata"]["generation"] for work in fleet.children("Work")] == before == [1, 1]


def test_an_override_that_matches_nothing_or_overlaps_another_says_so(hub_only):
    fleet = hub_only
    fleet.app()
    lonely = fleet.hub.create(override("one", config_map("typo", fleet.name), set_key("x")))
    later = fleet.hub.create(override("two", config_map("typo", fleet.name), set_key("y")))
    assert "ConfigMap" in eventually(lambda: event_messages(fleet.hub, lonely, "OverrideMatchesNothing"))[0]
    assert "both two and one" in eventually(lambda: event_messages(fleet.hub, later, "OverridesOverlap"))[0]


def test_an_override_whose_snapshot_cannot_be_stored_is_named(hub_only):
    fleet, name = hub_only, hub_only.app()
    fleet.place(pick_n(0))
    fleet.wait_ready()
    wanted = override("o", settings(fleet), set_key("x"))
    squatter = manifest(
        API, "ResourceOverrideSnapshot", "o-0", name, spec={"overrideHash": "", "overrideSpec": wanted["spec"]}
    )
    fleet.hub.create(squatter)
    stuck = fleet.hub.create(wanted)
    fleet.wait_for("Ready", "False", "SnapshotPending", f"the override {name}/o")
    eventually(lambda: event_messages(fleet.hub, stuck, "SnapshotFailed"))
    fleet.hub.delete(squatter)
    fleet.wait_ready()


def test_the_manuals_example(fleet):
    for each in yaml.safe_load_all((Path(__file__).parents[2] / "docs/examples/overrides.yaml").read_text()):
        fleet.hub.create(each)
    fleet.wait_ready("storefront")
    assert fleet.members["member-2"].get("ConfigMap", "settings", "storefront")["data"] == {"cluster": "member-2"}
    assert fleet.holders("ConfigMap", "debug", "storefront") == {"member-1"}
    assert fleet.holders("ResourceQuota", "pods", "storefront") == set(fleet.members)
