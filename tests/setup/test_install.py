"""What needs no cluster. The rest is in tests/lifecycle/test_setup.py."""

import json
import re
import stat
import tomllib

import pytest
import yaml

from fleet.manifests.shipped import shipped
from fleet.setup.objects import HubOptions, container_of, hub_objects, member_objects
from fleet.validation.expressions import evaluate
from tests.harness.cli import assert_explained
from tests.harness.in_process import invoke


def named(objects, kind):
    return {obj["metadata"]["name"]: obj for obj in objects if obj["kind"] == kind}


def test_a_dry_run_prints_the_objects_with_no_kubeconfig(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    flags = ("--image", "example.com/fleet:2", "--allow-workloads", "--hub-flag=--verbose")
    objects = list(yaml.load_all(invoke("install", "--dry-run", "-o", "yaml", *flags).stdout, yaml.CSafeLoader))
    assert objects == json.loads(invoke("install", "--dry-run", "-o", "json", *flags).stdout)["items"]
    container = container_of(named(objects, "Deployment")["fleet-hub"])
    assert (container["image"], container["args"][-2:]) == ("example.com/fleet:2", ["--enable-workload", "--verbose"])
    assert not [name for name in named(objects, "ValidatingAdmissionPolicy") if "pods" in name]
    assert objects[0]["kind"] == "Namespace"


@pytest.mark.parametrize(("user", "group", "guarded"), [('o"dd', "", False), ("x", "ops", False), ("x", "dev", True)])
def test_named_administrators_are_exempt_from_the_guard_rails_alone(user, group, guarded):
    policies = named(hub_objects(HubOptions(admin_users=('o"dd',), admin_groups=("ops",))), "ValidatingAdmissionPolicy")
    exemption = policies["fleet-guard-rails"]["spec"]["matchConditions"][-1]
    assert evaluate(exemption["expression"], request={"userInfo": {"username": user, "groups": [group]}}) == guarded
    assert exemption not in policies["fleet-validation"]["spec"]["matchConditions"]


def test_a_name_that_cannot_join_is_refused_before_any_request():
    assert_explained(invoke("join", "eu.west"), "at most 50 lower-case letters")


def test_the_kind_provider_says_that_it_needs_kind(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert_explained(invoke("sandbox", "up", "--provider", "kind", "--dir", tmp_path / "a"), "needs kind")
    assert not (tmp_path / "a").exists()


def test_the_image_gets_all_that_the_wheel_needs():
    dockerfile = shipped("Dockerfile").read_text()
    wheel = tomllib.loads(shipped("pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    copied = {path for line in re.findall(r"^COPY (?!--)(.*) \S+$", dockerfile, re.MULTILINE) for path in line.split()}
    assert {*wheel["packages"], *wheel["force-include"], "README.md", "LICENSE"} <= copied


def test_the_images_user_is_a_number_that_is_not_root():
    last_stage = shipped("Dockerfile").read_text().rpartition("\nFROM ")[2]
    assert re.fullmatch(r"[1-9]\d*:[1-9]\d*", re.findall(r"^USER (.*)", last_stage, re.MULTILINE)[-1])


@pytest.mark.parametrize("objects", [lambda: hub_objects(HubOptions()), member_objects], ids=["hub", "member"])
def test_a_pod_runs_as_any_user_but_root(objects):
    (deployment,) = named(objects(), "Deployment").values()
    pod = deployment["spec"]["template"]["spec"]
    assert pod["securityContext"]["runAsNonRoot"]
    for each in (pod, *pod["containers"]):
        assert each["securityContext"].keys().isdisjoint({"runAsUser", "runAsGroup", "fsGroup", "supplementalGroups"})
    for secret in (volume["secret"] for volume in pod["volumes"] if "secret" in volume):
        modes = [secret.get("defaultMode", 0o644), *(item.get("mode", 0o644) for item in secret.get("items", ()))]
        assert all(mode & stat.S_IROTH for mode in modes)
