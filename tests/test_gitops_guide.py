"""The guide's examples, run as far as they can be without Flux, Argo CD or GitHub."""

import re
import shlex

import pytest
import yaml
from lupa.lua51 import LuaRuntime

from fleet.manifests.shipped import shipped
from fleet.member.objects.pod_trouble import pod_trouble
from fleet.validation.expressions import evaluate
from tests.harness.in_process import invoke


def example(name):
    return yaml.safe_load(shipped(f"docs/examples/gitops/{name}.yaml").read_text())


def placement(reason, observed=2, message="why"):
    ready = {"type": "Ready", "status": str(reason == "Ready"), "reason": reason, "message": message}
    other = {"type": "ClusterResourcePlacementScheduled", "status": "True", "reason": "Other", "observedGeneration": 2}
    return {"metadata": {"generation": 2}, "status": {"conditions": [other, ready | {"observedGeneration": observed}]}}


def not_available(waiting):
    container = {"name": "main", "image": "web:2", "state": {"waiting": {"reason": waiting}}}
    trouble = pod_trouble([{"metadata": {}, "status": {"containerStatuses": [container]}}], now=0)
    return placement("ResourceNotAvailableYet", message=trouble)


HEALTH = [
    (placement("Ready"), "Healthy", ["current"]),
    (placement("Ready", observed=1), "Progressing", []),
    (placement("OverriddenFailed", observed=1), "Progressing", []),
    (placement("OverriddenFailed"), "Degraded", ["failed"]),
    (placement("RemovalHeld"), "Degraded", ["failed"]),
    (placement("RolloutInProgress"), "Progressing", []),
    (placement("ResourceNotAvailableYet"), "Progressing", []),
    *((not_available(each), "Degraded", []) for each in ("ErrImagePull", "CreateContainerError", "CrashLoopBackOff")),
    (placement("RolloutControlledByExternalController"), "Suspended", []),
]


@pytest.mark.parametrize(("obj", "health"), [*(each[:2] for each in HEALTH), ({"metadata": {}}, "Progressing")])
def test_the_script_for_argo_cd(obj, health):
    for script in (text for key, text in example("argocd-cm")["data"].items() if ".health." in key):
        lua = LuaRuntime()
        lua.globals().obj = lua.table_from(obj, recursive=True)
        assert lua.execute(script).status == health


@pytest.mark.parametrize(("obj", "true_ones"), [(each[0], each[2]) for each in HEALTH])
def test_the_expressions_for_flux(obj, true_ones):
    (check,) = example("flux")["spec"]["healthCheckExprs"]
    bound = "[object.status].all(status, [object.metadata].all(metadata, {}))"
    assert [name for name in ("current", "failed") if evaluate(bound.format(check[name]), object=obj)] == true_ones


def test_the_health_checks_name_only_reasons_that_the_hub_has():
    source = "".join(
        path.read_text() for package in ("hub", "model") for path in shipped(f"fleet/{package}").rglob("*.py")
    )
    named = re.findall(r'(\w+) = "(?:Degraded|Suspended)"', str(example("argocd-cm")))
    assert len(named) > 5
    assert [reason for reason in named if f'"{reason}"' not in source] == []


def test_the_workflow_uses_only_flags_that_exist():
    steps = [step.get("run", "") for job in example("github-actions")["jobs"].values() for step in job["steps"]]
    commands = [shlex.split(step.partition(">>")[0])[1:] for step in steps if step.startswith("fleetctl")]
    assert [(each[0], invoke(*each, "--help").returncode) for each in commands] == [
        ("validate", 0),
        ("plan", 0),
        ("wait", 0),
    ]
