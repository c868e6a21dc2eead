import json

import pytest
import yaml

from fleet.api import kinds
from fleet.manifests.documents import Document
from fleet.manifests.reader import Manifests, read_manifests
from fleet.manifests.shipped import shipped
from fleet.validation.validate import validate
from tests.harness import config_map, deployment, pick_all, pick_fixed, placement
from tests.harness.admission import cases, new
from tests.harness.builders import manifest, selector
from tests.harness.in_process import invoke

PLACEMENT = shipped("docs/examples/demo/placement.yaml").read_text()
TYPOS = {
    "a field": ("numberOfClusters", "numberOfCluster", 11, "unknown field; did you mean numberOfClusters?"),
    "a required field": ("resourceSelectors", "resourceSelector", 7, "did you mean resourceSelectors?"),
    "a value": ("PickN", "pickn", 10, "did you mean PickN?"),
    "a kind": ("kind: ClusterResourcePlacement", "kind: ClusterResourcePlacment", 3, "mean ClusterResourcePlacement?"),
    "a version": ("v1beta1", "v1beta2", 2, "did you mean placement.kubernetes-fleet.io/v1beta1?"),
    "a group": ("kubernetes-fleet", "kubefleet", 2, "did you mean placement.kubernetes-fleet.io/v1beta1?"),
    "too little indentation": ("    numberOf", "  \n    #", 9, "numberOfClusters must be set"),
    "too much indentation": (
        "      maxUnavailable: 1",
        "      deleteStrategy: {}",
        20,
        "spec.strategy.deleteStrategy?",
    ),
    "a quoted number": ("Clusters: 2", 'Clusters: "2"', 11, "must be a whole number, but is text; remove the quotes"),
    "a label that YAML reads as false": ("env: prod", "env: no", 17, "put it in quotes"),
    "a variable": ("Clusters: 2", "Clusters: ${COUNT}", 11, "template"),
    "an illegal label": ("env: prod", "env: a b", 17, '"a b" is not a legal label value'),
    "a name in capitals": ("  name: shop\n", "  name: Shop\n", 5, "must be lower-case"),
}


@cases(("right", "wrong", "line", "words"), TYPOS)
def test_a_slip_gives_one_fault_with_its_line(tmp_path, right, wrong, line, words):
    (tmp_path / "a.yaml").write_text(PLACEMENT.replace(right, wrong))
    (fault,) = validate(read_manifests([str(tmp_path)]))
    assert (fault.line, fault.warning) == (line, False)
    assert words in fault.message


def selecting(*selectors, namespace=""):
    return placement("web", selectors=list(selectors), namespace=namespace)


def override(name, **spec):
    rules = {"overrideRules": [{"overrideType": "Delete"}]}
    return new(
        kinds.NAMESPACED.override, name, spec={"resourceSelectors": [selector("Secret", "a")], "policy": rules} | spec
    )


WIDGETS = manifest(
    kinds.CRD.api_version,
    kinds.CRD.kind,
    "widgets.a.b",
    spec={
        "group": "a.b",
        "names": {"kind": "Widget"},
        "scope": "Cluster",
        "versions": [{"name": "v2", "served": True}],
    },
)
BUDGET = new(kinds.DISRUPTION_BUDGET, "web", spec={"maxUnavailable": 1})
EVICTION = new(kinds.EVICTION, "a", spec={"placementName": "web", "clusterName": "a"})
ACROSS = {
    "a namespaced kind": ([selecting(selector("Secret"))], "Secret is namespaced"),
    "a cluster-scoped kind": ([selecting(selector("Namespace"), namespace="a")], "Namespace is cluster-scoped"),
    "a kind in the wrong group": ([selecting(selector("Deployment"), namespace="a")], 'did you mean "apps"?'),
    "a misspelt kind": ([selecting(selector("namespace"))], "did you mean Namespace?"),
    "an unknown custom kind": ([selecting(selector("Widget", group="a.b"))], None),
    "a version that its CRD lacks": ([WIDGETS, selecting(selector("Widget", group="a.b"))], "it has v2"),
    "a reserved namespace": ([selecting(selector("Namespace", "default"))], "reserved"),
    "a budget for PickAll": ([placement("web", pick_all()), BUDGET], "takes only minAvailable"),
    "a budget for PickFixed": ([placement("web", pick_fixed("a")), BUDGET], None),
    "an eviction from PickFixed": ([placement("web", pick_fixed("a")), EVICTION], "cannot be evicted"),
    "overlapping overrides": ([override("a"), override("b")], "warning: ResourceOverride default/b: spec: Secret"),
    "overrides for two placements": ([override(each, placement={"name": each}) for each in "ab"], None),
    "an object twice": ([config_map("a", "b"), config_map("a", "b")], None),
    "an object twice, differently": ([config_map("a", "b"), config_map("a", "b", {})], "also defined, differently"),
    "an envelope's stranger": (
        [new(kinds.NAMESPACED.envelope, "a", data={"x": config_map("a", "other")})],
        "must have the envelope's namespace",
    ),
    "a misspelt built-in kind": ([config_map("a", "b") | {"kind": "Configmap"}], "did you mean ConfigMap?"),
    "an unrendered image": ([deployment("a", "b", image="web:${TAG}")], "warning: Deployment b/a"),
    "a number for a label": ([config_map("a", "b", labels={"version": 1.5})], "put it in quotes"),
}


@cases(("objects", "words"), ACROSS)
def test_faults_that_the_files_show_together(objects, words):
    faults = validate(Manifests([Document(obj, "a.yaml") for obj in objects]))
    assert [words in str(fault) for fault in faults] == ([True] if words else [])


def test_the_examples_are_valid():
    assert validate(read_manifests([str(shipped("docs/examples/demo"))])) == []


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("--strict",), 1)])
def test_the_command_fails_on_warnings_only_if_asked(tmp_path, flags, status):
    (tmp_path / "a.yaml").write_text(yaml.safe_dump_all([override("a"), override("b")]))
    result = invoke("validate", "-f", tmp_path, "-o", "json", *flags)
    assert (result.returncode, json.loads(result.stdout)["valid"]) == (status, not status)
