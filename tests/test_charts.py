"""What needs no helm. tests/real/test_helm.py has the rest."""

import json
import shutil

import jsonschema
import pytest
import yaml

from fleet.manifests.shipped import read, shipped
from tools.charts.__main__ import stale_files


def faults(role, changes):
    chart = shipped(f"charts/fleet-{role}")
    values = yaml.safe_load((chart / "values.yaml").read_text()) | changes
    return list(jsonschema.Draft7Validator(json.loads((chart / "values.schema.json").read_text())).iter_errors(values))


@pytest.mark.parametrize("role", ["hub", "member"])
def test_a_chart_holds_the_objects_of_its_base_where_the_templates_split_them(role):
    files = shipped(f"charts/fleet-{role}/manifests").iterdir()
    copies = [yaml.load(text, yaml.CSafeLoader) for file in files for text in file.read_text().split("\n---\n")]
    assert sorted(copies, key=str) == sorted(read(shipped(f"{role}-manifests")), key=str)


VALUES = {
    "the hub's defaults": ("hub", {}, True),
    "the member's defaults": ("member", {}, True),
    "a limit": ("hub", {"resources": {"limits": {"cpu": 2, "memory": "1Gi"}}}, True),
    "a parent chart's globals": ("member", {"global": {"a": "b"}}, True),
    "a misspelt value": ("hub", {"allowWorkload": True}, False),
    "a misspelt part of a value": ("hub", {"resources": {"limit": {"cpu": 2}}}, False),
    "the other chart's value": ("member", {"guardRails": False}, False),
    "false as text, which a template takes for true": ("hub", {"allowWorkloads": "false"}, False),
    "one user for a list": ("hub", {"adminUsers": "me"}, False),
    "a flag without its dashes": ("member", {"flags": ["verbose"]}, False),
    "a name that cannot join": ("member", {"name": "eu.west"}, False),
}


@pytest.mark.parametrize(("role", "changes", "accepted"), VALUES.values(), ids=VALUES.keys())
def test_the_schema(role, changes, accepted):
    assert (not faults(role, changes)) == accepted


def test_the_check_finds_an_edited_a_missing_and_a_surplus_file(tmp_path):
    shutil.copytree(shipped("charts"), tmp_path, dirs_exist_ok=True)
    edited, missing, surplus = (tmp_path / "fleet-hub" / each for each in ("values.yaml", "Chart.yaml", "manifests/a"))
    expected = {edited: edited.read_text(), missing: missing.read_text(), surplus: None}
    edited.write_text("")
    missing.unlink()
    surplus.write_text("")
    assert stale_files(tmp_path) == expected
