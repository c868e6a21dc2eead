import pytest

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.insight.readiness import readiness
from fleet.insight.selected import Selected
from fleet.model.selection.inventory import Entry
from fleet.model.selection.published import ANNOTATION, read_rules, write_rules
from fleet.model.selection.rules import PropagationRules
from fleet.model.selection.select import Selection
from fleet.runtime.errors import Forbidden
from tests.harness.builders import config_map, namespace, selector
from tests.insight.builders import NOW, WEB, binding, member, placed, settings, state_with, stored


def hub_holds(*config_maps, forbidden=()):
    entries = [Entry.read(kinds.NAMESPACE, namespace("web"))[0]]
    entries += [Entry.read(kinds.CONFIG_MAP, each)[0] for each in config_maps]
    return Selected(Selection(entries), {each: Forbidden(403, f"{each} is forbidden") for each in forbidden})


def judge(selected, *more, revision=1, **placement):
    fleet = state_with(member("a"), placed(on="a", **placement), binding("a", revision=revision), *more)
    return readiness(fleet, WEB, selected, NOW)


def test_ready_when_the_revision_is_what_the_hub_holds():
    assert judge(hub_holds(settings()))["ready"]


CHANGES = {
    "an edit": ([settings("2")], "ConfigMap web/settings"),
    "a new object": ([settings(), config_map("more", "web")], "ConfigMap web/more"),
    "a deletion": ([], "ConfigMap web/settings"),
}


@pytest.mark.parametrize("strategy", [{}, {"type": "External"}], ids=["rolling", "staged"])
@pytest.mark.parametrize(("objects", "named"), CHANGES.values(), ids=CHANGES.keys())
def test_a_change_that_the_hub_has_yet_to_notice_is_not_ready(objects, named, strategy):
    report = judge(hub_holds(*objects), strategy=strategy)
    assert (report["ready"], report["reason"]) == (False, "ChangesPending")
    assert named in report["message"]


def test_ready_from_before_a_new_override_does_not_pass():
    spec = {"clusterResourceSelectors": [selector("Namespace", "web")], "policy": {"overrideRules": []}}
    override = stored(kinds.CLUSTER_SCOPED.override.new(Key("", "new"), spec=spec))
    report = judge(hub_holds(settings()), override)
    assert (report["ready"], report["reason"]) == (False, "SnapshotPending")
    assert "the override new" in report["message"]


@pytest.mark.parametrize("doubt", [{"generation": 2}, {"revision": 0}, {"ready": False}], ids=str)
def test_the_hub_and_the_bindings_must_both_agree(doubt):
    assert not judge(hub_holds(settings()), **doubt)["ready"]


def test_nothing_passes_uncompared():
    assert not judge(None)["ready"]


def test_a_placed_kind_that_cannot_be_listed_is_an_error_and_another_a_warning():
    with pytest.raises(FleetError, match="configmaps is forbidden"):
        judge(hub_holds(forbidden=[kinds.CONFIG_MAP]))
    report = judge(hub_holds(settings(), forbidden=[kinds.SECRET]))
    assert (report["ready"], report["unchecked"]) == (True, ["secrets"])


@pytest.mark.parametrize("flags", [("a;b", "v1/Secret;apps/v1/A,B;batch", ""), ("", "", "apps/v1")])
def test_the_hubs_propagation_flags_reach_a_client_unchanged(flags):
    rules = PropagationRules.from_flags(*flags)
    assert read_rules({ANNOTATION: write_rules(rules)}) == rules


def test_spoilt_propagation_flags_are_not_taken_for_the_defaults():
    with pytest.raises(FleetError, match="spoilt"):
        read_rules({ANNOTATION: "[]"})


def test_a_spoilt_count_of_clusters_is_unknown_and_not_zero():
    placement, policy, revision = placed({"placementType": "PickN", "numberOfClusters": 2}, on="ab")
    policy["metadata"]["annotations"][names.NUMBER_OF_CLUSTERS] = "two"
    fleet = state_with(member("a"), member("b"), placement, policy, revision, binding("a"), binding("b"))
    assert fleet.latest_policy(WEB) is None
    assert readiness(fleet, WEB, hub_holds(settings()), NOW)["reason"] == "SchedulePending"
