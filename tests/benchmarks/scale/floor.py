"""The least that a load can cost: only its unavoidable writes, with no hub, sent concurrently.

The objects are copies of those that the hub made for the same load, so they are of the same size.
"""

import time

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.runtime.controller import for_each
from tests.benchmarks.scale.load import cluster_name, placement

FAMILY = kinds.CLUSTER_SCOPED
AT_ONCE = 32


async def floor_seconds(client, load):
    """Call after the hub has placed `load`, and has been stopped."""
    label = {"labelSelector": f"{names.PARENT_PLACEMENT}={load.apps()[0]}"}
    binding, work = [(await client.list_all(kind, params=label))[0] for kind in (FAMILY.binding, kinds.WORK)]
    status = (await client.get(FAMILY.placement, Key("", load.apps()[0])))["status"]
    placements = {}

    async def create(resource, key, like, spec):
        metadata = {part: like["metadata"].get(part) for part in ("labels", "annotations", "finalizers")}
        return await client.create(resource, resource.new(key, metadata=metadata, spec=spec))

    async def write_status(resource, obj, new):
        key = Key(obj["metadata"].get("namespace", ""), obj["metadata"]["name"])
        version = {"resourceVersion": obj["metadata"]["resourceVersion"]}
        await client.replace(resource, resource.new(key, metadata=version, status=new), subresource="status")

    async def create_placement(app):
        placements[app] = await client.create(FAMILY.placement, placement(app, load.each_on))

    async def deliver(pair):
        app, cluster = pair
        key, unbound = (
            Key("", f"{app}-{cluster}"),
            {"state": "Scheduled", "resourceSnapshotName": "", "applyStrategy": None},
        )
        await create(FAMILY.binding, key, binding, binding["spec"] | unbound)
        bound = await client.patch(FAMILY.binding, key, {"spec": {field: binding["spec"][field] for field in unbound}})
        made = await create(kinds.WORK, Key(names.member_namespace(cluster), f"{app}-work"), work, work["spec"])
        await write_status(kinds.WORK, made, work["status"])
        await write_status(FAMILY.binding, bound, binding["status"])

    apps = load.apps("floor-")
    started = time.monotonic()
    await for_each(apps, create_placement, at_once=AT_ONCE)
    await for_each([(app, cluster_name(n)) for app in apps for n in range(load.each_on)], deliver, at_once=AT_ONCE)
    await for_each(apps, lambda app: write_status(FAMILY.placement, placements[app], status), at_once=AT_ONCE)
    return time.monotonic() - started
