"""Who may write Fleet's own objects, and what may run on the hub. RBAC allows all, so only a policy can refuse."""

import pytest

from fleet.api import kinds, names
from fleet.manifests.shipped import read, shipped
from tests.harness import config_map, deployment, eventually, namespace
from tests.harness.admission import ACCEPTED, assert_verdict, cases, new, refusal
from tests.harness.builders import manifest

pytestmark = pytest.mark.alone

RBAC = "rbac.authorization.k8s.io"
MEMBER_NAMESPACE = "fleet-member-guarded"
PERSON = ("dev", "testers")
DENIED = "user: 'dev' in 'groups: [testers system:authenticated]' is not allowed to "
NO_ACCOUNTS = (
    "writing service accounts in reserved namespaces or requesting tokens from such service accounts is disallowed"
)
LABEL = {"metadata": {"labels": {"edited": "yes"}}}
ADMINS = [("root", "system:masters"), ("kubeadm", "kubeadm:cluster-admins", "testers")]
GKE_ROBOT = "container-engine-robot.iam.gserviceaccount.com"
TRUSTED = [
    ("system:serviceaccount:fleet-system:fleet-hub", "system:serviceaccounts", "testers"),
    ("system:serviceaccount:kube-system:generic-garbage-collector", "system:serviceaccounts", "testers"),
    ("system:node:a", "system:nodes", "testers"),
    ("system:kube-controller-manager", "testers"),
    ("system:kube-scheduler", "testers"),
]
PROVIDERS = [
    (name, "testers") for name in ("eks:addon-manager", "aksService", "system:addon-manager", f"service-1@{GKE_ROBOT}")
]
LOOKALIKES = [(name, "testers") for name in ("system:anonymous", "aksService2", f"service-1@{GKE_ROBOT}.example")]


def create(obj):
    return lambda kube, dry_run: kube.create(obj, dry_run=dry_run)


def update(*target, subresource=""):
    return lambda kube, dry_run: kube.patch(target, LABEL, dry_run=dry_run, subresource=subresource)


def delete(*target):
    return lambda kube, dry_run: kube.delete(target, dry_run=dry_run)


def delete_all(kind, in_namespace):
    return lambda kube, dry_run: kube.request("DELETE", kube.path(kind, namespace=in_namespace), {"dryRun": ["All"]})


def request_token(account, in_namespace):
    body = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
    path = f"/api/v1/namespaces/{in_namespace}/serviceaccounts/{account}/token"
    return lambda kube, dry_run: kube.request("POST", path, body, query={"dryRun": "All"})


def account(in_namespace, name="robot"):
    return manifest("v1", "ServiceAccount", name, in_namespace)


def placed_in(in_namespace, resource, name, **fields):
    return manifest(resource.api_version, resource.kind, name, in_namespace, **fields)


def internal_member(in_namespace, name="a"):
    return placed_in(in_namespace, kinds.INTERNAL_MEMBER_CLUSTER, name, spec={"state": "Leave"})


def event(name):
    return placed_in(MEMBER_NAMESPACE, kinds.EVENT, name, involvedObject={"namespace": MEMBER_NAMESPACE})


def definition(group):
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    spec = {"group": group, "names": {"kind": "Toy", "plural": "toys"}, "scope": "Cluster", "versions": [version]}
    return placed_in("", kinds.CRD, f"toys.{group}", spec=spec)


@pytest.fixture(scope="module", autouse=True)
def _objects(clusters):
    hub = clusters["hub"].scoped()
    role = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "cluster-admin"}
    subjects = [{"apiGroup": RBAC, "kind": "Group", "name": "testers"}]
    try:
        for obj in (
            manifest(f"{RBAC}/v1", "ClusterRoleBinding", "testers", roleRef=role, subjects=subjects),
            namespace(MEMBER_NAMESPACE, labels={names.IS_FLEET_RESOURCE: "true"}),
            config_map("stored", MEMBER_NAMESPACE),
            account(MEMBER_NAMESPACE, "stored"),
            account("default", "stored"),
            deployment("stored", MEMBER_NAMESPACE, replicas=0),
            placed_in(MEMBER_NAMESPACE, kinds.LEASE, "stored"),
            placed_in(MEMBER_NAMESPACE, kinds.WORK, "stored"),
            internal_member(MEMBER_NAMESPACE, "stored"),
            event("stored"),
        ):
            hub.create(obj)
        person = hub.impersonating(*PERSON)
        eventually(lambda: DENIED in (refusal(person.create, config_map("a", MEMBER_NAMESPACE)) or ""))
        yield
    finally:
        hub.clean_up()


