"""The simulated nodes of a member, and what they report about the pods that are bound to them."""

from fleet.api import kinds
from fleet.api.meta import Json, Key
from fleet.sandbox.options import Member

GPU = "nvidia.com/gpu"
KEEP_RUNNING = "sandbox.fleetctl.dev/keep-running"
"""On the pod of a Job, which otherwise succeeds at once."""


def nodes_of(member: Member) -> list[Json]:
    size = {"cpu": member.cpu, "memory": member.memory, "pods": "500"} | (
        {GPU: str(member.gpus)} if member.gpus else {}
    )
    ready = {"type": "Ready", "status": "True", "reason": "Simulated", "message": "No containers run on this node."}
    return [
        kinds.NODE.new(
            Key("", name),
            metadata={"labels": {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}},
            status={"capacity": size, "allocatable": size, "conditions": [ready]},
        )
        for name in (f"{member.name}-node-{index + 1}" for index in range(member.nodes))
    ]


def is_broken(image: str) -> bool:
    return image.partition("@")[0].endswith(":broken")


def pod_status(pod: Json, now: str) -> Json | None:
    """The status that a kubelet would write next, or None when there is nothing new to say."""
    spec, status = pod["spec"], pod.get("status", {})
    if not spec.get("nodeName") or status.get("phase") in ("Succeeded", "Failed"):
        return None
    finite = spec.get("restartPolicy", "Always") != "Always"
    if any(is_broken(container["image"]) for container in (*spec.get("initContainers", ()), *spec["containers"])):
        phase = "Failed" if finite else "Pending"
    else:
        phase = "Succeeded" if finite and KEEP_RUNNING not in pod["metadata"].get("annotations", {}) else "Running"
    reported = {(container["name"], container["image"]) for container in status.get("containerStatuses", ())}
    if status.get("phase") == phase and reported == {(each["name"], each["image"]) for each in spec["containers"]}:
        return None
    ready = phase == "Running"
    conditions = {"PodScheduled": True, "Initialized": True, "ContainersReady": ready, "Ready": ready}
    return {
        "phase": phase,
        "startTime": status.get("startTime", now),
        "conditions": [
            {"type": type_, "status": str(holds), "lastTransitionTime": now} for type_, holds in conditions.items()
        ],
        "containerStatuses": [
            {
                "name": container["name"],
                "image": container["image"],
                "imageID": "",
                "ready": ready,
                "restartCount": 0,
                "state": _container_state(phase, now),
            }
            for container in spec["containers"]
        ],
    }


def _container_state(phase: str, now: str) -> Json:
    if phase == "Running":
        return {"running": {"startedAt": now}}
    if phase == "Pending":
        return {"waiting": {"reason": "ImagePullBackOff", "message": "The sandbox fails every image tagged `broken`."}}
    code, reason = (0, "Completed") if phase == "Succeeded" else (1, "Error")
    return {"terminated": {"exitCode": code, "reason": reason, "startedAt": now, "finishedAt": now}}
