import pytest

from fleet.member.objects.availability import availability
from fleet.model.health import tells_of_trouble
from fleet.model.health_rules import HealthRule

YES, NO, UNTRACKED = "Available", "ManifestNotAvailableYet", "NotTrackable"


def obj(type_, spec=None, **status):
    api_version, _, kind = type_.rpartition("/")
    status = {"observedGeneration": 2} | status
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"generation": 2},
        "spec": spec or {},
        "status": status,
    }


def stateful(strategy, **status):
    status |= {"availableReplicas": 3, "currentRevision": "old", "updateRevision": "new"}
    return obj("apps/v1/StatefulSet", {"replicas": 3, "updateStrategy": strategy}, **status)


def having(type_, status=None, **conditions):
    return obj(type_, conditions=[{"type": k, "status": str(v)} for k, v in conditions.items()], **(status or {}))


def budget(allowed, status, reason):
    conditions = [{"type": "DisruptionAllowed", "status": status, "reason": reason}]
    return obj("policy/v1/PodDisruptionBudget", disruptionsAllowed=allowed, conditions=conditions)


DEPLOYMENT, SET, DAEMONS = "apps/v1/Deployment", "apps/v1/StatefulSet", "apps/v1/DaemonSet"
CRD, CUSTOM = "apiextensions.k8s.io/v1/CustomResourceDefinition", "example.com/v1/Deployment"
ROLLED_OUT = {"availableReplicas": 1, "updatedReplicas": 1}
CASES = {
    "a rolled-out Deployment": (obj(DEPLOYMENT, **ROLLED_OUT), YES),
    "a Deployment that is not yet observed": (obj(DEPLOYMENT, **ROLLED_OUT, observedGeneration=1), NO),
    "a Deployment whose new pod fails": (obj(DEPLOYMENT, **ROLLED_OUT, unavailableReplicas=1), NO),
    "a Deployment scaled to zero": (obj(DEPLOYMENT, {"replicas": 0}), YES),
    "a rolled-out StatefulSet": (obj(SET, **ROLLED_OUT, currentReplicas=1), YES),
    "a StatefulSet between revisions": (obj(SET, availableReplicas=1, currentRevision="a", updateRevision="b"), NO),
    "a DaemonSet with no nodes": (obj(DAEMONS), YES),
    "a DaemonSet short of a pod": (obj(DAEMONS, desiredNumberScheduled=2, numberAvailable=1), NO),
    "a DaemonSet with an old pod": (obj(DAEMONS, currentNumberScheduled=2, updatedNumberScheduled=1), NO),
    "a headless Service": (obj("v1/Service", {"clusterIPs": ["None"]}), YES),
    "a Service with no address": (obj("v1/Service", {"type": "NodePort"}), NO),
    "a pending load balancer": (obj("v1/Service", {"type": "LoadBalancer"}, loadBalancer={}), NO),
    "a load balancer": (
        obj("v1/Service", {"type": "LoadBalancer"}, loadBalancer={"ingress": [{"hostname": "h"}]}),
        YES,
    ),
    "an external name": (obj("v1/Service", {"type": "ExternalName"}), UNTRACKED),
    "an established CRD": (having(CRD, Established=True, NamesAccepted=True), YES),
    "a CRD whose names clash": (having(CRD, Established=True, NamesAccepted=False), NO),
    "a budget with no room": (budget(0, "False", "InsufficientPods"), YES),
    "a budget that failed to sync": (budget(0, "False", "SyncFailed"), NO),
    "a ConfigMap": (obj("v1/ConfigMap"), YES),
    "a ConfigMap that is being deleted": (obj("v1/ConfigMap") | {"metadata": {"deletionTimestamp": "now"}}, NO),
    "a failed Job": (having("batch/v1/Job", Failed=True), NO),
    "a complete Job": (having("batch/v1/Job", Complete=True), UNTRACKED),
    "a pod that has done its work": (having("v1/Pod", {"phase": "Succeeded"}, Ready=False), UNTRACKED),
    "a pod that has failed": (having("v1/Pod", {"phase": "Failed"}), NO),
    "one that is failing over": (
        obj(CUSTOM, conditions=[{"type": "Ready", "status": "False", "reason": "Failover"}]),
        NO,
    ),
    "a ready custom resource": (having(CUSTOM, Ready=True), YES),
    "an unready one": (having(CUSTOM, Ready=False), NO),
    "a stalled one": (having(CUSTOM, Ready=True, Stalled=True), NO),
    "one that was unready a generation ago": (having(CUSTOM, {"observedGeneration": 1}, Ready=False), NO),
    "one that was ready a generation ago": (having(CUSTOM, {"observedGeneration": 1}, Ready=True), NO),
    "one that does not know yet": (having(CUSTOM, Ready="Unknown"), NO),
    "one that is reconciling": (having(CUSTOM, Ready=True, Reconciling=True), NO),
    "a partition that is done": (stateful({"rollingUpdate": {"partition": 2}}, updatedReplicas=1), YES),
    "a partition that is not": (stateful({"rollingUpdate": {"partition": 2}}), NO),
    "pods that are updated on deletion": (stateful({"type": "OnDelete"}), YES),
    "a lost claim": (obj("v1/PersistentVolumeClaim", phase="Lost"), NO),
    "one with conditions of its own shape": (obj(CUSTOM, conditions={"Ready": False}), UNTRACKED),
    "one whose status is a word": (obj(CUSTOM) | {"status": "fine"}, UNTRACKED),
}


@pytest.mark.parametrize(("live", "reason"), CASES.values(), ids=CASES.keys())
def test_availability(live, reason):
    found = availability(live)
    assert found[:2] == (reason != NO, reason)
    assert tells_of_trouble(found.message) == found.has_failed


@pytest.mark.parametrize("has_failed", [True, False])
def test_the_words_of_a_health_rule_do_not_decide_whether_it_has_failed(has_failed):
    expressions = {"failed": str(has_failed).lower(), "current": "false", "message": "'A pod lost, failing over'"}
    rule = HealthRule.from_wire({"name": "failover", "group": "example.com", "kind": "Deployment"} | expressions)
    assert tells_of_trouble(availability(obj(CUSTOM), rule).message) == has_failed


def test_a_deployment_that_has_passed_its_deadline_says_so():
    late = availability(
        obj("apps/v1/Deployment", conditions=[{"type": "Progressing", "reason": "ProgressDeadlineExceeded"}])
    )
    assert (late.has_failed, "progress deadline" in late.message) == (True, True)
    assert tells_of_trouble(late.message)