FOR_ADMINS = {
    "edit a CRD": (
        update(kinds.CRD, str(kinds.EVICTION)),
        f"UPDATE resource apiextensions.k8s.io/v1, Kind=CustomResourceDefinition/: /{kinds.EVICTION}",
    ),
    "delete a CRD": (delete(kinds.CRD, str(kinds.MEMBER_CLUSTER)), "DELETE resource"),
    "add an inventory CRD": (create(definition("multicluster.x-k8s.io")), "CREATE resource"),
    "add a scheduling CRD": (create(definition(kinds.SCHEDULING_GROUP)), "CREATE resource"),
}

FOR_THE_TRUSTED = {
    "create a reserved namespace": (create(namespace("fleet-x")), "CREATE resource /v1, Kind=Namespace/: /fleet-x"),
    "edit a reserved namespace": (update("Namespace", "kube-public"), "/v1, Kind=Namespace/: /kube-public"),
    "delete a reserved namespace": (delete("Namespace", MEMBER_NAMESPACE), "DELETE resource /v1, Kind=Namespace/"),
    "create in fleet-system": (
        create(config_map("a", "fleet-system")),
        DENIED + "CREATE resource /v1, Kind=ConfigMap/: fleet-system/a",
    ),
    "create in kube-node-lease": (create(deployment("a", "kube-node-lease")), "apps/v1, Kind=Deployment/"),
    "create a member's record elsewhere": (create(internal_member("kube-system")), "Kind=InternalMemberCluster/"),
    "edit in a member's namespace": (update("ConfigMap", "stored", MEMBER_NAMESPACE), "UPDATE resource"),
    "edit a status there": (
        update("Deployment", "stored", MEMBER_NAMESPACE, subresource="status"),
        f"{DENIED}UPDATE resource apps/v1, Kind=Deployment/status: {MEMBER_NAMESPACE}/stored",
    ),
    "delete any kind there": (delete("Lease", "stored", MEMBER_NAMESPACE), "DELETE resource coordination.k8s.io/v1"),
    "empty it": (delete_all("Lease", MEMBER_NAMESPACE), f"Kind=Lease/: {MEMBER_NAMESPACE}/stored"),
    "create an account": (create(account("kube-system")), NO_ACCOUNTS),
    "delete an account": (delete("ServiceAccount", "stored", MEMBER_NAMESPACE), NO_ACCOUNTS),
    "request a token": (request_token("stored", MEMBER_NAMESPACE), NO_ACCOUNTS),
}

FOR_ANYONE = {
    "add another CRD": create(definition("example.com")),
    "create an ordinary namespace": create(namespace("fleeting")),
    "create in an ordinary namespace": create(config_map("a", "default")),
    "create an ordinary account": create(account("default")),
    "delete an ordinary account": delete("ServiceAccount", "stored", "default"),
    "request an ordinary token": request_token("stored", "default"),
    "delete something cluster-scoped": delete("ClusterRoleBinding", "testers"),
    "renew a lease": update("Lease", "stored", MEMBER_NAMESPACE),
    "record an event": create(event("a")),
    "delete an event": delete(kinds.EVENT, "stored", MEMBER_NAMESPACE),
    "report as a member": update("InternalMemberCluster", "stored", MEMBER_NAMESPACE, subresource="status"),
    "edit a Work": update("Work", "stored", MEMBER_NAMESPACE),
    "report on a Work": update("Work", "stored", MEMBER_NAMESPACE, subresource="status"),
    "delete a Work": delete("Work", "stored", MEMBER_NAMESPACE),
}


