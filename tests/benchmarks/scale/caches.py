"""The hub's caches at full size, filled from generated objects with no API server. Reads real samples on stdin."""

import sys
import time
import uuid

import orjson
import psutil

from fleet.api import kinds
from fleet.api.meta import Key
from fleet.hub.context import Hub
from fleet.hub.informers import Informers
from fleet.hub.selection.bodies import Bodies
from fleet.hub.settings import Settings
from fleet.model.selection.inventory import Inventory
from fleet.model.views.binding import Binding
from fleet.runtime.client import Client
from fleet.runtime.credentials import Credentials, Kubeconfig
from fleet.runtime.manager import Manager
from fleet.runtime.process import serve
from tests.benchmarks.scale.growth import FIRST
from tests.benchmarks.scale.measures import misses, report
from tests.harness.builders import config_map

PLACEMENTS, UNSELECTED = 1000, 100_000
NOWHERE = Credentials("https://127.0.0.1:0", None, True, None, None, None, "", False)


def megabytes():
    return psutil.Process().memory_info().rss / 1e6


def fill(hub, informers, samples):
    twins = (hub.placements, hub.policy_snapshots, hub.resource_snapshots)
    bindings = informers.open(kinds.CLUSTER_SCOPED.binding, Binding.of)
    by_kind = {each.resource.kind: each for each in (hub.works, bindings, *(twin.of(Key("", "")) for twin in twins))}
    for cluster in samples["clusters"]:
        hub.clusters.store_response(cluster)
    text = orjson.dumps(samples["placement"])
    for number in range(PLACEMENTS):
        for kind, objects in orjson.loads(text.replace(FIRST.encode(), b"large-%04d" % number)).items():
            for obj in objects:
                obj["metadata"]["uid"] = str(uuid.uuid4())
                by_kind[kind].store_response(obj)


async def main():
    samples = orjson.loads(sys.stdin.buffer.read())
    async with Client(Kubeconfig(), NOWHERE) as client:
        informers = Informers(client, manager := Manager())
        hub, started = Hub(client, manager, informers, Settings()), time.process_time()
        fill(hub, informers, samples)
        report(f"MB with {len(hub.state.bindings.values()):,} generated bindings and their Works", megabytes(), 750)
        report("seconds of CPU to read them into the caches", time.process_time() - started)

        before, bodies, inventory = megabytes(), Bodies(client), Inventory()
        for number in range(UNSELECTED):
            obj = config_map(f"map-{number}", "unselected", {"key": f"{number:010}" * 1000})
            inventory.put(bodies.read(kinds.CONFIG_MAP, obj))
        report(f"more MB for {UNSELECTED:,} generated objects of 10 kB that nothing selects", megabytes() - before, 200)


if __name__ == "__main__":
    serve(main)
    sys.exit(bool(misses))
