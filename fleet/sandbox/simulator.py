"""Stands in for kubelets and a cloud provider: `python -m fleet.sandbox.simulator KUBECONFIG...`."""

import sys
import time
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.api.store import Whole
from fleet.api.times import format_time
from fleet.runtime.client import Client, path_of
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.errors import NotFound
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.process import serve
from fleet.runtime.queue import WorkQueue
from fleet.sandbox.cloud import play_cloud
from fleet.sandbox.nodes import pod_status


def simulate(manager: Manager, client: Client, name: str) -> None:
    pods = manager.add_informer(Informer(client, kinds.POD, Whole.of, field_selector="spec.nodeName!="))
    queue = WorkQueue[Key](name)
    pods.on_change(lambda _, new: queue.add(new.meta.key) if new else None)

    async def reconcile(key: Key) -> None:
        if (pod := pods.get(key)) is None:
            return
        if pod.meta.terminating and pod.body["metadata"].get("deletionGracePeriodSeconds"):
            at_once = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.meta.uid}}
            with suppress(NotFound):
                await client.request("DELETE", path_of(kinds.POD, *key), at_once)
        elif status := pod_status(pod.body, format_time(time.time())):
            guarded = {"metadata": {"resourceVersion": str(pod.meta.resource_version)}, "status": status}
            pods.store_response(await client.patch(kinds.POD, key, guarded, subresource="status"))

    manager.add_controller(name, queue, reconcile)


async def _main() -> None:
    manager = Manager()
    async with AsyncExitStack() as clients:
        for path in map(Path, sys.argv[1:]):
            client = await Client.connect(Kubeconfig(path), field_manager="fleet-sandbox")
            simulate(manager, await clients.enter_async_context(client), path.stem)
            play_cloud(manager, client, path.stem)
        await manager.run()


if __name__ == "__main__":
    serve(_main)
