"""What a release's manual told people to write and to type is still accepted."""

import json

import pytest

from fleet.manifests.reader import read_manifests
from fleet.validation.validate import validate
from tests.manual.test_commands import complaint


@pytest.fixture(scope="module")
def examples(release):
    found = json.loads(release.manual.read_text())
    assert all(len(each) > 20 for each in found.values())
    return found


def test_every_whole_manifest_is_valid_with_no_warning(examples, tmp_path):
    faults = []
    for where, text in examples["manifests"].items():
        (file := tmp_path / "manifest.yaml").write_text(text)
        faults += [(where, str(fault)) for fault in validate(read_manifests([str(file)]))]
    assert faults == []


def test_every_command_line_parses(examples):
    assert [(line, why) for line in examples["commands"] if (why := complaint(line))] == []


def test_every_command_and_flag_that_a_sentence_names_exists(examples):
    complaints = ((line, complaint(line)) for line in examples["mentions"])
    assert [(line, why) for line, why in complaints if why and not why.startswith("Missing")] == []
