"""Maintenance windows, and `fleetctl diff`."""

import time

import pytest
import yaml

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.api.times import format_time
from tests.harness import Refused, config_map, eventually, pick_all, pick_fixed
from tests.harness.builders import manifest
from tests.harness.cli import assert_explained
from tests.harness.in_process import against, invoke
from tests.harness.objects import override, rolling, rule
from tests.harness.staged import Staged, stage
from tests.manual.pages import examples


def freeze(fleet, seconds, **labels):
    spec = {"type": "Deny", "until": format_time(time.time() + seconds), "clusterSelector": {"matchLabels": labels}}
    spec["placementSelector"] = {"matchLabels": {"frozen": fleet.name}}
    fleet.hub.patch(fleet.placement(), {"metadata": {"labels": {"frozen": fleet.name}}})
    return fleet.hub.apply(kinds.MAINTENANCE_WINDOW.new(Key("", fleet.name), spec=spec))


def values(fleet):
    return [each.get("ConfigMap", "settings", fleet.name)["data"]["key"] for each in fleet.members.values()]


def test_a_frozen_cluster_waits_while_the_others_go_on_and_starts_by_itself(fleet, hub, name, sandbox, tmp_path):
    fleet.app()
    fleet.place(strategy=rolling(1))
    fleet.wait_ready()
    until = freeze(fleet, 3600, env="staging")["spec"]["until"]
    (tmp_path / "a.yaml").write_text(yaml.safe_dump(new := config_map("settings", name, {"key": "new"})))
    (planned,) = (
        x for x in against(sandbox.kubeconfig("hub")).json("plan", "-f", tmp_path)["placements"] if x["name"] == name
    )
    assert [(each["reason"], each["clusters"]) for each in planned["holds"]] == [("OutsideWindow", ["member-1"])]
    hub.patch(new, {"data": new["data"]})
    fleet.wait_for(
        "Ready", "False", "OutsideWindow", f"member-1: the freeze {name} is in force; the next opening is at {until}"
    )
    eventually(lambda: values(fleet) == ["value", "new", "new"])
    freeze(fleet, 2, env="staging")
    fleet.wait_ready()
    assert values(fleet) == ["new"] * 3


def test_a_frozen_cluster_takes_no_slot_of_its_stage(fleet, hub, name):
    staged = Staged(fleet)
    staged.set_up(stage("all", {}), policy=pick_all())
    staged.wait(staged.run(), "Succeeded")
    freeze(fleet, 3600, env="staging")
    before = values(fleet)[0]
    hub.patch(("ConfigMap", "settings", name), {"data": {"key": "new"}})
    run = staged.run("second")
    fleet.wait_for("Ready", "False", "OutsideWindow")
    eventually(lambda: values(fleet) == [before, "new", "new"])
    freeze(fleet, 2, env="staging")
    staged.wait(run, "Succeeded")


BAD = {
    "spec.schedule": [{"schedule": each} for each in ("0 24 * * *", "0 22 * *", "@daily")],
    "spec.timeZone": [{"timeZone": each} for each in ("Europe/Berlim", "+02:00")],
    "spec.duration": [{"duration": each} for each in ("4", "0h", "1d")],
    "give either": [{"until": "2030-01-01T00:00:00Z"}],
    "clusterSelector": [{"clusterSelector": {"matchLabels": {"a": "b c"}}}],
}


def test_the_examples_are_admitted_and_a_bad_field_is_named(hub, tmp_path):
    weeknights, holidays = examples("windows.md")
    for each in (weeknights, holidays):
        hub.create(each, dry_run=True)
    backwards = holidays | {"spec": holidays["spec"] | {"from": "2040-01-01T00:00:00Z"}}
    cases = [
        (words, weeknights | {"spec": weeknights["spec"] | each}) for words, specs in BAD.items() for each in specs
    ]
    for words, window in [*cases, ("from must come before until", backwards)]:
        with pytest.raises(Refused, match=words):
            hub.create(window, dry_run=True)
        (tmp_path / "a.yaml").write_text(yaml.safe_dump(window))
        assert words in invoke("validate", "-f", tmp_path).stdout


def test_diff_compares_revisions_for_a_cluster_and_hides_secrets(fleet, hub, name, sandbox):
    ctl, settings = against(sandbox.kubeconfig("hub")), config_map("settings", name, {"key": "old", "site": "a"})
    fleet.app(settings, secret := manifest("v1", "Secret", "key", name, stringData={"password": "first-value"}))
    hub.create(override("site", settings, rule(("replace", "/data/site", "fixed"))))
    fleet.place(pick_fixed("member-1"))
    fleet.wait_ready()
    assert_explained(ctl("diff", name), "no revision before 0")
    hub.patch(settings, {"data": {"key": "new", "site": "b"}})
    hub.patch(secret, {"stringData": {"password": "second-value"}})
    printed = eventually(lambda: "Secret" in (text := ctl("diff", name, "--from", "0").stdout) and text)
    assert 'data.site: "a" -> "b"' in printed
    assert 'data.password: "(secret)" -> "(secret)"' in printed
    changes = ctl.json("diff", name, "--from", "0", "--cluster", "member-1")["objects"]
    assert [field["path"] for each in changes for field in each["fields"]] == ["data.password", "data.key"]
    assert_explained(ctl("diff", name, "--to", "9"), "no revision 9; choose from 0")
