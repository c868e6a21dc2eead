"""With no hub, `validate` gives the API server's verdict on every case of the admission tests."""

import json
import subprocess

import pytest

from fleet.api import kinds
from fleet.manifests.documents import Document
from fleet.manifests.reader import read_manifests
from fleet.validation.objects import object_faults
from tests.e2e import test_admission_kinds as others
from tests.e2e import test_admission_overrides as overrides
from tests.e2e import test_admission_placements as placements
from tests.harness import Refused
from tests.harness.admission import new

# The server's own words for a breach of the schema. `validate` has plainer ones.
SERVER_WORDING = (
    "Too long",
    "Too many",
    "Unsupported value",
    "should match",
    "greater than or equal",
    "clusterNames[0]",
)


def creations(name):
    for spec, words in placements.CREATIONS.values():
        yield from ((placements.placement(kind, name, spec), words) for kind in (placements.CRP, placements.RP))
    for fields, words in overrides.CREATIONS.values():
        yield from ((overrides.override(kind, name, fields), words) for kind in (overrides.CRO, overrides.RO))
    for fields, words in overrides.CLUSTER_CREATIONS.values():
        yield overrides.override(overrides.CRO, name, fields), words
    for resources, spec, words in others.CREATIONS.values():
        yield from ((new(kind, name, spec=spec), words) for kind in resources)
    for resource in others.KUBEFLEET_KINDS:
        yield from ((others.example(resource, each), None) for each in (name, "a" * 64, "A"))


def updates(name):
    for spec, change, words in placements.UPDATES.values():
        yield placements.placement(placements.CRP, name, spec), change, words
    for fields, change, words in overrides.UPDATES.values():
        yield overrides.override(overrides.RO, name, fields), change, words
    for resources, spec, change, words in others.UPDATES.values():
        yield new(resources[0], name, spec=spec), change, words


def merged(value, change):
    if not isinstance(value, dict) or not isinstance(change, dict):
        return change
    return value | {field: merged(value.get(field), inner) for field, inner in change.items()}


def disagreement(obj, old, words, write):
    errors = " ".join(str(fault) for fault in object_faults(Document(obj), old) if not fault.warning)
    try:
        write()
    except Refused as refused:
        words = (words or "").rpartition("denied request: ")[2]
        agrees = errors and (words in errors or any(each in words for each in SERVER_WORDING))
        return None if agrees else (refused.message, errors)
    return ("accepted", errors) if errors else None


def test_validate_agrees_with_the_server_on_creations(hub, name):
    found = [
        disagreement(obj, None, words, lambda obj=obj: hub.create(obj, dry_run=True, fieldValidation="Strict"))
        for obj, words in creations(name)
    ]
    assert len(found) > 300
    assert list(filter(None, found)) == []


def test_the_checks_of_plan_agree_with_the_server_on_updates(hub, name):
    for number, (obj, change, words) in enumerate(updates(name)):
        obj["metadata"]["name"] += f"-{number}"
        stored, patch = hub.create(obj), {"spec": change}
        assert not disagreement(merged(stored, patch), stored, words, lambda: hub.patch(stored, patch, dry_run=True))  # noqa: B023


@pytest.mark.parametrize(
    "values",
    [
        "[yes, No, y, N, on, OFF, oN, ~, Null, '', 'no', !!str 1]",
        "[0644, 089, 0o17, 0x1F, 0b11, -0x1, +1, 1_000, 1e3, 1E-2, 1.0, 1., .5, -.5, 1.2.3, 12:30:45,"
        " 2026-01-02, 1e999]",
        "{1: a, true: b, 1.5: c, <<: {d: e}, f: &x [1], g: *x, =: =}",
    ],
)
def test_the_reader_agrees_with_kubectl(sandbox, tmp_path, values):
    envelope = kinds.NAMESPACED.envelope
    file = tmp_path / "a.yaml"
    file.write_text(f"apiVersion: {envelope.api_version}\nkind: {envelope.kind}\nmetadata: {{name: a}}\nx: {values}\n")
    command = [sandbox.kubectl, "--kubeconfig", sandbox.kubeconfig(), "--cache-dir", tmp_path, "create", "-f", file]
    printed = subprocess.check_output([*command, "--dry-run=client", "--validate=false", "-o", "json"])
    assert read_manifests([str(file)]).documents[0].obj["x"] == json.loads(printed)["x"]
