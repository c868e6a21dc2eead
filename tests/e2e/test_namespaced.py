"""ResourcePlacements, and what keeps a tenant inside its namespace."""

import pytest

from tests.harness import Refused, config_map, eventually, pick_all, pick_fixed, states
from tests.harness.builders import manifest, placement, selector
from tests.harness.objects import API, PREFIX, envelope, names_of, override, rule

RBAC = "rbac.authorization.k8s.io"
ONE = pick_fixed("member-1")


@pytest.fixture
def tenant(fleet):
    """May do anything in the test's namespace, which an administrator has placed on every member, and nothing else."""
    name = fleet.app()
    fleet.place(selectors=[selector("Namespace", name, selectionScope="NamespaceOnly")])
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"kind": "User", "name": name, "apiGroup": RBAC}]
    fleet.hub.create(manifest(f"{RBAC}/v1", "RoleBinding", "tenant", name, roleRef=role, subjects=subjects))
    fleet.wait_ready()
    user = fleet.hub.impersonating(name)

    def is_allowed():
        try:
            return user.find("ConfigMap", "settings", name)
        except Refused:
            return False

    eventually(is_allowed)
    return user


def test_a_tenant_places_and_overrides_its_own_objects(fleet, tenant):
    name = fleet.name
    created = tenant.create(placement("web", pick_all(), namespace=name, selectors=[selector("ConfigMap")]))
    patch = rule(("replace", "/data/key", "${MEMBER-CLUSTER-NAME}"))
    tenant.create(override("o", config_map("settings", name), patch, placement={"name": "web", "scope": "Namespaced"}))
    for member, kube in fleet.members.items():
        eventually(lambda member=member, kube=kube: kube.get("ConfigMap", "settings", name)["data"]["key"] == member)
    assert states(fleet.wait_ready("web", name))["ResourcePlacementAvailable"] == "True/ResourceAvailable"
    assert names_of(fleet.children("ResourceSnapshot", "web", name)) == ["web-0-snapshot"]
    assert fleet.hub.find("Work", f"{name}.web-work", "fleet-member-member-1")

    tenant.delete(created)
    eventually(lambda: not fleet.holders("ConfigMap", "settings", name))
    assert fleet.holders("Namespace", name) == set(fleet.members)


def test_a_tenant_reaches_nothing_outside_by_selector_or_envelope(fleet, tenant):
    name = fleet.name
    reader = selector("ClusterRole", "cluster-admin", RBAC)
    created = tenant.create(placement("web", ONE, namespace=name, selectors=[reader]))
    fleet.wait_for("Ready", "False", "InvalidResourceSelectors", "cluster-scoped", name="web", namespace=name)

    tenant.create(envelope("box", name, role=manifest(f"{RBAC}/v1", "ClusterRole", name, name)))
    boxes = selector("ResourceEnvelope", "", *API.split("/"))
    tenant.patch(created, {"spec": {"resourceSelectors": [boxes]}})
    fleet.wait_for("Ready", "False", message="would land outside the namespace", name="web", namespace=name)
    assert not fleet.holders("ClusterRole", name)


def test_a_tenant_reaches_nothing_outside_by_forging_a_snapshot_and_a_binding(fleet, tenant):
    name, labels = fleet.name, {PREFIX + "parent-CRP": "forged", PREFIX + "resource-index": "0"}
    content = {"selectedResources": [config_map(name, "default")]}
    tenant.create(manifest(API, "ResourceSnapshot", "forged-0-snapshot", name, labels=labels, spec=content))
    spec = {
        "state": "Unscheduled",
        "targetCluster": "member-1",
        "resourceSnapshotName": "forged-0-snapshot",
        "schedulingPolicySnapshotName": "forged-0",
        "clusterDecision": {"clusterName": "member-1", "selected": True, "reason": ""},
    }
    binding = tenant.create(manifest(API, "ResourceBinding", "forged", name, labels=labels, spec=spec))
    eventually(lambda: states(tenant.refresh(binding))["WorkSynchronized"] == "False/SyncWorkFailed")
    assert not fleet.holders("ConfigMap", name, "default")


def test_a_placement_in_the_default_namespace_follows_changes(fleet):
    name = fleet.name
    original = fleet.hub.create(config_map(name, "default"))
    fleet.place(ONE, namespace="default", selectors=[selector("ConfigMap", name)])
    fleet.wait_ready(namespace="default")
    fleet.hub.patch(original, {"data": {"key": "new"}})
    eventually(lambda: fleet.members["member-1"].refresh(original)["data"] == {"key": "new"})
