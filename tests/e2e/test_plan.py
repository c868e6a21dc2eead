"""`plan` foretells what the hub then does."""

import base64
import json
import random
import subprocess

import pytest
import yaml

from fleet.api import kinds, names
from tests.harness import condition, config_map, deployment, eventually, namespace, pick_all, pick_n, placement
from tests.harness.builders import manifest, selector
from tests.harness.cli import assert_explained
from tests.harness.descheduling import wait_moves
from tests.harness.in_process import invoke

SETTLED = ("Ready", "SchedulingPolicyUnfulfilled", "NoClusters")


class Repository:
    """Manifests in a file, with the commands of a pipeline."""

    def __init__(self, sandbox, folder):
        self.objects = {}
        self._sandbox, self._folder = sandbox, folder
        self._new, self._old = folder / "new.yaml", folder / "old.yaml"
        self._old.write_text("")

    def put(self, *objects):
        self.objects |= {identity(obj): obj for obj in objects}

    def fleetctl(self, *arguments):
        return invoke(*arguments, "--kubeconfig", self._sandbox.kubeconfig())

    def run_plan(self, *flags):
        self._new.write_text(yaml.safe_dump_all(self.objects.values()))
        return self.fleetctl("plan", "-f", self._new, "--prune-from", self._old, *flags)

    def plan(self, *flags):
        result = self.run_plan("-o", "json", "--exit-code", *flags)
        assert result.returncode in (0, 1), result.stderr
        assert json.loads(result.stdout)["changed"] == result.returncode
        return json.loads(result.stdout)

    def export(self):
        (file := self._folder / "fleet.json").write_text(self.fleetctl("export").stdout)
        return file

    def apply(self, *flags):
        gone = [obj for obj in yaml.safe_load_all(self._old.read_text()) if identity(obj) not in self.objects]
        self._kubectl(["apply", *flags], self.objects.values())
        self._kubectl(["delete", "--wait=false", "--ignore-not-found"], gone)
        self._old.write_text(yaml.safe_dump_all(self.objects.values()))

    def _kubectl(self, arguments, objects):
        if text := yaml.safe_dump_all(objects):
            command = [self._sandbox.kubectl, "--kubeconfig", self._sandbox.kubeconfig(), "--cache-dir", self._folder]
            checks = ["--validate=false"] * (arguments[0] == "apply")
            subprocess.run([*command, *arguments, *checks, "-f", "-"], input=text.encode(), check=True)


def identity(obj):
    return obj["kind"], obj["metadata"].get("namespace", ""), obj["metadata"]["name"]


@pytest.fixture
def repository(sandbox, tmp_path):
    repository = Repository(sandbox, tmp_path)
    yield repository
    repository.objects.clear()
    repository.apply()


def override(app, value, env, **rule):
    rule = rule or {"jsonPatchOverrides": [{"op": "add", "path": "/data/site", "value": value}]}
    rule["clusterSelector"] = {"clusterSelectorTerms": [{"labelSelector": {"matchLabels": {"env": env}}}]}
    spec = {"resourceSelectors": [selector("ConfigMap", "settings")], "policy": {"overrideRules": [rule]}}
    return manifest(kinds.NAMESPACED.override.api_version, "ResourceOverride", "site", app, spec=spec)


def at_once(name, policy):
    """Otherwise a budget would hold removals while a policy is unfulfilled."""
    return placement(name, policy, strategy={"rollingUpdate": {"maxUnavailable": "100%"}})


def random_changes(rng, fleet, clusters, repository):
    """Each step edits the repository in one way. Every way comes up, in an order and with values from the seed."""
    web, batch, logs = (f"{fleet.name}-{each}" for each in ("web", "batch", "logs"))

    def policy(pick, *arguments, env=None, **fields):
        return pick(*arguments, fleet.simulated_labels | ({"env": env} if env else {}), **fields)

    def env():
        return rng.choice(["prod", "test"])

    def relabel():
        cluster = rng.choice(clusters).object
        labels = cluster["metadata"]["labels"] | {"env": env(), "zone": f"z{rng.randrange(100)}"}
        repository.put(
            manifest(cluster["apiVersion"], cluster["kind"], identity(cluster)[2], labels=labels, spec=cluster["spec"])
        )

    repository.put(*(obj for app in (web, batch, logs) for obj in (namespace(app), config_map("settings", app))))
    repository.put(config_map("spare", logs), at_once(logs, policy(pick_all)))
    repository.put(at_once(web, policy(pick_n, 2, requests={"cpu": 3}, profile="pack")))
    repository.put(override(logs, "${MEMBER-CLUSTER-NAME} ${MEMBER-CLUSTER-LABEL-KEY-zone}", "prod"))
    yield
    steps = [
        lambda: repository.put(at_once(web, policy(pick_n, rng.randint(1, 6), requests={"cpu": 3}, profile="pack"))),
        lambda: repository.put(at_once(web, policy(pick_n, 2, env=env(), requests={"cpu": 3}))),
        lambda: repository.put(at_once(batch, policy(pick_n, 4, requests={"cpu": rng.randint(4, 6)}))),
        lambda: repository.put(at_once(logs, policy(pick_all, env=env()))),
        lambda: repository.put(config_map("settings", rng.choice([web, logs]), {"size": str(rng.random())})),
        lambda: repository.put(override(web, str(rng.random()), env())),
        lambda: repository.put(override(logs, "", env(), overrideType="Delete")),
        lambda: repository.objects.pop(("ConfigMap", logs, "spare")),
        relabel,
        relabel,
    ]
    for step in rng.sample(steps, len(steps)):
        yield step()
    yield repository.objects.pop(("ClusterResourcePlacement", "", web))


