import pytest

from fleet.sandbox.nodes import KEEP_RUNNING, nodes_of, pod_status
from fleet.sandbox.options import Member

NOW = "2026-01-01T00:00:00Z"


def pod(image="web:1", annotations=None, **spec):
    spec = {"nodeName": "node", "containers": [{"name": "main", "image": image}], **spec}
    return {"metadata": {"annotations": annotations or {}}, "spec": spec, "status": {"phase": "Pending"}}


CASES = {
    "a pod runs": (pod(), "Running"),
    "a broken image never starts": (pod("web:broken"), "Pending"),
    "a digest does not hide the tag": (pod("web:broken@sha256:00"), "Pending"),
    "only the tag counts": (pod("broken:1"), "Running"),
    "a broken init container holds the pod": (pod(initContainers=[{"name": "i", "image": "i:broken"}]), "Pending"),
    "a job's pod succeeds": (pod(restartPolicy="Never"), "Succeeded"),
    "a job's broken pod fails": (pod("task:broken", restartPolicy="OnFailure"), "Failed"),
    "a job's pod can be kept running": (pod(annotations={KEEP_RUNNING: ""}, restartPolicy="Never"), "Running"),
}


@pytest.mark.parametrize(("given", "phase"), CASES.values(), ids=CASES.keys())
def test_a_pod_settles_in_one_write(given, phase):
    status = pod_status(given, NOW)
    assert status["phase"] == phase
    assert {each["type"]: each["status"] for each in status["conditions"]}["Ready"] == str(phase == "Running")
    assert pod_status(given | {"status": status}, NOW) is None


def test_a_pod_whose_image_is_mended_in_place_starts():
    stuck = pod_status(pod("web:broken"), NOW)
    assert pod_status(pod("web:2") | {"status": stuck}, NOW)["phase"] == "Running"


def test_a_member_has_nodes_of_its_own_size():
    nodes = nodes_of(Member(name="big", nodes=3, cpu="64", memory="1Ti", gpus=8))
    size = {"cpu": "64", "memory": "1Ti", "pods": "500", "nvidia.com/gpu": "8"}
    assert [node["status"]["allocatable"] for node in nodes] == [size] * 3
    assert "nvidia.com/gpu" not in nodes_of(Member(name="plain"))[0]["status"]["capacity"]
