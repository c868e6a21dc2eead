"""Plans against an export, through the command."""

import base64
import json
import random
from functools import reduce
from operator import getitem

import pytest

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.manifests.documents import walk
from tests.harness import config_map, deployment, namespace, pick_all, pick_fixed, pick_n, placement
from tests.harness.builders import manifest, selector
from tests.harness.cli import assert_explained
from tests.harness.in_process import invoke
from tests.planning.fleets import member
from tests.planning.hubs import APP, CLUSTERS, ON_TWO


def override(path, value, target=None, op="add"):
    rule = {
        "clusterSelector": {"clusterSelectorTerms": []},
        "jsonPatchOverrides": [{"op": op, "path": path, "value": value}],
    }
    spec = {"resourceSelectors": [target or selector("ConfigMap", "settings")], "policy": {"overrideRules": [rule]}}
    return kinds.NAMESPACED.override.new(Key("web", "site"), spec=spec)


def fields(planned):
    return {tuple(group["clusters"]): group["objects"][0]["fields"] for group in planned["changes"]}


def test_a_plan_says_how_members_treat_a_change_and_what_is_left_out(hub):
    target = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "app"}, "maxReplicas": 9}
    autoscaler = manifest("autoscaling/v2", "HorizontalPodAutoscaler", "app", "web", spec=target)
    hub.holds(*APP, placement("web"), deployment("app", "web"))
    envelope = kinds.NAMESPACED.envelope.new(Key("web", "box"), data={"autoscaler": autoscaler})
    token = manifest("v1", "Secret", "token", "web", type="kubernetes.io/service-account-token")
    printed = hub.run(
        [deployment("app", "web", replicas=3, annotations={"fleetctl.dev/wave": "2"}), envelope, token]
    ).stdout
    assert "~ Deployment web/app: in wave 2; /spec/replicas stays as the member has it" in printed
    assert "Secret web/token is left out: it holds a token" in printed


def test_a_plan_reaches_into_a_bundle_and_an_export_hides_its_secrets(hub):
    def bundle(password):
        secret = manifest("v1", "Secret", "key", "kube-system", stringData={"password": password})
        return kinds.BUNDLE.new(Key("", "b"), spec={"manifests": [secret]})

    hub.holds(
        bundle("first-value"), placement("b", selectors=[selector("Bundle", "b", kinds.BUNDLE.group, "v1alpha1")])
    )
    assert hub.plan([bundle("first-value")]) == {}
    printed = hub.run([bundle("second-value")]).stdout
    assert ("~ Secret kube-system/key" in printed, "-value" in printed) == (True, False)
    assert "first-value" not in hub.export.read_text()


def test_exit_codes_tell_no_change_from_a_change_from_an_error(hub):
    inputs = ([*APP, ON_TWO], [placement("web", pick_n(3))], [placement("web", pick_all())])
    assert [hub.run(each, "--exit-code").returncode for each in inputs] == [0, 1, 2]
    assert [hub.run(each).returncode for each in inputs] == [0, 0, 1]
    assert_explained(hub.run(inputs[2]), "new.yaml:", "placement type is immutable")


def test_a_deleted_placement_waits_for_no_staged_run(hub):
    staged = placement("web", pick_all(), strategy={"type": "External"})
    hub.holds(*APP, staged)
    assert hub.plan([], previous=[staged])["web"]["notes"] == []


def test_a_mistyped_namespace_gets_a_suggestion(hub):
    assert_explained(hub.run([config_map("a", "webb")]), "the namespace webb", "did you mean web?")


def test_what_would_not_fit_is_said(hub):
    planned = hub.plan([namespace("db"), placement("db", pick_n(3, requests={"cpu": 4}))])
    assert (list(planned), planned["db"]["action"], planned["db"]["added"]) == (["db"], "create", ["a", "b"])
    assert "Found 2 of the 3 clusters" in planned["db"]["problems"][0]


def test_losing_a_cluster_finds_a_replacement_and_deletes_nothing_there(hub):
    web = hub.plan([], "--without-cluster", "a")["web"]
    assert (web["added"], web["removed"], [each["clusters"] for each in web["changes"]]) == (["c"], ["a"], [["c"]])
    assert_explained(hub.run([], "--without-cluster", "aa", "--without-cluster", "x"), "no cluster aa")


