"""The dashboard's own feed and server over generated objects, for what needs no API server to be shown."""

import asyncio
import itertools
import queue
import threading
from contextlib import contextmanager, suppress

from fleet.api.kinds import CLUSTER_SCOPED
from fleet.api.meta import Key, Resource, split_api_version
from fleet.dashboard.feed import Feed
from fleet.dashboard.server import serve
from fleet.model.state import FleetState
from fleet.model.stores import Stores
from tests.insight.builders import NOW, condition, stored


class GeneratedHub:
    """Stands where a followed hub does. Its clock stands still, and its objects change when it is told."""

    def __init__(self, *things, gather=0.0):
        self._stores, self.now, self.heard_at, self.troubles = Stores(), NOW, NOW, {}
        self.unreadable = set()
        self.fleet = FleetState(self._stores, lambda: self.now)
        self._versions, self._changed, self._gather = itertools.count(1), asyncio.Event(), gather
        self.put(*things)

    def put(self, *things):
        """Each is an object or an iterable of them."""
        for obj in (obj for each in things for obj in ([each] if isinstance(each, dict) else each)):
            obj["metadata"]["resourceVersion"] = str(next(self._versions))
            self._stores.put(obj)
        self._changed.set()

    def remove(self, obj):
        metadata = obj["metadata"]
        self._cache(obj).remove(Key(metadata.get("namespace", ""), metadata["name"]), metadata["uid"])
        self._changed.set()

    async def changed(self, patience):
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), patience)
            await asyncio.sleep(self._gather)
        self._changed.clear()

    def _cache(self, obj):
        return self._stores.store(Resource(*split_api_version(obj["apiVersion"]), obj["kind"], "", False))


def feed_of(hub, may_approve=False, may_change=False):
    return Feed(hub, {"hub": "generated fleet", "mayApprove": may_approve, "mayChange": may_change})


@contextmanager
def served(hub, approver=None, changer=None):
    """Serves from another thread. Yields the address, and a `put` that is safe to call from this one."""
    started = queue.Queue()

    async def run():
        feed = feed_of(hub, approver is not None, changer is not None)
        async with serve(feed, 0, approver, changer) as address:
            started.put((address, asyncio.current_task()))
            with suppress(asyncio.CancelledError):
                await feed.run()

    thread = threading.Thread(target=lambda: asyncio.run(run()), daemon=True)
    thread.start()
    address, task = started.get(timeout=60)
    call = task.get_loop().call_soon_threadsafe
    try:
        yield address, lambda *things: call(hub.put, *things)
    finally:
        call(task.cancel)
        thread.join()


def waiting_run(placement, done, waiting):
    """A run whose stage `canary` has updated the clusters `done`, and the request that holds up its stage `prod`."""
    name, request = f"{placement}-run", f"{placement}-run-before-prod"
    finished = [condition("Progressing", False, "StageUpdatingSucceeded"), condition("Succeeded")]
    canary = {"clusters": [{"clusterName": each, "conditions": finished[1:]} for each in done], "conditions": finished}
    task = {"type": "Approval", "approvalRequestName": request, "conditions": [condition("ApprovalRequestCreated")]}
    prod = {
        "clusters": [{"clusterName": each} for each in waiting],
        "beforeStageTaskStatus": [task],
        "conditions": [condition("Progressing", False, "StageUpdatingWaiting")],
    }
    status = {
        "resourceSnapshotIndexUsed": "1",
        "conditions": [condition("Initialized"), condition("Progressing", False, "UpdateRunWaiting")],
        "stagesStatus": [{"stageName": "canary"} | canary, {"stageName": "prod"} | prod],
    }
    spec = {"placementName": placement, "stagedRolloutStrategyName": "canary-first", "state": "Run"}
    asked = {"parentStageRollout": name, "targetStage": "prod"}
    return [
        stored(CLUSTER_SCOPED.run.new(Key("", name), spec=spec, status=status)),
        stored(CLUSTER_SCOPED.approval.new(Key("", request), spec=asked)),
    ]
