"""Runs Fleet's own Deployments as local processes, so that `fleetctl install` and `join` work on bare control planes.

`python -m fleet.sandbox.runner FOLDER CLUSTER...`. A process gets what its pod would: the arguments, the
ServiceAccount's rights and the Secret. The image is ignored.
"""

import asyncio
import re
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path

from fleet.api import kinds
from fleet.api.meta import Json, Key
from fleet.api.names import FLEET_NAMESPACE
from fleet.api.secrets import decoded
from fleet.api.store import Whole
from fleet.api.tokens import token_request
from fleet.runtime.client import Client, path_of
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.process import serve
from fleet.runtime.queue import WorkQueue
from fleet.sandbox.credentials import LIFETIME, Access, write_kubeconfig
from fleet.sandbox.processes import start_guard
from fleet.sandbox.state import Folder, write_private
from fleet.setup.objects import AGENT, AGENT_SECRET, DEPLOYMENT, HUB, container_of

_RESTART_SECONDS = 2.0


class Runner:
    def __init__(self, manager: Manager, client: Client, folder: Folder, cluster: str, group: int) -> None:
        self._client, self._folder, self._cluster, self._group = client, folder, cluster, group
        self._running: dict[Key, tuple[Json, subprocess.Popen[bytes]]] = {}
        self._deployments = manager.add_informer(Informer(client, DEPLOYMENT, Whole.of, namespace=FLEET_NAMESPACE))
        queue = WorkQueue[Key](cluster)
        self._deployments.on_change(lambda old, new: queue.add(each.meta.key) if (each := new or old) else None)
        manager.add_controller(cluster, queue, self._reconcile)

    async def _reconcile(self, key: Key) -> float | None:
        deployment, wanted = self._deployments.get(key), None
        if key in (HUB, AGENT) and deployment and not deployment.meta.terminating:
            wanted = deployment.body["spec"]["template"] if deployment.body["spec"]["replicas"] else None
        if key in self._running and (self._running[key][0] != wanted or self._running[key][1].poll() is not None):
            process = self._running.pop(key)[1]
            process.terminate()
            await asyncio.to_thread(process.wait)
        if deployment and wanted and key not in self._running:
            self._running[key] = wanted, await self._start(key, deployment.body)
        return _RESTART_SECONDS if wanted else None

    async def _start(self, key: Key, deployment: Json) -> subprocess.Popen[bytes]:
        name = f"{self._cluster}-{key.name}"
        account = deployment["spec"]["template"]["spec"]["serviceAccountName"]
        request = token_request(LIFETIME.total_seconds())
        issued = await self._client.request(
            "POST", path_of(kinds.SERVICE_ACCOUNT, key.namespace, account, "token"), request
        )
        access = Access(self._client.credentials.server, issued["status"]["token"])
        own = write_kubeconfig(self._folder.credentials / f"{name}.kubeconfig", self._folder.ca, {name: access})
        arguments = [re.sub("(-bind-address)=.*", r"\1=0", each) for each in container_of(deployment)["args"]]
        if key == AGENT:
            secret = await self._client.get(kinds.SECRET, AGENT_SECRET)
            mounted = write_private(self._folder.credentials / f"{name}-hub.kubeconfig", decoded(secret, "kubeconfig"))
            arguments = [each.replace("$(MEMBER_NAME)", decoded(secret, "name")) for each in arguments]
            arguments.append(f"--hub-kubeconfig={mounted}")
        with (self._folder.logs / f"{name}.log").open("ab") as log:
            argv = [sys.executable, "-m", "fleet.cli", *arguments, f"--kubeconfig={own}"]
            return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, process_group=self._group)


async def _main() -> None:
    manager, folder, guard = Manager(), Folder(Path(sys.argv[1])), start_guard()
    async with AsyncExitStack() as clients:
        for cluster in sys.argv[2:]:
            client = await Client.connect(Kubeconfig(folder.kubeconfig, cluster), field_manager="fleet-sandbox")
            Runner(manager, await clients.enter_async_context(client), folder, cluster, guard.pid)
        await manager.run()


if __name__ == "__main__":
    serve(_main)