def test_clusters_that_get_the_same_are_shown_together(hub):
    by_label = hub.plan([override("/data/key", "${MEMBER-CLUSTER-LABEL-KEY-env}")])["web"]
    assert fields(by_label) == {("a", "b"): [{"path": "data.key", "before": "value", "after": "prod"}]}
    by_name = hub.plan([override("/data/new", "at ${MEMBER-CLUSTER-NAME}")])["web"]
    assert fields(by_name) == {(each,): [{"path": "data.new", "after": f"at {each}"}] for each in "ab"}


def test_a_change_that_an_override_hides_reaches_no_cluster(hub):
    hub.holds(*APP, ON_TWO, override("/data/key", "fixed"))
    assert hub.plan([config_map("settings", "web", {"key": "other"})]) == {}


def test_an_override_that_cannot_apply_is_one_problem_for_all_clusters(hub):
    web = hub.plan([override("/data/absent", "x", op="replace")])["web"]
    assert (web["changes"], len(web["problems"])) == ([], 1)
    assert web["problems"][0].startswith("Nothing can be delivered to a and 1 more: the override web/site fails")


def test_a_resource_placement_follows_a_namespace_that_is_placed_with_it(hub):
    succeeded = {"type": "NamespaceCollectionSucceeded", "status": "True"}
    collected = {"conditions": [succeeded], "namespaces": {"default": ""}}
    hub.holds(clusters=[member(name, **collected) for name in "ab"])
    only = [selector("Namespace", "web", selectionScope="NamespaceOnly")]
    inner = placement("inner", selectors=[selector("ConfigMap")], namespace="web")
    planned = hub.plan([*APP, inner, placement("outer", pick_fixed("b"), selectors=only)])
    assert {name: each["added"] for name, each in planned.items()} == {"outer": ["b"], "inner": ["b"]}


def test_a_gang_is_placed_whole_or_not_at_all(hub):
    def added(cpu):
        gang = kinds.GANG.new(Key("", "pair"), spec={"minMembers": 2})
        policy = pick_n(1, gang="pair", requests={"cpu": cpu})
        planned = hub.plan([gang, *(obj for name in "pq" for obj in (namespace(name), placement(name, policy)))])
        return [len(planned[name]["added"]) for name in "pq"]

    assert (added(4), added(6)) == ([1, 1], [0, 0])


def test_invalid_selectors_get_no_cluster_until_they_are_valid(hub):
    scoped = placement("db", selectors=[selector("Namespace", "db", selectionScope="NamespaceWithResourceSelectors")])
    db = hub.plan([scoped])["db"]
    assert (db["added"], "selectors are invalid" in db["problems"][0]) == ([], True)
    hub.holds(scoped)
    assert hub.plan([namespace("db")])["db"]["added"] == ["a", "b", "c"]


def test_two_placements_of_one_object_are_a_problem_only_if_its_content_differs(hub):
    again = placement("again", selectors=[selector("Namespace", "web")])
    assert hub.plan([again])["again"]["problems"] == []
    rule = {"clusterSelector": {"clusterSelectorTerms": []}, "mergePatch": {"data": {"key": "other"}}}
    spec = {
        "placement": {"name": "again"},
        "resourceSelectors": [selector("ConfigMap")],
        "policy": {"overrideRules": [rule]},
    }
    (problem,) = hub.plan([again, kinds.NAMESPACED.override.new(Key("web", "o"), spec=spec)])["again"]["problems"]
    assert problem.startswith("web also places ConfigMap web/settings on a, with different content")


@pytest.mark.parametrize(("policy", "deletes"), [("Delete", True), ("Abandon", False)])
def test_a_pruned_placement_takes_its_objects_unless_it_abandons_them(hub, policy, deletes):
    web = placement("web", strategy={"deleteStrategy": {"propagationPolicy": policy}})
    hub.holds(*APP, web)
    planned = hub.plan(APP, previous=[*APP, web])["web"]
    assert (planned["action"], planned["removed"], bool(planned["changes"])) == ("delete", ["a", "b", "c"], deletes)


