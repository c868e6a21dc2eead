"""Plays every member: joins them, and answers each Work at once. Runs as a process of its own."""

import sys
import time
from typing import NamedTuple

from fleet.api import kinds
from fleet.api.conditions import TRUE, Condition, is_true, read_conditions
from fleet.api.meta import Meta, ObjectId
from fleet.api.times import format_time
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.process import serve
from fleet.runtime.queue import WorkQueue


def conditions(generation, **reasons):
    return [Condition(type_, TRUE, reason, "", generation, time.time()).to_wire() for type_, reason in reasons.items()]


def work_status(work):
    manifests = [
        {
            "identifier": {"ordinal": ordinal, **ObjectId.of(manifest).to_wire()},
            "conditions": conditions(0, Applied="Applied", Available="Available"),
        }
        for ordinal, manifest in enumerate(work["spec"]["workload"].get("manifests", ()))
    ]
    generation = work["metadata"]["generation"]
    overall = conditions(generation, Applied="AllManifestsApplied", Available="AllManifestsAvailable")
    return {"conditions": overall, "manifestConditions": manifests}


def joined_status(_internal):
    agent = {"type": "MemberAgent", "conditions": conditions(1, Joined="Joined", Healthy="Healthy")}
    return {"agentStatus": [agent | {"lastReceivedHeartbeat": format_time(time.time())}]}


class Unanswered(NamedTuple):
    meta: Meta
    body: dict | None
    """Dropped once it is answered, so that this process stays small."""


def answer(manager, client, resource, status_of, is_answered):
    def view(obj):
        return Unanswered(Meta.of(obj), None if is_answered(obj) else obj)

    informer, queue = manager.add_informer(Informer(client, resource, view)), WorkQueue(resource.plural)

    async def reconcile(key):
        if (obj := informer.get(key)) is not None and obj.body:
            await informer.write_status(obj, status_of(obj.body))

    informer.on_change(lambda _old, new: queue.add(new.meta.key) if new and new.body else None)
    manager.add_controller(resource.plural, queue, reconcile, workers=64)


def has_current_status(work):
    return is_true(read_conditions(work.get("status")), "Applied", work["metadata"]["generation"])


async def play(kubeconfig):
    async with await Client.connect(Kubeconfig(kubeconfig), max_in_flight=64) as client:
        manager = Manager()
        answer(manager, client, kinds.WORK, work_status, has_current_status)
        answer(manager, client, kinds.INTERNAL_MEMBER_CLUSTER, joined_status, lambda each: "status" in each)
        await manager.run()


if __name__ == "__main__":
    serve(lambda: play(sys.argv[1]))
