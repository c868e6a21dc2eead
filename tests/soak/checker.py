"""Watches the hub and the members directly, and holds each change against the invariants."""

import time
from contextlib import ExitStack
from functools import partial

from fleet.api import kinds
from tests.harness import eventually
from tests.soak.invariants import INVARIANTS, PLACED_KINDS
from tests.soak.world import HUB, Event, World

HUB_KINDS = [
    *(
        kind
        for family in (kinds.CLUSTER_SCOPED, kinds.NAMESPACED)
        for kind in (family.placement, family.policy_snapshot, family.resource_snapshot, family.binding)
    ),
    kinds.INTERNAL_MEMBER_CLUSTER,
    kinds.WORK,
    kinds.EVICTION,
    kinds.DISRUPTION_BUDGET,
    *PLACED_KINDS,
]
_SHOWN = 80


class Violation(Exception):
    """Not an AssertionError, so that no wait takes it for "not yet"."""


def replay(world, events, history, invariants=INVARIANTS):
    for event in events:
        history.append(event)
        for invariant in invariants:
            if wrong := invariant(world, event):
                related = [str(each) for each in history if each.app == event.app][-_SHOWN:]
                raise Violation("\n".join([f"{invariant.__name__}: {wrong}. The history of {event.app}:", *related]))
        world.apply(event)


class Checker(ExitStack):
    """Follows the objects whose names start with `prefix`. Enter it before there are any."""

    def __init__(self, clusters, member_labels, prefix, *, hub_kinds=HUB_KINDS, invariants=INVARIANTS):
        super().__init__()
        self.world, self.history = World(member_labels), []
        self._clusters, self._prefix = clusters, prefix
        self._hub_kinds, self._invariants = hub_kinds, invariants
        self._unchecked, self._versions = [], {}

    def __enter__(self):
        for cluster, kube in self._clusters.items():
            for kind in self._hub_kinds if cluster == HUB else PLACED_KINDS:
                self._versions[cluster, kind] = {}
                self.enter_context(kube.watch(kind, on_event=partial(self._record, cluster, kind)))
        return self

    def check(self):
        """Judge all that has happened up to now."""
        hub = self._clusters[HUB]
        now = int(hub.request("GET", hub.path("Namespace"), query={"limit": 1})["metadata"]["resourceVersion"])
        for cluster, kind in self._versions:
            eventually(partial(self._has_heard_all, cluster, kind))
        taken = [self._unchecked.pop() for _ in range(len(self._unchecked))]
        self._unchecked += [each for each in taken if each.version > now]
        due = sorted((each for each in taken if each.version <= now), key=lambda each: each.version)
        replay(self.world, due, self.history, self._invariants)

    def _follows(self, metadata):
        """The scene's objects, and the members' heartbeats."""
        return metadata["name"].startswith(self._prefix) or metadata["name"] in self._clusters

    def _record(self, cluster, kind, change, obj):
        metadata = obj["metadata"]
        if self._follows(metadata):
            metadata.pop("managedFields", None)
            self._unchecked.append(Event(int(metadata["resourceVersion"]), cluster, change, obj, time.time()))
            self._versions[cluster, kind][metadata["uid"]] = (
                None if change == "DELETED" else metadata["resourceVersion"]
            )

    def _has_heard_all(self, cluster, kind):
        listed = [each["metadata"] for each in self._clusters[cluster].list(kind)]
        heard = {uid: version for uid, version in self._versions[cluster, kind].copy().items() if version}
        assert heard == {m["uid"]: m["resourceVersion"] for m in listed if self._follows(m)}
        return True
