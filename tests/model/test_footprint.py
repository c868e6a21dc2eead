import pytest

from fleet.model.quota.footprint import Bill, pods_in
from fleet.model.replicas.totals import Totals
from fleet.model.replicas.workloads import Workload
from fleet.model.views.shares import Share
from fleet.scheduler.amounts import UNIT
from tests.harness.builders import config_map, deployment, manifest

WEB = deployment("web", "shop", replicas=3, requests={"cpu": "2"})
POD, NAME = WEB["spec"]["template"], "apps/Deployment/shop/web"
SCALER = {"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}, "maxReplicas": 10}
CASES = {
    "replicas times requests": ([WEB, config_map("a", "shop")], 6),
    "an autoscaler's maximum": (
        [WEB, manifest("autoscaling/v2", "HorizontalPodAutoscaler", "a", "shop", spec=SCALER)],
        20,
    ),
    "a DaemonSet on each node": ([manifest("apps/v1", "DaemonSet", "a", "shop", spec={"template": POD})], 10),
    "a Job's parallelism": ([manifest("batch/v1", "Job", "a", "shop", spec={"template": POD, "parallelism": 4})], 8),
    "a number that is none": ([WEB | {"spec": {"replicas": "many", "template": POD}}], 2),
}


@pytest.mark.parametrize(("objects", "cpus"), CASES.values(), ids=CASES)
def test_one_copy(objects, cpus):
    (bill := Bill(None)).add(pods_in(objects, nodes=5), (), {})
    assert bill.total() == {"cpu": cpus * UNIT}


def test_requests_stand_in_for_the_pods():
    (bill := Bill(None)).add(pods_in([WEB], 1), (), {"cpu": UNIT})
    assert bill.total() == {"cpu": UNIT}


@pytest.mark.parametrize(("shares", "cpus"), [((1, 1), 4), ((2, 1), 6), ((3, 3), 6)])
def test_replicas_that_are_moving_count_once(shares, cpus):
    bill = Bill(Totals((Workload(NAME, 3),)))
    for each in shares:
        bill.add(pods_in([WEB], 1), (Share(NAME, each),), {})
    assert bill.total() == {"cpu": cpus * UNIT}
