"""A plan shows no deletion of an object that another placement keeps on that cluster."""

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness import config_map, namespace, pick_fixed, placement
from tests.harness.builders import manifest, selector
from tests.planning.fleets import scheduled
from tests.planning.hubs import APP

WEB = placement("web", pick_fixed("a", "b"))
SETTINGS = [selector("ConfigMap", "settings")]


def twin(*clusters, **spec):
    return placement("twin", pick_fixed(*clusters), **{"selectors": [selector("Namespace", "web")]} | spec)


def fates(planned, kind="ConfigMap"):
    """By cluster, why the object of that kind stays, or None."""
    return {
        cluster: each.get("stays", {}).get("why")
        for group in planned["changes"]
        for cluster in group["clusters"]
        for each in group["objects"]
        if (each["kind"], each["action"]) == (kind, "delete")
    }


def beside(hub, other, *objects):
    hub.holds(*APP, *objects, WEB, other, bookkeeping=[*scheduled(WEB, "ab"), *scheduled(other, "a")])


def test_an_object_stays_on_the_clusters_where_another_placement_has_it(hub):
    beside(hub, twin("a"))
    assert fates(hub.plan([], previous=[WEB])["web"]) == {"a": "because twin still places it", "b": None}
    assert fates(hub.plan([placement("web", pick_fixed("b"))])["web"]) == {"a": "because twin still places it"}
    assert "= Namespace web: stays because twin still places it" in hub.run([], previous=[WEB]).stdout


def test_it_goes_when_both_let_it_go(hub):
    beside(hub, twin("a"))
    assert fates(hub.plan([], previous=[WEB, twin("a")])["web"]) == {"a": None, "b": None}
    assert fates(hub.plan([], previous=[APP[1]])["web"]) == {"a": None, "b": None}
    assert fates(hub.plan([twin("c")], previous=[WEB])["web"]) == {"a": None, "b": None}


def test_a_placement_that_only_compares_keeps_nothing(hub):
    beside(hub, twin("a", strategy={"applyStrategy": {"type": "ReportDiff"}}))
    assert fates(hub.plan([], previous=[WEB])["web"]) == {"a": None, "b": None}


def test_a_placement_that_is_denied_the_object_by_an_override_does_not_keep_it(hub):
    rule = {"clusterSelector": {"clusterSelectorTerms": []}, "overrideType": "Delete"}
    spec = {"placement": {"name": "twin"}, "resourceSelectors": SETTINGS, "policy": {"overrideRules": [rule]}}
    beside(hub, twin("a"), kinds.NAMESPACED.override.new(Key("web", "without"), spec=spec))
    assert fates(hub.plan([], previous=[WEB])["web"]) == {"a": None, "b": None}


def test_a_placement_that_has_yet_to_arrive_may_come_too_late(hub):
    beside(hub, twin("a"))
    planned = hub.plan([twin("a", "b")], previous=[WEB])["web"]
    assert fates(planned) == {"a": "because twin still places it", "b": "if twin has placed it by then"}


@pytest.mark.parametrize(
    ("kind", "wrapped", "why"),
    [
        ("Namespace", config_map("other", "web"), "objects in it"),
        ("CustomResourceDefinition", manifest("example.com/v1", "Widget", "one"), "objects of its kind"),
    ],
)
def test_what_holds_another_placements_objects_stays(hub, kind, wrapped, why):
    def bundled(name, *manifests):
        selectors = [selector("Bundle", name, kinds.BUNDLE.group, "v1alpha1")]
        bundle = kinds.BUNDLE.new(Key("", name), spec={"manifests": list(manifests)})
        return bundle, placement(name, pick_fixed("a"), selectors=selectors)

    spec = {"group": "example.com", "names": {"kind": "Widget", "plural": "widgets"}, "scope": "Cluster"}
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=spec)
    base, user = bundled("base", namespace("web"), crd), bundled("user", wrapped)
    hub.holds(*base, *user, bookkeeping=[*scheduled(base[1], "a"), *scheduled(user[1], "a")])
    assert fates(hub.plan([], previous=[base[1]])["base"], kind) == {"a": f"because user still places {why}"}
