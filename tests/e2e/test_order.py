"""Waves, dependencies, and Bundles of several parts."""

import json

import yaml

from fleet.api import names
from tests.harness import config_map, deployment, eventually, namespace, pick_fixed, placement
from tests.harness.in_process import against, invoke
from tests.harness.objects import envelope, image_of, job, rolling
from tests.harness.works import MEMBER
from tests.manual.pages import examples

FIRST = {names.WAVE: "-1", names.RECREATE: "OnImmutableChange"}


def test_a_wave_waits_across_works_and_a_failed_one_leaves_the_old_release_whole(fleet, hub, name, sandbox):
    member, ctl = fleet.members[MEMBER], against(sandbox.kubeconfig("hub"))

    def release(tag, migration):
        settings = config_map(f"settings-{tag}", name)
        hub.apply(envelope("app", name, web=deployment("web", name, image=f"web:{tag}"), settings=settings))
        hub.apply(envelope("first", name, migrate=migration))

    fleet.app()
    release(1, job("migrate", name, runs_on=True, annotations=FIRST))
    fleet.place(pick_fixed(MEMBER), strategy=rolling(1))
    fleet.wait_for("Ready", "False", "WaitingForWave", f"Job {name}/migrate of wave -1: It has yet to finish")
    assert (member.list("Deployment", name), ctl.json("status", name)["states"]) == ([], {"Updating": 1})
    release(1, examples("order.md", shop=name)[0] | {"metadata": job("migrate", name, annotations=FIRST)["metadata"]})
    fleet.wait_ready()

    hub.apply(envelope("first", name, migrate=job("migrate", name, "task:broken", annotations=FIRST)))
    fleet.wait_for("Ready", "False", message="The Job has failed")
    release(2, job("migrate", name, "task:broken", annotations=FIRST))
    fleet.wait_for("Ready", "False", "ApplyFailed", "of wave -1: The Job has failed")
    assert (image_of(member.get("Deployment", "web", name)), bool(member.find("ConfigMap", "settings-1", name))) == (
        "web:1",
        True,
    )
    release(2, job("migrate", name, "task:2", annotations=FIRST))
    eventually(lambda: image_of(member.get("Deployment", "web", name)) == "web:2")
    eventually(lambda: not member.find("ConfigMap", "settings-1", name))
    fleet.wait_ready()


def test_dependencies_are_judged_for_each_cluster_and_leave_last(fleet, hub, name, sandbox, tmp_path):
    ctl, operator = against(sandbox.kubeconfig("hub")), f"{name}-operator"
    fleet.app()
    app = hub.create(examples("order.md", shop=name)[1])
    fleet.wait_for("Ready", "False", "WaitingForDependency", f"{operator}, which does not exist")
    fleet.app(name=operator)
    needed = fleet.place(pick_fixed("member-1"), name=operator)
    eventually(lambda: fleet.holders("ConfigMap", "settings", name) == {"member-1"})
    fleet.wait_for("Ready", "False", "WaitingForDependency", f"member-2: it depends on {operator}, which is not placed")
    assert "is not placed on that cluster" in ctl.must("explain", name).stdout

    def planned_holds(*objects):
        (tmp_path / "a.yaml").write_text(yaml.safe_dump_all(objects))
        (planned,) = (x for x in ctl.json("plan", "-f", tmp_path)["placements"] if x["name"] == name)
        return [(each["reason"], each["clusters"]) for each in planned["holds"]]

    both = placement(operator, pick_fixed("member-1", "member-2"))
    assert planned_holds(config_map("new", name)) == [("WaitingForDependency", ["member-2"])]
    assert planned_holds(config_map("new", name), both) == []
    hub.patch(needed, {"spec": {"policy": both["spec"]["policy"]}})
    fleet.wait_ready()

    hub.patch(needed, {"spec": {"dependsOn": [{"name": name}]}})
    fleet.wait_for("Ready", "False", "WaitingForDependency", f"cycle, {name} -> {operator} -> {name}")
    hub.patch(needed, {"spec": {"dependsOn": None}})
    fleet.wait_ready()
    hub.delete(needed)
    fleet.wait_for("Ready", "False", "Terminating", f"{name} depends on it and is still there", name=operator)
    assert len(fleet.holders("ConfigMap", "settings", operator)) == 2
    hub.delete(app)
    eventually(lambda: not fleet.holders("ConfigMap", "settings", operator))


def test_a_revision_never_mixes_two_versions_of_a_bundle(fleet, hub, name, tmp_path):
    def parts(version, count):
        maps = [config_map(f"map-{index}", name, {"v": version, "bulk": "x" * 200_000}) for index in range(count)]
        (tmp_path / "a.json").write_text(json.dumps([namespace(name), *maps]))
        return json.loads(invoke("bundle", name, "-f", tmp_path, "-o", "json").stdout)["items"]

    def versions():
        return [each["data"]["v"] for each in fleet.members[MEMBER].list("ConfigMap", name) if "v" in each["data"]]

    for part in parts("1", 3):
        hub.apply(part)
    hub.create(examples("add-ons.md", metrics_server=name)[0])
    fleet.wait_ready()
    first, second = parts("2", 2)
    hub.apply(first)
    fleet.wait_for("Ready", "False", "SelectionUncertain", "lacks part 2")
    assert versions() == ["1"] * 3
    hub.apply(second)
    eventually(lambda: versions() == ["2"] * 2)
    assert fleet.wait_ready()["status"]["observedResourceIndex"] == "1"
