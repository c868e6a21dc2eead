"""Objects stored before the rules existed. A member stands in for such a hub, so the shared hub keeps its rules."""

from functools import partial

import pytest

from fleet.api import crds
from fleet.api.kinds import CLUSTER_SCOPED
from fleet.api.models import KINDS
from fleet.manifests.shipped import read, shipped
from tests.harness import eventually, pick_all
from tests.harness.admission import ACCEPTED, assert_verdict, cases, new, refusal
from tests.harness.builders import selector

pytestmark = pytest.mark.xdist_group("upgrade")

CRP, CRO = CLUSTER_SCOPED.placement, CLUSTER_SCOPED.override
SELECTORS = {"resourceSelectors": [selector("Namespace", "web")]}
BAD_SELECTORS = {"resourceSelectors": [selector("Namespace", labelSelector={"matchLabels": {"-": "-"}})]}
KEPT = {"key": "kept"}
BAD_TOLERATIONS = [KEPT, KEPT, {"key": "-"}, {"key": "a", "value": "-"}, {}]


def placement(name, **spec):
    return new(CRP, name, spec=SELECTORS | spec)


def override(name, path="/spec", **spec):
    policy = {"overrideRules": [{"jsonPatchOverrides": [{"op": "remove", "path": path}]}]}
    return new(CRO, name, spec={"clusterResourceSelectors": [selector("Node", "a")], "policy": policy, **spec})


INVALID = {
    "a long name": (placement("a" * 64), {"revisionHistoryLimit": 3}),
    "a count with PickAll": (
        placement("count", policy={"numberOfClusters": 1}),
        {"policy": {"numberOfClusters": None}},
    ),
    "a label selector": (placement("selector", **BAD_SELECTORS), SELECTORS),
    "tolerations": (
        placement("tolerations", policy=pick_all(tolerations=BAD_TOLERATIONS)),
        {"policy": {"tolerations": [KEPT]}},
    ),
    "tolerations with PickFixed": (
        placement("fixed", policy={"placementType": "PickFixed", "tolerations": [KEPT]}),
        {"policy": {"tolerations": None}},
    ),
    "a patch path": (override("path", "/status"), override("")["spec"]),
    "a placement reference": (
        override("reference", placement={"name": "web", "scope": "Namespaced"}),
        {"placement": {"scope": "Cluster"}},
    ),
}


def without_rules(node):
    if isinstance(node, dict):
        return {key: without_rules(value) for key, value in node.items() if key != "x-kubernetes-validations"}
    return [without_rules(item) for item in node] if isinstance(node, list) else node


@pytest.fixture(scope="module")
def upgraded(clusters, sandbox):
    kube = clusters[list(sandbox.members)[-1]].scoped()
    definitions = [crds.crd(kind) for kind in KINDS if kind.resource in (CRP, CRO)]
    try:
        for definition in definitions:
            kube.apply(without_rules(definition))
        for obj, _ in INVALID.values():
            eventually(partial(kube.create, obj))
        for obj in [*definitions, *read(shipped("hub-manifests/validation.yaml"))]:
            kube.apply(obj)
        probes = (placement("b" * 64), override("b" * 64), placement("probe", **BAD_SELECTORS))
        eventually(lambda: all(refusal(kube.create, probe) for probe in probes))
        yield kube
    finally:
        kube.clean_up()


@cases(("obj", "repair"), INVALID)
def test_an_invalid_object_can_be_finalized_reported_on_repaired_and_deleted(upgraded, obj, repair):
    assert refusal(upgraded.create, obj | {"metadata": {"name": obj["metadata"]["name"] + "-2"}})

    upgraded.patch(obj, {"metadata": {"finalizers": ["example.com/hold"]}})
    if obj["kind"] == CRP.kind:
        upgraded.patch_status(obj, {"observedGeneration": 1})
    assert_verdict(ACCEPTED, upgraded.patch, obj, {"spec": repair})
    upgraded.force_delete(obj)
    assert not upgraded.find(obj["kind"], obj["metadata"]["name"])
