"""The one definition of whether a cluster is in contact."""

import math
from collections.abc import Callable, Iterable

from fleet.api import names
from fleet.api.meta import Key
from fleet.api.store import Cache
from fleet.model.views.cluster import InternalMemberCluster, MemberCluster

SILENT_PERIODS = 2.2
"""Two heartbeat periods, with room for the jitter of the second heartbeat."""
_Beating = MemberCluster | InternalMemberCluster


class Liveness:
    """A cluster is *silent* once it has missed two heartbeats, and otherwise in contact.

    A member's clock may be wrong, so a heartbeat counts from when it arrived here. Its own stamp counts only where the
    arrival says nothing: for the first one seen, and for the first after a gap.

    Agents write to their InternalMemberClusters, and the hub copies from there. Where both kinds are cached, a hub that
    is behind with its copying, as after a restart, takes nobody for silent.
    """

    def __init__(
        self, clusters: Cache[MemberCluster], internals: Cache[InternalMemberCluster], clock: Callable[[], float]
    ) -> None:
        self._clusters, self._clock = clusters, clock
        self._copied: dict[str, float] = {}
        self._reported: dict[str, float] = {}
        self._silent_from: dict[str, float] = {}
        clusters.on_change(self._cluster_changed)
        internals.on_change(self._internal_changed)

    def last_heard(self, cluster: str) -> float:
        """0 if it has never sent a heartbeat."""
        return max(self._copied.get(cluster, 0.0), self._reported.get(cluster, 0.0))

    def silent_from(self, cluster: str) -> float:
        """When it turns silent, unless it is heard from before. Never, for a cluster that does not exist."""
        return self._silent_from.get(cluster, math.inf)

    def is_silent(self, cluster: str, now: float) -> bool:
        return now >= self._silent_from.get(cluster, math.inf)

    def silent(self, now: float, among: Iterable[str] | None = None) -> set[str]:
        due = self._silent_from
        return {name for name in (due if among is None else among) if now >= due.get(name, math.inf)}

    def _cluster_changed(self, old: MemberCluster | None, new: MemberCluster | None) -> None:
        if cluster := new or old:
            self._note(self._copied, cluster.meta.name, old, new)

    def _internal_changed(self, old: InternalMemberCluster | None, new: InternalMemberCluster | None) -> None:
        # A member can make further objects of this kind in its namespace, and must not speak for another cluster.
        if (internal := new or old) and internal.meta.namespace == names.member_namespace(internal.meta.name):
            self._note(self._reported, internal.meta.name, old, new)

    def _note(self, heard: dict[str, float], name: str, old: _Beating | None, new: _Beating | None) -> None:
        before, stamp = (each.heartbeat if each else None for each in (old, new))
        cluster = self._clusters.get(Key("", name))
        patience = SILENT_PERIODS * cluster.heartbeat_period if cluster else 0.0
        if stamp is None:
            heard.pop(name, None)
        elif stamp != before:
            follows_on = before is not None and 0 < stamp - before <= patience
            heard[name] = self._clock() if follows_on else min(self._clock(), stamp)
        if cluster is None:
            self._silent_from.pop(name, None)
        else:
            self._silent_from[name] = self.last_heard(name) + patience
