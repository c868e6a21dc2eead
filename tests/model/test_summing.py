import pytest

from fleet.model.replicas.summing import Report, summed_status
from tests.harness.builders import deployment

READY = Report("a", {"replicas": 3, "readyReplicas": 3}, is_current=True, is_available=True)
STARTING = Report("b", {}, is_current=True, is_available=False)
CASES = {
    "all are available": ([READY, READY._replace(cluster="b")], [], "", 2),
    "one has started no pod": ([READY, STARTING], [], "", 1),
    "one has yet to observe it": ([READY, READY._replace(is_current=False)], [], "", 1),
    "one lacks the release": ([READY], ["b"], "", 1),
    "the release has failed": ([READY, STARTING], [], "It was rolled back.", 2),
}


@pytest.mark.parametrize(("reports", "behind", "failure", "observed"), CASES.values(), ids=CASES)
def test_a_generation_is_observed_only_once_the_rollout_is_over(reports, behind, failure, observed):
    original = deployment("web", "shop") | {"status": {"observedGeneration": 1}}
    original["metadata"]["generation"] = 2
    assert summed_status(original, reports, behind, failure, 0.0)["observedGeneration"] == observed
