"""One real hub control plane with played members, and the instruments on it."""

import asyncio
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from fleet.api import kinds
from fleet.api.conditions import is_true, read_conditions
from fleet.api.meta import Key, Meta, Resource
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.informer import Informer
from fleet.sandbox.options import Options
from fleet.sandbox.sandbox import Sandbox
from tests.benchmarks.scale.load import app_objects, cluster_name, placement
from tests.benchmarks.scale.members import joined_status
from tests.faults.scraping import sample
from tests.harness import Kube
from tests.harness.shared import HUB_FLAGS

PLACEMENT = kinds.CLUSTER_SCOPED.placement
APP_KINDS = (kinds.NAMESPACE, kinds.CONFIG_MAP, Resource("apps", "v1", "Deployment", "deployments", True))
PATIENCE = 3600


class Progress(NamedTuple):
    meta: Meta
    ready_on: str | None
    """The revision on which it is Ready."""

    @classmethod
    def of(cls, obj):
        status = obj.get("status", {})
        return cls(Meta.of(obj), status["observedResourceIndex"] if is_true(read_conditions(status), "Ready") else None)


class Usage(NamedTuple):
    seconds: float
    requests: Counter
    hub_cpu: float
    server_cpu: float

    def __sub__(self, other):
        return Usage(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))

    def since(self, requests):
        return self._replace(requests=self.requests - requests)

    def count(self, verbs, *prefixes):
        return sum(
            n for (verb, resource), n in self.requests.items() if verb in verbs and resource.startswith(prefixes)
        )


class Rig:
    def __init__(self, sandbox, client):
        self.sandbox, self.client = sandbox, client
        self.kube = Kube(sandbox.kubeconfig())
        self.placements = Informer(client, PLACEMENT, Progress.of)
        self._changed = asyncio.Event()
        self.placements.on_change(lambda _old, _new: self._changed.set())
        self.members = subprocess.Popen(
            [sys.executable, "-m", "tests.benchmarks.scale.members", str(sandbox.kubeconfig())],
            stderr=subprocess.DEVNULL,
        )

    async def join(self, count):
        """A heartbeat period of ten minutes keeps one heartbeat good for twenty."""
        spec = {"identity": {"kind": "User", "name": "played"}, "heartbeatPeriodSeconds": 600}
        bodies = [kinds.MEMBER_CLUSTER.new(Key("", cluster_name(number)), spec=spec) for number in range(count)]
        await for_each(bodies, lambda body: self.client.apply(kinds.MEMBER_CLUSTER, body))
        while True:
            clusters = await self.client.list_all(kinds.MEMBER_CLUSTER)
            if all(is_true(read_conditions(each.get("status")), "Joined") for each in clusters):
                return
            self._check_alive()
            await asyncio.sleep(1)

    async def heartbeat(self):
        """One from every cluster, with a new figure for what is free."""
        usage = {"resourceUsage": {"available": {"cpu": f"{time.time_ns() % 99_991}m"}}}

        async def beat(internal):
            key = Key(internal["metadata"]["namespace"], internal["metadata"]["name"])
            status = joined_status(internal) | usage
            await self.client.patch(kinds.INTERNAL_MEMBER_CLUSTER, key, {"status": status}, subresource="status")

        await for_each(await self.client.list_all(kinds.INTERNAL_MEMBER_CLUSTER), beat)
        await self.until_quiet()

    async def create_apps(self, apps, replicas=0):
        async def create(app):
            for resource, obj in zip(APP_KINDS, app_objects(app, replicas), strict=True):
                await self.client.create(resource, obj)

        await for_each(apps, create)
        # Kubernetes' own controller takes its time over the Deployments, which must not count as the hub's.
        while not all(each["status"].get("conditions") for each in await self.client.list_all(APP_KINDS[-1])):
            await asyncio.sleep(1)
        await self.until_quiet()

    async def place(self, apps, count, placement=placement):
        """The seconds from the first creation until all are Ready."""
        started = time.monotonic()
        await for_each(apps, lambda app: self.client.create(PLACEMENT, placement(app, count)), at_once=32)
        await self.until_ready(apps, "0")
        return time.monotonic() - started

    async def until_ready(self, apps, revision):
        async with asyncio.timeout(PATIENCE):
            for app in apps:
                while (seen := self.placements.get(Key("", app))) is None or seen.ready_on != revision:
                    self._check_alive()
                    self._changed.clear()
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._changed.wait(), 1)

    def _check_alive(self):
        assert self.sandbox.hub_process.running, self.sandbox.hub_process.last_words()
        assert self.members.poll() is None, "The process that plays the members has ended"

    async def until_quiet(self):
        for process in (self.sandbox.hub_process, self.sandbox.api_server()):
            while await asyncio.to_thread(psutil.Process(process.pid).cpu_percent, 0.5) > 15:
                pass

    def usage(self):
        hub, server = (
            sum(psutil.Process(p.pid).cpu_times()[:2]) for p in (self.sandbox.hub_process, self.sandbox.api_server())
        )
        return Usage(time.monotonic(), self.kube.requests(), hub, server)

    def hub_peak_megabytes(self):
        status = Path(f"/proc/{self.sandbox.hub_process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def reconciles(self, controller):
        return sample(self.sandbox.hub_process, "controller_runtime_reconcile_total", controller=controller)

    def stop_fleet(self):
        self.members.kill()
        self.members.wait()
        self.sandbox.hub_process.kill()


@asynccontextmanager
async def rig(*api_server_flags):
    options = Options(members=(), hub_flags=(*HUB_FLAGS, "--leader-elect=true"), api_server_flags=api_server_flags)
    with tempfile.TemporaryDirectory() as folder, Sandbox.start(Path(folder), options) as sandbox:
        async with await Client.connect(Kubeconfig(sandbox.kubeconfig())) as client:
            made = Rig(sandbox, client)
            watching = asyncio.create_task(made.placements.run())
            try:
                yield made
            finally:
                watching.cancel()
                made.stop_fleet()
