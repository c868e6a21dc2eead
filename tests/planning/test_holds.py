"""What is still held when the fleet has come to rest."""

import json

import pytest

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.strategy import ApplyStrategy
from fleet.delivery.intents import Action, Cause, Hold
from fleet.delivery.rules import RULES
from fleet.model.views.binding import Release, release_digest
from fleet.planning import delivering
from fleet.planning.stragglers import outline_of
from fleet.planning.trimming import health_in
from tests.harness import config_map, namespace, pick_all, pick_fixed, pick_n, placement
from tests.harness.builders import manifest
from tests.planning.fleets import member, scheduled
from tests.planning.hubs import APP, CLUSTERS, held

EDIT = config_map("settings", "web", {"key": "other"})
A_IS_SILENT = [member("a", {"env": "prod"}, age=200), *CLUSTERS[1:]]


def web(policy=None, **limits):
    return placement("web", policy or pick_n(2), strategy={"rollingUpdate": limits})


def reporting(bookkeeping, cluster, availability=None, failed=(), **conditions):
    """Conditions are given as `status reason`."""
    objects = list(bookkeeping)
    status = next(each for each in objects if each["spec"].get("targetCluster") == cluster)["status"]
    for each in status["conditions"]:
        each |= dict(zip(("status", "reason"), conditions.get(each["type"], "").split(), strict=False))
    if availability:
        digest = release_digest(Release("web-0-snapshot"), ApplyStrategy())
        status["history"] = {"release": digest, "availability": availability}
    status["failedPlacements"] = [{"condition": {"type": each}} for each in failed]
    return objects


@pytest.mark.parametrize(
    ("before", "clusters", "edits", "holds"),
    [
        (web(maxUnavailable=1), CLUSTERS, [EDIT], []),
        (web(maxUnavailable=0), CLUSTERS, [EDIT], ["Update MaxUnavailable a b"]),
        (web(maxUnavailable=2), A_IS_SILENT, [EDIT], ["Update ClusterUnreachable a"]),
        (web(maxUnavailable=1), A_IS_SILENT, [EDIT], ["Update ClusterUnreachable a", "Update MaxUnavailable b"]),
        (web(), CLUSTERS, [web(pick_n(2, {"env": "none"}), maxUnavailable=0)], ["Remove RemovalHeld a b"]),
        (web(), CLUSTERS, [web(pick_n(2, {"env": "test"}), maxUnavailable=0)], ["Remove MaxUnavailable b"]),
        (web(pick_fixed("a", "b")), CLUSTERS, [web(pick_fixed("b", "c"), maxUnavailable=0)], []),
        (
            web(pick_fixed("a", "b")),
            CLUSTERS,
            [web(pick_fixed("b", "c"), maxUnavailable=0, maxSurge=0)],
            ["Bind MaxSurge c", "Remove MaxUnavailable a"],
        ),
        (web(), A_IS_SILENT, [placement("web", pick_n(2), strategy={"type": "External"}), EDIT], []),
    ],
)
def test_holds(hub, before, clusters, edits, holds):
    hub.holds(*APP, before, clusters=clusters, bookkeeping=scheduled(before, "ab"))
    assert held(hub.plan(edits)["web"]) == holds


REFUSED = {"Applied": "False NotAllWorkHaveBeenApplied", "Available": "False X", "availability": "EarlierStillServes"}


@pytest.mark.parametrize(
    ("report", "holds"),
    [
        pytest.param({}, [], id="serving"),
        pytest.param({"Available": "False Broken", "availability": "Lost"}, ["Remove MaxUnavailable b"], id="degraded"),
        pytest.param(REFUSED | {"failed": ["Applied"]}, [], id="refused"),
        pytest.param(REFUSED | {"failed": ["Available"]}, ["Remove MaxUnavailable b"], id="refused and broken"),
        pytest.param({"Applied": "False ApplyInProgress", "Available": "False X"}, [], id="yet to report"),
        pytest.param({"Available": "True WorkNotTrackable"}, [], id="trusted in time"),
    ],
)
def test_a_plan_starts_from_the_health_of_the_copy_that_stays(hub, report, holds):
    before = web(pick_fixed("a", "b"), unavailablePeriodSeconds=3600)
    hub.holds(*APP, before, bookkeeping=reporting(scheduled(before, "ab"), "a", **report))
    planned = hub.plan([web(pick_fixed("a"), maxUnavailable=0, unavailablePeriodSeconds=3600)])["web"]
    assert (planned["removed"], held(planned)) == (["b"], holds)


