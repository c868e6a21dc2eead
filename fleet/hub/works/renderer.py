"""Renders a binding from the hub's caches, once for all the clusters that get the same."""

import asyncio
from collections import OrderedDict
from collections.abc import Mapping
from weakref import WeakValueDictionary

from fleet.hub.context import Hub
from fleet.hub.selection.watches import Watches
from fleet.model.overrides.matching import content_digest, override_keys
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.views.binding import Binding
from fleet.model.views.override import OverrideSnapshot
from fleet.model.views.shares import Shares
from fleet.model.views.snapshots import Revision
from fleet.model.works.render import CannotRender, Destination, Rendered, rendering
from fleet.runtime.slices import in_slices

_CACHE_BYTES = 16_000_000
_CACHE_ENTRIES = 256


class SnapshotMissing(CannotRender):
    pass


class OverrideMissing(OverrideFailed):
    pass


class Renderer:
    def __init__(self, hub: Hub, watches: Watches) -> None:
        self._hub, self._watches = hub, watches
        self._plain: OrderedDict[tuple[tuple[str, ...], Shares], list[Rendered]] = OrderedDict()
        self._turns: WeakValueDictionary[Revision, asyncio.Lock] = WeakValueDictionary()

    def labels_for(self, binding: Binding) -> Mapping[str, str]:
        """The cluster's labels as the rollout recorded them, or as they are now if its driver records none."""
        if not binding.release.has_overrides:
            return {}
        if binding.release.inputs is not None:
            return dict(binding.release.inputs.cluster_labels)
        cluster = self._hub.state.cluster(binding.cluster)
        return cluster.meta.labels if cluster else {}

    async def render(self, binding: Binding) -> tuple[Revision, list[Rendered]]:
        """Raises CannotRender or OverrideFailed."""
        name = binding.release.snapshot
        if (revision := self._hub.state.revision(binding.placement, name)) is None:
            raise SnapshotMissing(f"the resource snapshot {name or '(none)'} is gone, incomplete or edited by hand")
        to = Destination(binding.cluster, self.labels_for(binding), self._overrides(binding), binding.shares)
        steps = rendering(revision, to, self._watches.catalog.is_cluster_scoped)
        # One at a time for each revision: those that get the same wait for it, and the others do not crowd the loop.
        async with self._turns.setdefault(revision, asyncio.Lock()):
            if to.overrides:
                return revision, await in_slices(steps)
            identity = tuple(each.meta.uid for each in revision.snapshots), to.shares
            if identity not in self._plain:
                self._plain[identity] = await in_slices(steps)
                self._trim()
            return revision, self._plain[identity]

    def _overrides(self, binding: Binding) -> list[OverrideSnapshot]:
        snapshots = []
        for key in override_keys(binding.release):
            foreign = binding.meta.namespace and key.namespace not in ("", binding.meta.namespace)
            if foreign or (snapshot := self._hub.override_snapshots.get(key)) is None:
                raise OverrideMissing(f"the override snapshot {key} no longer exists")
            snapshots.append(snapshot)
        if binding.release.inputs and binding.release.inputs.digest != content_digest(snapshots):
            listed = ", ".join(str(each.meta.key) for each in snapshots)
            raise OverrideMissing(f"one of the override snapshots {listed} was replaced under the same name")
        return snapshots

    def _trim(self) -> None:
        size = sum(len(work.manifests) for works in self._plain.values() for work in works)
        while len(self._plain) > 1 and (size > _CACHE_BYTES or len(self._plain) > _CACHE_ENTRIES):
            size -= sum(len(work.manifests) for work in self._plain.popitem(last=False)[1])