def delivered(clusters):
    """By placement and cluster, the data of each object in its Works."""
    found = {}
    for cluster in clusters:
        for work in cluster.works():
            objects = found.setdefault((work["metadata"]["labels"][names.PARENT_PLACEMENT], cluster.name), {})
            objects |= {identity(obj): obj.get("data", {}) for obj in work["spec"]["workload"]["manifests"]}
    return found


def foretold(before, plan):
    """What `delivered` should come to. The data of a created object is None, since a plan does not give it."""
    after = {key: {id_: dict(data) for id_, data in objects.items()} for key, objects in before.items()}
    for each in plan["placements"]:
        after |= {(each["name"], cluster): {} for cluster in each["added"]}
        for group in each["changes"]:
            for cluster, change in ((c, o) for c in group["clusters"] for o in group["objects"]):
                objects, id_ = after[each["name"], cluster], (change["kind"], change["namespace"], change["name"])
                if change["action"] == "delete":
                    del objects[id_]
                elif change["action"] == "create":
                    assert id_ not in objects
                    objects[id_] = None
                for field in change.get("fields", ()):
                    key = field["path"].removeprefix("data.")
                    assert objects[id_].pop(key, None) == field.get("before")
                    objects[id_] |= {key: field["after"]} if "after" in field else {}
        for cluster in each["removed"]:
            assert after.pop((each["name"], cluster)) == {}
    return after


def assert_settled(fleet, clusters, repository, expected):
    for kind, _, name in repository.objects:
        if kind == "ClusterResourcePlacement":
            stored = fleet.placement(name)
            ready = condition(stored, "Ready") or {}
            assert ready["observedGeneration"] == stored["metadata"]["generation"]
            assert ready["reason"] in SETTLED
            assert set(fleet.bindings(name)) == {cluster for each, cluster in expected if each == name}
    actual = delivered(clusters)
    for key, objects in expected.items():
        actual[key] |= {id_: None for id_, data in objects.items() if data is None and id_ in actual[key]}
    assert actual == expected


@pytest.mark.parametrize("seed", [1])
@pytest.mark.long
def test_a_plan_comes_true_and_a_second_finds_no_change(hub_only, repository, seed):
    rng = random.Random(seed)
    clusters = [
        hub_only.simulate(
            str(n),
            {"env": ("prod", "test")[n % 2], "zone": f"z{n}"},
            answer_works=True,
            capacity={"cpu": rng.randint(2, 9)},
        )
        for n in range(5)
    ]
    seen = set()
    for step, _ in enumerate(random_changes(rng, hub_only, clusters, repository)):
        for cluster in clusters:  # The steps together can outlast two heartbeat periods.
            cluster.report()
        before, plan = delivered(clusters), repository.plan()
        if step % 4 == 0:
            assert repository.plan("--fleet", repository.export())["placements"] == plan["placements"]
        repository.apply()
        expected = foretold(before, plan)
        eventually(lambda expected=expected: assert_settled(hub_only, clusters, repository, expected) is None)
        assert repository.plan()["hub"] == []
        seen |= {field for each in plan["placements"] for field in ("added", "removed", "problems") if each[field]}
    assert seen == {"added", "removed", "problems"}


