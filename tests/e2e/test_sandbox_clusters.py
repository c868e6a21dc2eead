"""The sandbox's clusters behave like real ones, as far as Fleet can tell."""

import pytest

from tests.harness import Kube, Refused, config_map, deployment, eventually, namespace
from tests.harness.builders import manifest
from tests.harness.works import claim, wait_bound


@pytest.fixture
def member(members, name):
    members["member-1"].create(namespace(name))
    return members["member-1"]


def test_a_deployment_becomes_available_and_a_broken_image_does_not(member, name):
    web = member.create(deployment("web", name, replicas=2))
    eventually(lambda: member.refresh(web)["status"]["availableReplicas"] == 2)

    member.apply(deployment("web", name, replicas=2, image="web:broken"))

    def waiting_reasons():
        statuses = [pod["status"]["containerStatuses"][0] for pod in member.list("Pod", name)]
        return [status["state"]["waiting"]["reason"] for status in statuses if not status["ready"]]

    assert eventually(waiting_reasons) == ["ImagePullBackOff"]

    member.delete(web)
    eventually(lambda: member.list("Pod", name) == [])


@pytest.mark.parametrize(("image", "outcome"), [("task:1", "Complete"), ("task:broken", "Failed")])
def test_a_job_finishes(member, name, image, outcome):
    pod = {"spec": {"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]}}
    job = member.create(manifest("batch/v1", "Job", "task", name, spec={"backoffLimit": 0, "template": pod}))
    eventually(lambda: outcome in {each["type"] for each in member.refresh(job)["status"]["conditions"]})


@pytest.mark.parametrize("where", ["hub", "member-1"])
def test_a_claim_binds_and_a_load_balancer_gets_an_address(hub, members, name, where):
    cluster = members.get(where, hub)
    cluster.create(namespace(name))
    data = wait_bound(cluster, cluster.create(claim("data", name)))
    door = cluster.create(manifest("v1", "Service", "a", name, spec={"type": "LoadBalancer", "ports": [{"port": 80}]}))
    eventually(lambda: cluster.refresh(door)["status"]["loadBalancer"]["ingress"][0]["ip"].startswith("198.18."))
    cluster.delete(data)
    eventually(lambda: not cluster.find("PersistentVolume", data["spec"]["volumeName"]))


def test_a_volume_whose_folder_kubernetes_would_delete_on_this_machine_is_refused(member, name):
    spec = {"capacity": {"storage": "1Mi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": f"/tmp/{name}"}}
    volume = member.create(manifest("v1", "PersistentVolume", name, spec=spec | {"storageClassName": name}))
    with pytest.raises(Refused, match="on your own machine"):
        member.patch(volume, {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})


def test_clusters_share_no_objects(member, members, hub, name):
    assert hub.find("Namespace", name) is None
    assert members["member-2"].find("Namespace", name) is None


@pytest.mark.alone
def test_no_process_of_fleet_is_an_administrator(sandbox):
    own = (sandbox.hub_kubeconfig(), sandbox.agent_hub_kubeconfig("member-1"))
    users = []
    for kubeconfig in (*own, sandbox.agent_kubeconfig("member-1")):
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview", "metadata": {}}
        users.append(Kube(kubeconfig).create(review)["status"]["userInfo"]["username"])
    accounts = ("fleet-hub", "member-1-agent", "fleet-member")
    assert users == [f"system:serviceaccount:fleet-system:{account}" for account in accounts]
    with pytest.raises(Refused, match="forbidden"):
        Kube(own[1]).list("MemberCluster")


def test_the_harness_watches_counts_and_impersonates(member, name):
    before = member.writes()
    with member.watch("ConfigMap", name, labels={"seen": "yes"}) as events:
        settings = member.create(config_map("settings", name, labels={"seen": "yes"}))
        member.patch(settings, {"data": {"key": "ignored"}}, dry_run=True)
        member.impersonating("someone", "staff", "system:masters").patch(settings, {"data": {"key": "new"}})
        with pytest.raises(Refused, match='User "someone" cannot delete'):
            member.impersonating("someone", "staff").delete(settings)
        member.delete(settings)
        eventually(lambda: len(events) == 3)
    seen = [(change, obj["data"]["key"]) for change, obj in events]
    assert seen == [("ADDED", "value"), ("MODIFIED", "new"), ("DELETED", "new")]
    eventually(lambda: (member.writes() - before)["configmaps"] >= 3)
