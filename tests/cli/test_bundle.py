"""`fleetctl bundle`, `health` and `validate` on files alone."""

import json

import pytest
import yaml

from fleet.api import names
from fleet.manifests.parsing import parse
from tests.harness.builders import config_map, deployment, manifest, placement
from tests.harness.in_process import invoke

RBAC = "rbac.authorization.k8s.io/v1"


@pytest.fixture
def save(tmp_path):
    def save(*objects, name="all.yaml"):
        (tmp_path / name).write_text(
            "\n---\n".join(map(json.dumps, objects)) if name.endswith("json") else yaml.safe_dump_all(objects)
        )
        return tmp_path / name

    return save


def bundled(path, *flags):
    done = invoke("bundle", "b", "-f", path, *flags)
    assert done.returncode == 0, done.stderr
    return list(yaml.load_all(done.stdout, yaml.CSafeLoader)), done.stderr


def by_name(bundles):
    return {each["metadata"]["name"]: each for part in bundles for each in part["spec"]["manifests"]}


def hook(name, events, weight="0"):
    pod = {"spec": {"serviceAccountName": "runner", "containers": [{"name": "a", "image": "a"}]}}
    annotations = {"helm.sh/hook": events, "helm.sh/hook-weight": weight}
    return manifest("batch/v1", "Job", name, annotations=annotations, spec={"template": pod})


def test_the_same_objects_in_any_order_give_the_same_bundle(save):
    objects = [config_map("a", ""), deployment("b", "other"), manifest(RBAC, "ClusterRole", "c", "surplus")]
    (bundle, placed), _ = bundled(save(*objects), "-n", "kube-system", "--place")
    assert [each["metadata"].get("namespace") for each in bundle["spec"]["manifests"]] == ["kube-system", "other", None]
    assert bundled(save(*reversed(objects)), "-n", "kube-system")[0] == [bundle]
    assert invoke("validate", "--strict", "-f", save(bundle, placed)).returncode == 0


def test_text_that_looks_like_a_number_or_a_boolean_stays_text(save, tmp_path):
    data = {
        f"key-{index}": text for index, text in enumerate(["y", "N", "08", "1234e56", "0o17", "+.5", "12:30", "~", ""])
    }
    printed = invoke("bundle", "b", "-f", save(config_map("a", "", data), name="a.json")).stdout
    ((bundle, _),) = parse(printed.encode())
    assert bundle["spec"]["manifests"][0]["data"] == data


@pytest.mark.parametrize(
    ("kind", "flags", "namespace"),
    [
        ("Cluster", (), "default"),
        ("ClusterIssuer", (), None),
        ("ClusterClass", ("--namespaced", "ClusterClass"), "default"),
    ],
)
def test_an_unknown_scope_is_guessed_aloud_and_can_be_given(save, kind, flags, namespace):
    bundles, notes = bundled(save(manifest("a.io/v1", kind, "a"), placement("p")), *flags)
    assert [each["metadata"].get("namespace") for each in by_name(bundles).values()] == [namespace]
    assert (f"With no CRD here, {kind}:" in notes, "Left out ClusterResourcePlacement p" in notes) == (not flags, True)


def test_hooks_become_waves_with_what_they_need(save):
    subjects, role = [{"kind": "ServiceAccount", "name": "runner"}], {"kind": "Role", "name": "role"}
    rights = manifest(RBAC, "RoleBinding", "binding", subjects=subjects, roleRef=role), manifest(RBAC, "Role", "role")
    hooks = hook("first", "pre-install", "-5"), hook("second", "pre-upgrade"), hook("last", "post-install,post-upgrade")
    bundles, notes = bundled(
        save(
            *hooks,
            hook("check", "test"),
            *rights,
            manifest("v1", "ServiceAccount", "runner", imagePullSecrets=[{"name": "pull"}]),
            manifest("v1", "Secret", "pull"),
            deployment("web", ""),
        )
    )
    waves = {name: each["metadata"].get("annotations", {}).get(names.WAVE) for name, each in by_name(bundles).items()}
    assert waves == dict.fromkeys(("first", "runner", "binding", "role", "pull"), "-2") | {
        "second": "-1",
        "web": None,
        "last": "1",
    }
    assert "Left out Job check: Fleet has no test hook" in notes


def test_an_upgrade_hook_changes_with_the_chart_and_an_install_hook_does_not(save):
    hooks = hook("install", "pre-install"), hook("upgrade", "pre-upgrade")
    old, new = (by_name(bundled(save(*hooks, deployment("web", "", image=each)))[0]) for each in ("a:1", "a:2"))
    assert [old[name] == new[name] for name in ("install", "upgrade")] == [True, False]


