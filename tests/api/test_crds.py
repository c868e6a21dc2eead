import json
from pathlib import Path

import jsonschema
import pydantic
import pytest
import yaml

from fleet.api import crds, kinds
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.meta import Key
from fleet.api.models import KINDS
from fleet.api.models.base import VALIDATIONS, Object
from fleet.api.models.placement import ClusterResourcePlacement
from fleet.api.openapi import structural_schema

ROOT = Path(__file__).parents[2]
HOT = [kinds.WORK, CLUSTER_SCOPED.binding, NAMESPACED.binding]


def test_generated_files_are_up_to_date():
    assert not list(crds.stale_files(ROOT)), f"run `{crds.COMMAND}`"


def test_missing_edited_and_leftover_files_are_stale(tmp_path, monkeypatch):
    monkeypatch.setattr(crds, "generated_files", lambda: {f"apis/crds/{name}.yaml": name for name in "abc"})
    folder = tmp_path / "apis/crds"
    folder.mkdir(parents=True)
    for name in ("a.yaml", "b.yaml", "d.yaml", "notes.md"):
        (folder / name).write_text("a")
    assert crds.stale_files(tmp_path) == {folder / "b.yaml": "b", folder / "c.yaml": "c", folder / "d.yaml": None}


@pytest.mark.parametrize("resource", [*HOT, CLUSTER_SCOPED.resource_snapshot, NAMESPACED.resource_snapshot], ids=str)
def test_the_kinds_written_most_carry_no_cel(resource):
    (kind,) = (kind for kind in KINDS if kind.resource == resource)
    assert VALIDATIONS not in json.dumps(crds.crd(kind))


def policies_matching(resource):
    def covers(rule, operation):
        wildcard = "*/*" if "/" in resource else "*"
        return (
            {kinds.PLACEMENT_GROUP, "*"} & {*rule["apiGroups"]}
            and {resource, wildcard, "*/*"} & {*rule["resources"]}
            and {operation, "*"} & {*rule["operations"]}
            and not (rule.get("scope") == "Namespaced" and resource.startswith("cluster"))
        )

    return {
        obj["metadata"]["name"]
        for path in (ROOT / "hub-manifests").glob("*.yaml")
        for obj in yaml.safe_load_all(path.read_text())
        if (constraints := obj.get("spec", {}).get("matchConstraints"))
        for operation in ("CREATE", "UPDATE", "DELETE")
        if any(covers(rule, operation) for rule in constraints["resourceRules"])
        and not any(covers(rule, operation) for rule in constraints.get("excludeResourceRules", ()))
    }


def test_no_policy_runs_on_the_writes_of_a_rollout():
    assert policies_matching(CLUSTER_SCOPED.placement.plural) == {"fleet-validation", "fleet-protected-placements"}
    statuses = [f"{each.plural}/status" for each in (*HOT, CLUSTER_SCOPED.placement, NAMESPACED.placement)]
    assert not [resource for resource in (*statuses, *(each.plural for each in HOT)) if policies_matching(resource)]


def test_a_union_that_no_crd_can_hold_is_refused():
    class Odd(Object):
        spec: bool | str

    with pytest.raises(TypeError, match="the only union is"):
        structural_schema(Odd)


SPECS = {
    "a number and a percentage": ({"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": "10%"}}}, True),
    "a misspelt field": ({"policy": {"numberOfCluster": 1}}, False),
    "a bad percentage": ({"strategy": {"rollingUpdate": {"maxSurge": "x%"}}}, False),
    "a list for a number": ({"strategy": {"rollingUpdate": {"maxSurge": []}}}, False),
    "no selectors": ({"resourceSelectors": []}, False),
}


@pytest.mark.parametrize(("spec", "valid"), SPECS.values(), ids=SPECS.keys())
def test_the_json_schema_and_the_model_agree(spec, valid):
    selectors = {"resourceSelectors": [{"group": "", "version": "v1", "kind": "Namespace"}]}
    placement = CLUSTER_SCOPED.placement.new(Key("", "web"), spec=selectors | spec)
    path = ROOT / "apis/schemas" / kinds.PLACEMENT_GROUP / "clusterresourceplacement_v1beta1.json"
    assert jsonschema.Draft7Validator(json.loads(path.read_text())).is_valid(placement) == valid
    if valid:
        assert ClusterResourcePlacement.model_validate(placement).spec.revision_history_limit == 10
    else:
        with pytest.raises(pydantic.ValidationError):
            ClusterResourcePlacement.model_validate(placement)
