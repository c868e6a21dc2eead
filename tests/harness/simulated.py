"""A member that exists only on the hub: the test plays its agent."""

import time
from contextlib import suppress

from fleet.api import kinds
from fleet.api.meta import Key, ObjectId
from fleet.api.names import WORK_FINALIZER, member_namespace
from fleet.api.times import format_time
from tests.harness.conditions import assert_condition, condition
from tests.harness.kube import Refused
from tests.harness.waiting import eventually


class SimulatedCluster:
    def __init__(self, hub, name, labels, taints=()):
        self.name, self.namespace = name, member_namespace(name)
        self._hub = hub
        self._internal = (kinds.INTERNAL_MEMBER_CLUSTER, name, self.namespace)
        identity = {"kind": "User", "name": name, "apiGroup": "rbac.authorization.k8s.io"}
        spec = {"identity": identity} | ({"taints": list(taints)} if taints else {})
        self.object = hub.create(kinds.MEMBER_CLUSTER.new(Key("", name), metadata={"labels": labels}, spec=spec))

    def report(self, *, joined=True, healthy=True, age=0, properties=None, capacity=None, available=None, **status):
        """Send one heartbeat, `age` seconds old, and wait until the MemberCluster shows it.

        `capacity` is also what is allocatable and, unless `available` is given, what is free. What is left out stays.
        """
        at = format_time(time.time() - age)
        conditions = [_condition("Joined", joined, "Simulated", at), _condition("Healthy", healthy, "Simulated", at)]
        status["agentStatus"] = [{"type": "MemberAgent", "conditions": conditions, "lastReceivedHeartbeat": at}]
        if properties:
            status["properties"] = {k: {"value": str(v), "observationTime": at} for k, v in properties.items()}
        if capacity or available:
            usage = {"capacity": capacity, "allocatable": capacity, "available": available or capacity}
            status["resourceUsage"] = {part: amounts for part, amounts in usage.items() if amounts}
            status["resourceUsage"]["observationTime"] = at
        written = eventually(lambda: self._hub.patch_status(self._internal, status))["status"]

        def copied():
            cluster = self._hub.refresh(self.object)
            assert_condition(cluster, "Joined", joined)
            (agent,) = cluster["status"]["agentStatus"]
            assert agent["lastReceivedHeartbeat"] == at
            assert_condition(agent, "Healthy", healthy)
            for field in ("properties", "resourceUsage", "namespaces"):
                assert cluster["status"].get(field) == written.get(field)

        eventually(copied)

    def label(self, labels):
        self._hub.patch(self.object, {"metadata": {"labels": labels}})

    def taint(self, *taints):
        """Replace the taints."""
        self._hub.patch(self.object, {"spec": {"taints": list(taints)}})

    def works(self):
        return self._hub.list(kinds.WORK, self.namespace)

    def answering(self):
        """A context in which each revision of a Work is reported applied and available, and a deleted Work goes."""

        def on_event(change, work):
            answered = (condition(work, "Applied") or {}).get("observedGeneration")
            with suppress(Refused):  # It has changed or gone meanwhile, and another event follows.
                if change != "DELETED" and "deletionTimestamp" in work["metadata"]:
                    self.release(work)
                elif change != "DELETED" and answered != work["metadata"]["generation"]:
                    self.answer(work)

        return self._hub.watch(kinds.WORK, self.namespace, on_event=on_event)

    def release(self, work):
        """Take the agent's finalizer off a Work, as it does once the objects are removed."""
        metadata = work["metadata"]
        kept = [each for each in metadata.get("finalizers", ()) if each != WORK_FINALIZER]
        self._hub.patch(work, {"metadata": {"finalizers": kept, "resourceVersion": metadata["resourceVersion"]}})

    def answer(self, work, *, available=True):
        """Report this generation of a Work as applied."""
        at, generation = format_time(time.time()), work["metadata"]["generation"]

        def conditions(applied_reason, available_reason):
            pair = (
                _condition("Applied", True, applied_reason, at),
                _condition("Available", available, available_reason, at),
            )
            return [each | {"observedGeneration": generation} for each in pair]

        manifests = [
            {
                "identifier": {"ordinal": ordinal, **ObjectId.of(manifest).to_wire()},
                "conditions": conditions("Applied", "Available" if available else "ManifestNotAvailableYet"),
            }
            for ordinal, manifest in enumerate(work["spec"].get("workload", {}).get("manifests", ()))
        ]
        overall = conditions(
            "AllManifestsApplied", "AllManifestsAvailable" if available else "SomeManifestsAreNotAvailable"
        )
        self._hub.patch_status(work, {"conditions": overall, "manifestConditions": manifests})

    def fall_silent(self):
        """Its last heartbeat becomes three periods old, which is too recent to make it ineligible."""
        self.report(age=180)


def _condition(type_, status, reason, at):
    return {"type": type_, "status": str(status), "reason": reason, "message": "", "lastTransitionTime": at}
