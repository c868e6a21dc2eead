import pytest

from fleet.model.quota.footprint import Bill, pods_in
from fleet.model.replicas.totals import Totals
from fleet.model.replicas.workloads import Workload
from fleet.model.views.shares import Share
from fleet.scheduler.amounts import UNIT
from tests.harness.builders import config_map, deployment, manifest

WEB = deployment("web", "shop", replicas=3, requests={"cpu": "2"})
POD, NAME = WEB["spec"]["template"], "apps/Deployment/shop/web"


def scaler(name, most, kind="Deployment"):
    spec = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": kind, "name": "web"}, "maxReplicas": most}
    return manifest("autoscaling/v2", "HorizontalPodAutoscaler", name, "shop", spec=spec)


CASES = {
    "replicas times requests": ([WEB, config_map("a", "shop")], 6),
    "an autoscaler's maximum": ([WEB, scaler("a", 10)], 20),
    "a DaemonSet on each node": ([manifest("apps/v1", "DaemonSet", "a", "shop", spec={"template": POD})], 10),
    "a Job's parallelism": ([manifest("batch/v1", "Job", "a", "shop", spec={"template": POD, "parallelism": 4})], 8),
    "an autoscaler that allows none": ([WEB, scaler("a", 0)], 6),
    "the larger of two autoscalers": ([WEB, scaler("a", 10), scaler("b", 1)], 20),
    "a DaemonSet that an autoscaler names": (
        [manifest("apps/v1", "DaemonSet", "web", "shop", spec={"template": POD}), scaler("a", 1, "DaemonSet")],
        10,
    ),
    "a Job with a stray field": (
        [manifest("batch/v1", "Job", "a", "shop", spec={"template": POD, "parallelism": 4, "replicas": 0})],
        8,
    ),
    "a number that is none": ([WEB | {"spec": {"replicas": "many", "template": POD}}], 2),
}


@pytest.mark.parametrize(("objects", "cpus"), CASES.values(), ids=CASES)
def test_one_copy(objects, cpus):
    (bill := Bill(None)).add(pods_in(objects, nodes=5), (), {})
    assert bill.total() == {"cpu": cpus * UNIT}


@pytest.mark.parametrize(("requested", "cpus"), [(1, 1), (0, 6)])
def test_requests_stand_in_for_the_pods_unless_they_are_nothing(requested, cpus):
    (bill := Bill(None)).add(pods_in([WEB], 1), (), {"cpu": requested * UNIT})
    assert bill.total() == {"cpu": cpus * UNIT}


@pytest.mark.parametrize(("shares", "cpus"), [((1, 1), 4), ((2, 1), 6), ((3, 3), 6)])
def test_replicas_that_are_moving_count_once(shares, cpus):
    bill = Bill(Totals((Workload(NAME, 3),)))
    for each in shares:
        bill.add(pods_in([WEB], 1), (Share(NAME, each),), {})
    assert bill.total() == {"cpu": cpus * UNIT}