@pytest.mark.parametrize(("spare", "added"), [(0, []), (1, ["a"])])
def test_room_that_a_held_removal_keeps_goes_to_nobody_else(hub, spare, added):
    before = web(pick_n(1, requests={"cpu": 8}))
    hub.holds(*APP, before, bookkeeping=scheduled(before, "a"))
    after = web(pick_n(1, {"env": "none"}, requests={"cpu": 8}), maxUnavailable=spare)
    after["metadata"]["annotations"] = {names.BRAKE: "off"}
    assert hub.plan([after, namespace("db"), placement("db", pick_n(1, requests={"cpu": 8}))])["db"]["added"] == added


def test_a_hold_that_is_there_already_is_shown_when_asked_about_and_when_it_ends(hub):
    stuck = web(maxUnavailable=0)
    hub.holds(*APP, stuck, bookkeeping=reporting(scheduled(stuck, "ab"), "a", RolloutStarted="False Held"))
    assert hub.plan([namespace("db")]) == {}
    assert held(hub.plan([stuck])["web"]) == ["Update MaxUnavailable a"]
    assert hub.run([stuck], "--exit-code").returncode == 0
    assert hub.plan([web(maxUnavailable=1)])["web"]["notes"] == ["No longer held on a: Update (MaxUnavailable)."]


@pytest.mark.parametrize("output", ["", "markdown"])
def test_a_hold_is_put_into_words(hub, output):
    shown = hub.run([web(maxUnavailable=0), EDIT], "-o", output).stdout.replace("\\", "")
    assert "Its update is held on a, b (MaxUnavailable): maxUnavailable is 0, and no cluster can be spared" in shown
    assert "; 1 hold." in shown


def test_one_update_at_a_time_takes_no_decision_for_each_cluster(hub, monkeypatch):
    slow, clusters, decisions = web(pick_all(), maxUnavailable=1), [f"c{n}" for n in range(50)], []
    hub.holds(*APP, slow, clusters=list(map(member, clusters)), bookkeeping=scheduled(slow, clusters))
    decide = delivering.plan_delivery
    monkeypatch.setattr(delivering, "plan_delivery", lambda *arguments: decisions.append(1) or decide(*arguments))
    assert (held(hub.plan([EDIT])["web"]), len(decisions)) == ([], 2)


def test_a_new_rule_sees_revisions_and_annotations(hub, monkeypatch):
    """The copy on `a` was left behind on a revision that has a Secret."""
    fleets, read = [], delivering.read_placement
    monkeypatch.setattr(delivering, "read_placement", lambda *x, **y: fleets.append(x[0]) or read(*x, **y))

    def rule(intent, state, granted):
        if intent.action is not Action.UPDATE or "confirmed" in state.placement.meta.annotations:
            return None
        old, new = (fleets[-1].revision(state.key, each.snapshot) for each in (intent.copy.release, intent.release))
        lost = sorted(each.name for each in old.placed - new.placed)
        return Hold("Loses-" + "-".join(lost), "") if lost else None

    monkeypatch.setitem(RULES, Cause.ROLLOUT, (rule,))
    labels = {names.PARENT_PLACEMENT: "web", names.RESOURCE_INDEX: "0"}
    secret = manifest("v1", "Secret", "login", "web", data={"password": "hidden"})
    box = kinds.NAMESPACED.envelope.new(Key("web", "box"), data={"x": secret})
    snapshot = kinds.CLUSTER_SCOPED.resource_snapshot.new(
        Key("", "web-0-snapshot"), metadata={"labels": labels}, spec={"selectedResources": [*APP, box]}
    )
    bookkeeping = reporting(scheduled(web(), "ab"), "a", RolloutStarted="False Held")
    hub.holds(*APP, web(), bookkeeping=bookkeeping, outlines=[outline_of(snapshot)])
    assert "hidden" not in hub.export.read_text()
    planned = hub.plan(APP[:1], previous=APP)["web"]
    assert held(planned) == ["Update Loses-login-settings a", "Update Loses-settings b"]
    confirmed = web()
    confirmed["metadata"]["annotations"] = {"confirmed": "yes"}
    assert held(hub.plan([APP[0], confirmed], previous=APP)["web"]) == []


def test_of_a_status_only_the_health_is_kept():
    failure = {"name": "hidden", "condition": {"type": "Applied", "message": "hidden"}}
    history = {"release": "1", "availability": "Lost"}
    status = {"conditions": [failure["condition"]], "failedPlacements": [failure], "driftedPlacements": ["hidden"]}
    kept = health_in(status | {"history": history})
    assert (kept["history"], kept["failedPlacements"]) == (history, [{"condition": {"type": "Applied"}}])
    assert "hidden" not in json.dumps(kept)