@pytest.mark.parametrize("flags", [(), ("--server-side",)], ids=["client-side", "server-side"])
def test_defaults_are_no_change_and_secrets_stay_out(hub_only, repository, name, flags):
    cluster = hub_only.simulate("a", answer_works=True)
    web = deployment("web", name, requests={"cpu": 0.5, "memory": "1024Mi"}, labels={"a": "b", "c": "d"})
    web["spec"]["template"]["spec"] |= {"hostNetwork": False, "volumes": []}
    ingress = {"podSelector": {}, "ingress": [{"ports": [{"port": 80}]}]}
    repository.put(
        namespace(name),
        web,
        manifest("v1", "Service", "web", name, spec={"ports": [{"port": 80}]}),
        manifest("networking.k8s.io/v1", "NetworkPolicy", "web", name, spec=ingress),
        manifest("v1", "Secret", "login", name, stringData={"password": "first-secret"}),
        placement(name, pick_all(hub_only.simulated_labels)),
    )
    assert [each["added"] for each in repository.plan()["placements"]] == [[cluster.name]]
    assert not hub_only.hub.find(kinds.NAMESPACE, name)
    repository.apply(*flags)
    export = repository.export()
    assert (repository.plan()["hub"], repository.plan("--fleet", export)["hub"]) == ([], [])

    del web["metadata"]["labels"]["c"]
    repository.put(manifest("v1", "Secret", "login", name, stringData={"password": "second-secret"}))
    for plan in (repository.plan(), repository.plan("--fleet", export)):
        (group,) = plan["placements"][0]["changes"]
        assert [each["fields"] for each in group["objects"]] == [
            [{"path": "data.password", "before": "(secret)", "after": "(secret)"}],
            [{"path": "metadata.labels.c", "before": "d"}],
        ]
    assert not [each for each in (b"first-secret", base64.b64encode(b"first-secret")) if each in export.read_bytes()]

    web["spec"]["selector"] = {"matchLabels": {"app": "other"}}
    assert_explained(repository.run_plan(), "new.yaml:", "the hub refuses it", "selector")


@pytest.mark.controls_hub
def test_a_foretold_move_and_a_foretold_hold_come_true(fleet, repository, name):
    """The real members run too, or their silence would apply the descheduler's brake."""
    old = fleet.simulate("a", {"env": "prod"}, answer_works=True)
    web = placement(name, pick_n(1, fleet.simulated_labels | {"env": "prod"}))
    web["metadata"]["labels"] = {"app": name}
    repository.put(namespace(name), config_map("settings", name), web)
    repository.apply()
    fleet.wait_ready()
    new = fleet.simulate("b", {"env": "prod"}, answer_works=True)

    def of(resource, object_name, **fields):
        return manifest(resource.api_version, resource.kind, object_name, **fields)

    moves = {"placementSelector": {"matchLabels": {"app": name}}, "triggers": ["AffinityViolated"]}
    repository.put(
        of(kinds.DISRUPTION_BUDGET, name, spec={"minAvailable": 2}),
        policy := of(kinds.DESCHEDULING_POLICY, name, spec=moves | {"tolerationSeconds": 1}),
        of(kinds.MEMBER_CLUSTER, old.name, labels=fleet.simulated_labels | {"env": "test"}, spec=old.object["spec"]),
    )
    (planned,) = repository.plan()["placements"]
    assert repository.plan("--fleet", repository.export())["placements"] == [planned]
    assert (planned["added"], planned["removed"]) == ([new.name], [old.name])
    assert [(each["reason"], each["clusters"]) for each in planned["holds"]] == [("DisruptionBudget", [old.name])]

    repository.apply()
    eventually(lambda: fleet.placement(name)["status"].get("holds") == planned["holds"])
    (made,) = wait_moves(fleet, policy, "Stalled")
    assert planned["moves"] == [{field: made[field] for field in ("from", "to", "trigger")} | {"policy": name}]
    second = repository.plan()
    assert (second["hub"], second["placements"]) == (
        [],
        [planned | {"added": [], "removed": [], "kept": 1, "changes": [], "moves": []}],
    )

    del repository.objects[kinds.DISRUPTION_BUDGET.kind, "", name]
    (freed,) = repository.plan()["placements"]
    assert (freed["holds"], freed["notes"]) == ([], [f"No longer held on {old.name}: Remove (DisruptionBudget)."])
    repository.apply()
    eventually(lambda: set(fleet.bindings(name)) == {new.name})


def test_one_who_may_only_read_can_plan(hub_only, sandbox, name, tmp_path):
    clusters = {hub_only.simulate(suffix, answer_works=True).name for suffix in "ab"}
    hub_only.app()
    hub_only.place(pick_n(1, hub_only.simulated_labels))
    hub_only.wait_ready()
    (lost,), (other,) = hub_only.bindings(), clusters - hub_only.bindings().keys()
    (file := tmp_path / "a.json").write_text(json.dumps(config_map("more", name)))
    reader = sandbox.hub_kubeconfig(process="reader")
    result = invoke("plan", "-f", file, "--without-cluster", lost, "-o", "json", "--kubeconfig", reader)
    plan = json.loads(result.stdout)
    assert [(each["added"], each["removed"]) for each in plan["placements"]] == [([other], [lost])]
    assert "you may not write them" in plan["notes"][0]
    assert hub_only.hub.find(kinds.MEMBER_CLUSTER, lost)