def test_an_object_in_another_version_than_the_preferred_is_placed_too(hub):
    (group,) = hub.plan([manifest("autoscaling/v1", "HorizontalPodAutoscaler", "x", "web", spec={})])["web"]["changes"]
    assert [(each["action"], each["apiVersion"]) for each in group["objects"]] == [("create", "autoscaling/v2")]


def secrets_of(word):
    secret = manifest("v1", "Secret", "login", "web", stringData={"password": word}, annotations={"copy": word})
    wrapped = manifest("v1", "Secret", "wrapped", "web", stringData={"password": word})
    envelope = kinds.NAMESPACED.envelope.new(Key("web", "box"), data={"secret": wrapped})
    return [secret, envelope, override("/stringData", {"extra": word}, selector("Secret", "login"))]


@pytest.mark.parametrize("output", ["", "json", "markdown"])
def test_no_secret_is_in_an_export_or_a_plan_wherever_it_is_written(hub, output):
    hub.holds(*APP, ON_TWO, *secrets_of("before-hidden"))
    assert hub.run(secrets_of("before-hidden"), "--exit-code").returncode == 0
    shown = hub.run(secrets_of("after-hidden"), "-o", output).stdout
    assert all(path in shown for path in ("data.password", "stringData.password", "stringData.extra"))
    everything = shown + hub.export.read_text()
    assert "hidden" not in everything
    assert base64.b64encode(b"before-hidden").decode() not in everything
    assert "hmac" not in shown


@pytest.mark.parametrize("output", ["", "markdown"])
def test_values_stay_text(hub, output):
    shown = hub.run([config_map("settings", "web", {"\x1b[2J\n```": "\x9b\u202e"})], "-o", output).stdout
    assert all(each.isprintable() for each in shown.split("\n"))
    assert shown.count("\n```\n") == (2 if output else 0)


def test_markdown_fits_in_a_comment(hub):
    names = [f"app-{n}" for n in range(25)]
    maps = [config_map(f"{'long-name' * 10}-{n}", app) for app in names for n in range(30)]
    shown = hub.run([*map(namespace, names), *map(placement, names), *maps], "-o", "markdown").stdout
    assert 50_000 < len(shown) < 65_536
    assert shown.endswith("has it all.\n")


def test_what_the_hub_would_refuse_is_an_error_with_its_line(hub):
    assert_explained(hub.run([config_map("a", "absent")]), "new.yaml:", "neither on the hub nor in the manifests")
    assert_explained(hub.run([deployment("a", "web") | {"kind": "Deploymen"}]), "did you mean Deployment?")
    assert_explained(hub.run([manifest("v1", "Secret", "a", "web", stringData=["x"])]), "wrong type")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda text: text[:-9], "not a whole export"),
        (lambda text: "[]", "not a whole export"),
        (lambda text: text.replace('"version": 1,', '"version": 2,'), "has format 2"),
        (lambda text: text.replace("targetCluster", "other"), "is malformed"),
    ],
)
def test_a_spoilt_export_is_explained(hub, spoil, words):
    hub.export.write_text(spoil(hub.export.read_text()))
    assert_explained(hub.run(APP), words)


def test_an_export_that_powershell_saved_is_read(hub):
    hub.export.write_bytes(hub.export.read_text().encode("utf-16"))
    assert hub.run(APP).stdout == "No changes.\n"


def test_no_value_in_any_field_gives_a_traceback(hub):
    service = manifest("v1", "Service", "web", "web", spec={"ports": [{"port": 80}]})
    objects = [*APP, ON_TWO, service, deployment("web", "web"), *secrets_of("a"), CLUSTERS[0]]
    hub.holds(*objects[:-1])
    rng = random.Random(1)
    for _ in range(60):
        obj = json.loads(json.dumps(rng.choice(objects)))
        *parents, last = rng.choice([path for path, _ in walk(obj) if path and path[0] != "status"])
        reduce(getitem, parents, obj)[last] = rng.choice([None, 1, "x", "", [], ["x"], [None], {}, {"x": 1}, True])
        result = hub.run([obj])
        assert result.returncode in (0, 1)
        assert "export again" not in result.stderr, obj
        assert invoke("validate", "-f", hub.folder / "new.yaml").returncode in (0, 1)
