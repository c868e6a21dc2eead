"""A plan tells which removals would wait for a confirmation, and which objects would stay."""

import pytest

from fleet.api import names
from tests.harness import config_map, namespace, pick_all, pick_fixed, pick_n, placement
from tests.harness.builders import manifest, selector
from tests.planning.fleets import member, scheduled
from tests.planning.hubs import APP, held

SIX = [member(name, {"env": "prod", "name": name}) for name in "abcdef"]
EVERYWHERE = placement("web", pick_all({"env": "prod"}))
WITHHOLD = manifest(
    "placement.kubernetes-fleet.io/v1beta1",
    "ClusterResourceOverride",
    "withhold",
    spec={
        "clusterResourceSelectors": [selector("Namespace", "web")],
        "policy": {"overrideRules": [{"clusterSelector": {"clusterSelectorTerms": []}, "overrideType": "Delete"}]},
    },
)


def confirmed(obj, planned):
    tokens = ",".join(each["token"] for each in planned["holds"])
    return obj | {"metadata": obj["metadata"] | {"annotations": {names.CONFIRM_REMOVAL: tokens}}}


@pytest.mark.parametrize("strategy", [{}, {"type": "External"}], ids=["rolling", "staged"])
@pytest.mark.parametrize(
    ("spec", "others", "hold"),
    [
        ({"policy": pick_all({"env": "prdo"})}, [], "Remove RemovalHeld a b c d e f"),
        ({"policy": pick_all({"name": "a"})}, [], "Remove RemovalHeld b c d e f"),
        ({"resourceSelectors": [selector("Namespace", "wbe")]}, [], "Update RemovalHeld a b c d e f"),
        ({}, [WITHHOLD], "Update RemovalHeld a b c d e f"),
    ],
    ids=["affinity", "most clusters", "selector", "override"],
)
def test_a_large_removal_fails_the_plan_until_the_manifest_has_its_token(hub, strategy, spec, others, hold):
    before = EVERYWHERE | {"spec": EVERYWHERE["spec"] | {"strategy": strategy}}
    hub.holds(*APP, before, clusters=SIX, bookkeeping=scheduled(before, "abcdef"))
    edited = before | {"spec": before["spec"] | spec}
    planned = hub.plan([edited, *others])["web"]
    assert held(planned) == [hold]
    for flags in ([], ["--exit-code"], ["-o", "markdown"]):
        result = hub.run([edited, *others], *flags)
        assert (result.returncode, planned["holds"][0]["token"] in result.stdout) == (3, True)
    assert held(hub.plan([confirmed(edited, planned), *others])["web"]) == []


@pytest.mark.parametrize(
    ("before", "on", "after"),
    [
        (pick_n(6), "abcdef", pick_n(1)),
        (pick_fixed(*"abcdef"), "abcdef", pick_fixed("a")),
        (pick_all({"name": "a"}), "a", pick_all({"name": "b"})),
    ],
    ids=["lower number", "fewer names", "replaced"],
)
def test_ordinary_removals_pass(hub, before, on, after):
    old = placement("web", before)
    hub.holds(*APP, old, clusters=SIX, bookkeeping=scheduled(old, on))
    planned = hub.plan([placement("web", after)])["web"]
    assert (bool(planned["removed"]), held(planned)) == (True, [])


@pytest.mark.parametrize(("pruned", "holds"), [(1, []), (10, []), (11, ["Remove RemovalHeld a"])])
def test_pruning_most_placements_is_held(hub, pruned, holds):
    apps = [placement(f"app-{number}", pick_fixed("a")) for number in range(15)]
    spaces = [namespace(f"app-{number}") for number in range(15)]
    hub.holds(*spaces, *apps, bookkeeping=[obj for each in apps for obj in scheduled(each, "a")])
    planned = hub.plan(apps[pruned:], previous=apps)
    assert [held(each) for each in planned.values()] == [holds] * pruned


def test_pruning_a_namespace_holds_the_placements_in_it(hub):
    inner = placement("inner", pick_fixed("a"), namespace="web", selectors=[selector("ConfigMap")])
    hub.holds(*APP, inner, bookkeeping=scheduled(inner, "a"))
    assert held(hub.plan([], previous=[namespace("web")])["inner"]) == ["Remove RemovalHeld a"]


def test_a_plan_says_what_would_stay(hub):
    kept = config_map("ledger", "web")
    kept["metadata"]["annotations"] = {names.KEEP: "true"}
    web = placement("web", pick_fixed("a"))
    hub.holds(*APP, kept, web, bookkeeping=scheduled(web, "a"))
    lines = [each.strip() for each in hub.run([], previous=[web]).stdout.splitlines()]
    assert {
        "- ConfigMap web/settings",
        "= ConfigMap web/ledger: stays because of its annotation fleetctl.dev/keep",
        "- Namespace web: stays if it holds data, or a workload that Fleet did not place",
    } <= set(lines)


@pytest.mark.parametrize(("keep", "stays"), [("true", True), ("false", False)])
def test_an_export_keeps_what_a_secret_says_about_staying(hub, keep, stays):
    secret = manifest("v1", "Secret", "key", "web", data={"password": "eA=="})
    secret["metadata"]["annotations"] = {names.KEEP: keep}
    web = placement("web", pick_fixed("a"))
    hub.holds(*APP, secret, web, bookkeeping=scheduled(web, "a"))
    (change,) = hub.plan([], previous=[secret])["web"]["changes"][0]["objects"]
    assert ("stays" in change) == stays