def test_ten_megabytes_become_parts_that_kubectl_can_apply(save):
    objects = [config_map(f"c-{index}", "", {"page": "<p>" * 1000 + "x" * 97_000}) for index in range(100)]
    bundles, _ = bundled(save(*objects))
    assert len(by_name(bundles)) == 100
    assert max(len(json.dumps(each).replace("<", "u" * 6).replace(">", "u" * 6)) for each in bundles) < 256 * 1024
    assert {each["metadata"]["labels"][names.BUNDLE] for each in bundles} == {"b"}


@pytest.mark.parametrize("command", [("validate",), ("bundle", "b")])
def test_a_charts_own_files_are_left_out_by_name(save, tmp_path, command):
    save(config_map("a", ""))
    save({"kind": "Deployment", "replicas": 2}, name="values.yaml")
    save({"apiVersion": "v2", "name": "chart"}, name="Chart.yaml")
    (tmp_path / "values-prod.yaml").write_text("host: {{ .Env.HOST }}")
    save([{"op": "remove", "path": "/a"}], name="patch.yaml")
    save({"resources": ["all.yaml"]}, name="kustomization.yaml")
    done = invoke(*command, "-f", tmp_path)
    assert done.returncode == 0
    assert all(each in done.stdout + done.stderr for each in ("values.yaml", "Chart.yaml", "kustomization.yaml"))


BAD = {
    "a large ConfigMap": (
        config_map("a", "", {"a": "x" * (2**20 + 1)}),
        "ConfigMap a: its data has 1,048,577 bytes, and Kubernetes allows 1,048,576",
    ),
    "a misspelt kind": (deployment("a", "") | {"kind": "Deploymnet"}, "did you mean Deployment"),
    "a wave in words": (config_map("a", "", annotations={names.WAVE: "first"}), "must be a whole number"),
    "a typo in a file named like values": ({"apiVersion": "v1", "kind": "ConfigMap", "metdata": {}}, "has no metadata"),
    "a misspelt field": (
        {"apiversion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}},
        "did you mean apiVersion",
    ),
}


@pytest.mark.parametrize("command", [("validate",), ("bundle", "b")])
@pytest.mark.parametrize(("subject", "words"), BAD.values(), ids=BAD)
def test_bad_input_is_named_and_nothing_is_bundled(save, command, subject, words):
    done = invoke(*command, "-f", save(subject, name="helm-values.yaml" if "metdata" in subject else "all.yaml").parent)
    assert (done.returncode, words in done.stdout + done.stderr, "kind: Bundle" in done.stdout) == (1, True, False)


def rule(current):
    return manifest(
        "delivery.fleetctl.dev/v1alpha1", "HealthRule", "r", spec={"group": "a.io", "kind": "A", "current": current}
    )


FINDINGS = {
    "a cycle": ([placement(a, dependsOn=[{"name": b}]) for a, b in ("ab", "ba")], 1, "cycle, a -> b -> a"),
    "a rule": ([rule("status.")], 1, "spec.current: does not compile"),
    "a pointer": (
        [deployment("a", "", annotations={names.MEMBER_FIELDS: "/spec/replica"})],
        0,
        "did you mean replicas?",
    ),
    "inside a Bundle": (
        [
            manifest(
                rule("")["apiVersion"],
                "Bundle",
                "b",
                spec={"manifests": [config_map("c", "a", {"a": x}) for x in "12"]},
            )
        ],
        1,
        "also defined, differently",
    ),
    "a quota": ([manifest("v1", "ResourceQuota", "a")], 0, "`fleetctl bundle`"),
    "a token": ([manifest("v1", "Secret", "a", type="kubernetes.io/service-account-token")], 0, "never placed"),
}


@pytest.mark.parametrize(("objects", "code", "words"), FINDINGS.values(), ids=FINDINGS)
def test_validate_names_the_cause(save, objects, code, words):
    done = invoke("validate", "-f", save(*objects))
    assert (done.returncode, words in done.stdout) == (code, True), done.stdout


@pytest.mark.parametrize(("phase", "code", "state"), [("Up", 0, "Available"), ("Down", 3, "InProgress")])
def test_health_tries_a_rule_on_an_object(save, phase, code, state):
    done = invoke(
        "health", "-f", save(rule("status.phase == 'Up'"), manifest("a.io/v1", "A", "a", status={"phase": phase}))
    )
    assert (done.returncode, done.stdout.splitlines()[1].split()[:4]) == (code, ["A", "a", state, "r"])
