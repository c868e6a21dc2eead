import pytest

from fleet.api.times import format_time
from fleet.member.objects.availability import availability
from fleet.member.objects.pod_trouble import pod_selector, pod_trouble
from fleet.model.health import tells_of_trouble

NOW = 1_800_000_000


def pod(waiting=None, *, where="containerStatuses", metadata=None, **fields):
    state = {"waiting": {"reason": waiting, "message": "quotes a secret"}} if waiting else {"running": {}}
    container = {"name": "web", "image": "web:2", "state": state} | fields
    return {"metadata": metadata or {}, "status": {where: [container]}}


def crashed(ago):
    return {"restartCount": 3, "lastState": {"terminated": {"finishedAt": format_time(NOW - ago)}}}


PULL, CRASH = "A pod cannot pull the image web:2.", "The container web keeps crashing."
UNSCHEDULABLE = {"metadata": {}, "status": {"conditions": [{"type": "PodScheduled", "reason": "Unschedulable"}]}}
CASES = {
    "no pods": ([], ""),
    "no status yet": ([{"metadata": {}}], ""),
    "starting": ([pod("ContainerCreating")], ""),
    "pulling again": ([pod("ErrImagePull")], PULL),
    "between pulls": ([pod("ImagePullBackOff")], PULL),
    "an init container": ([pod("InvalidImageName", where="initContainerStatuses")], PULL),
    "on its way out": ([pod("ImagePullBackOff", metadata={"deletionTimestamp": "2030-01-01T00:00:00Z"})], ""),
    "between crashes": ([pod("CrashLoopBackOff")], CRASH),
    "about to crash again": ([pod(**crashed(ago=60), ready=False)], CRASH),
    "recovered": ([pod(**crashed(ago=60), ready=True)], ""),
    "crashed long ago": ([pod(**crashed(ago=86_400), ready=False)], ""),
    "evicted": ([{"metadata": {}, "status": pod("CrashLoopBackOff")["status"] | {"phase": "Failed"}}], ""),
    "a missing Secret": (
        [pod("CreateContainerConfigError")],
        "The container web cannot be created (CreateContainerConfigError).",
    ),
    "no room": ([UNSCHEDULABLE], "A pod fits on no node."),
    "several": ([pod("CrashLoopBackOff"), pod("ErrImagePull"), pod()], PULL),
}


@pytest.mark.parametrize(("pods", "expected"), CASES.values(), ids=CASES)
def test_the_trouble_is_one_sentence_whatever_the_order(pods, expected):
    assert pod_trouble(pods, NOW) == pod_trouble(reversed(pods), NOW) == expected
    waiting = availability({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {}, "spec": {}})
    assert tells_of_trouble(f"{waiting.message} {expected}") == bool(expected)


@pytest.mark.parametrize(
    ("api_version", "selector", "expected"),
    [
        ("apps/v1", {"matchLabels": {"app": "web"}}, "app=web"),
        ("apps/v1", {"matchExpressions": [{"key": "app", "operator": "In", "values": ["b", "a"]}]}, "app in (a,b)"),
        ("apps/v1", {"matchLabels": {"app": "not legal"}}, ""),
        ("example.com/v1", None, ""),
    ],
)
def test_only_a_workload_has_pods_to_look_at(api_version, selector, expected):
    assert pod_selector({"apiVersion": api_version, "kind": "Deployment", "spec": {"selector": selector}}) == expected
