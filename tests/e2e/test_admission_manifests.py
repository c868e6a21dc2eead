"""The parts of the shipped manifests that running a sandbox does not prove."""

import pytest

from fleet.manifests.shipped import read, shipped
from tests.harness import namespace
from tests.harness.admission import ACCEPTED, assert_verdict, cases
from tests.harness.builders import manifest

LEASES = {"verb": "update", "group": "coordination.k8s.io", "resource": "leases"}
HUB_RIGHTS = {
    "read any kind": ({"verb": "watch", "group": "example.com", "resource": "toys"}, True),
    "report any status": ({"verb": "patch", "group": "apps", "resource": "deployments", "subresource": "status"}, True),
    "edit what it places": ({"verb": "patch", "group": "apps", "resource": "deployments"}, False),
    "delete what it places": ({"verb": "delete", "resource": "secrets"}, False),
    "lead": (LEASES | {"namespace": "fleet-system"}, True),
    "take another's lease": (LEASES | {"namespace": "kube-system"}, False),
    "bind cluster roles": ({"verb": "bind", "group": "rbac.authorization.k8s.io", "resource": "clusterroles"}, False),
}


@cases(("attributes", "allowed"), HUB_RIGHTS)
def test_what_the_hub_may_do(hub, attributes, allowed):
    spec = {"user": "system:serviceaccount:fleet-system:fleet-hub", "resourceAttributes": attributes}
    review = hub.create(manifest("authorization.k8s.io/v1", "SubjectAccessReview", "", spec=spec), dry_run=True)
    assert review["status"]["allowed"] == allowed


@pytest.mark.parametrize("base", ["hub-manifests", "member-manifests"])
def test_the_deployment_is_valid_and_meets_the_restricted_standard(hub, name, base):
    deployment, budget = read(shipped(f"{base}/deployment.yaml"))
    for obj in (deployment, budget):
        hub.create(obj, dry_run=True, fieldValidation="Strict")

    spec, restricted = deployment["spec"]["template"]["spec"], f"fleet-{name}"
    hub.create(namespace(restricted, labels={"pod-security.kubernetes.io/enforce": "restricted"}))
    hub.create(manifest("v1", "ServiceAccount", spec["serviceAccountName"], restricted))
    assert_verdict(ACCEPTED, hub.create, manifest("v1", "Pod", "a", restricted, spec=spec))