def assert_verdicts(hub, write, users, verdict):
    for user in users:
        assert_verdict(verdict, write, hub.impersonating(*user))


@cases(("write", "message"), FOR_ADMINS)
def test_only_admins_may(hub, write, message):
    assert_verdicts(hub, write, ADMINS, ACCEPTED)
    assert_verdicts(hub, write, [PERSON, TRUSTED[0]], message)


@cases(("write", "message"), FOR_THE_TRUSTED)
def test_only_the_trusted_may(hub, write, message):
    assert_verdicts(hub, write, ADMINS + TRUSTED + PROVIDERS, ACCEPTED)
    assert_verdicts(hub, write, [PERSON], message)


@pytest.mark.parametrize("write", [create(deployment("a", "kube-system")), create(account("kube-system"))])
def test_a_name_that_only_resembles_a_providers_is_not_trusted(hub, write):
    assert_verdicts(hub, write, LOOKALIKES, "allowed")


def test_a_provider_may_add_the_multicluster_crds_and_not_fleets(hub):
    assert_verdicts(hub, create(definition("multicluster.x-k8s.io")), PROVIDERS, ACCEPTED)
    assert_verdicts(hub, create(definition(kinds.SCHEDULING_GROUP)), PROVIDERS, "CREATE resource")


@cases("write", FOR_ANYONE)
def test_anyone_may(hub, write):
    assert_verdicts(hub, write, [PERSON], ACCEPTED)


def test_a_person_may_edit_a_member_but_not_its_status(hub, name):
    hub.create(new(kinds.MEMBER_CLUSTER, name, spec={"identity": {"kind": "User", "name": "agent"}}))
    target = f"{kinds.CLUSTER_GROUP}/v1/MemberCluster"
    assert_verdicts(hub, update(target, name), [PERSON], ACCEPTED)
    assert_verdicts(hub, delete(target, name), [PERSON], ACCEPTED)
    write_status = update(target, name, subresource="status")
    assert_verdicts(hub, write_status, TRUSTED, ACCEPTED)
    message = f"{DENIED}UPDATE resource {kinds.CLUSTER_GROUP}/v1, Kind=MemberCluster/status: /{name}"
    assert_verdicts(hub, write_status, [PERSON], message)


def test_a_long_list_of_groups_is_cut(hub):
    user = (*PERSON, *"abcdefghi")
    assert_verdicts(hub, create(namespace("kube-x")), [user], "in 'groups: [testers, a, b,......]' is not allowed")


@pytest.mark.parametrize("kind", ["Pod", "ReplicaSet"])
def test_workloads_run_only_in_reserved_namespaces(hub, kind):
    def workload(in_namespace):
        replica_set = deployment("web", in_namespace) | {"kind": "ReplicaSet"}
        spec = replica_set["spec"]["template"]["spec"] | {"serviceAccountName": "stored"}
        return placed_in(in_namespace, kinds.POD, "web", spec=spec) if kind == "Pod" else replica_set

    message = (
        f"{kind} default/web creation is disallowed in the fleet hub cluster: "
        "creating pods and replicas is disallowed in the fleet hub cluster"
    )
    assert_verdict(message, hub.create, workload("default"))
    assert_verdict(ACCEPTED, hub.create, workload(MEMBER_NAMESPACE))
    assert_verdict(ACCEPTED, hub.create, deployment("web", "default"))


def test_disruption_budgets_are_refused_only_with_the_optional_policy(hub):
    def verdict(in_namespace):
        return refusal(hub.create, manifest("policy/v1", "PodDisruptionBudget", "a", in_namespace))

    assert verdict("default") is ACCEPTED
    for obj in read(shipped("hub-manifests/no-disruption-budgets.yaml")):
        hub.create(obj)
    assert "cannot be directly created in the hub cluster" in eventually(lambda: verdict("default"))
    assert verdict("fleet-system") is ACCEPTED
    hub.clean_up()
    eventually(lambda: verdict("default") is ACCEPTED)
