"""What the two modes that go by capacity know of the clusters."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

from fleet.api.meta import ObjectId
from fleet.api.times import parse_time
from fleet.delivery.copies import Copy
from fleet.delivery.state import PlacementState
from fleet.model.replicas.room import Room
from fleet.model.replicas.totals import Totals
from fleet.model.replicas.workloads import Workload
from fleet.model.views.binding import Binding
from fleet.model.views.shares import replicas_in, workload_name

_REPORT_SECONDS = 3.0
"""An agent reports its usage again about a second after a workload has become available."""
_POLL_SECONDS, _STUCK_POLL_SECONDS = 0.25, 10.0


class Capacities:
    """Serves one decision. What it gives to one workload is not there for the next."""

    def __init__(self, state: PlacementState, patience: float) -> None:
        self._state, self._fleet, self._patience = state, state.fleet, patience
        self._room = cache(self._read_room)
        self._totals = cache(lambda placement: Totals.on(state.fleet.newest_master(placement)) or Totals())
        self.look_again_at: float | None = None

    def fit(self, cluster: str, workload: Workload, *, as_reported: bool) -> int:
        """Unless `as_reported`, replicas that are given out and do not run yet count as used."""
        return room.fit(workload.requests) if (room := self._room(cluster, as_reported)) else 0

    def take(self, cluster: str, workload: Workload, pods: int) -> None:
        if pods > 0 and (room := self._room(cluster, False)):
            room.take(workload.requests, pods)

    def are_awaited(self, clusters: Iterable[str]) -> bool:
        """Whether a report is about to come that will show replicas which have just started or ended."""
        for cluster in clusters:
            for binding in self._divided_on(cluster):
                since = _available_since(binding)
                if since and self._heartbeat(cluster) <= since > self._state.now - _REPORT_SECONDS:
                    self._look_again(self._state.now + _POLL_SECONDS)
                    return True
        return False

    def stuck(self, copy: Copy) -> Counter[str]:
        """By workload, the replicas that have fitted on no node for too long."""
        found, now = Counter[str](), self._state.now
        for work in self._fleet.works_of[self._state.key, copy.cluster] if copy.is_down and not copy.silent else ():
            for entry in work.problems.unpack() if work.problems and work.fresh("Available") else ():
                if (report := entry.get("unschedulable")) is None:
                    continue
                due = parse_time(report["since"]) + self._patience
                self._look_again(due if due > now else now + _STUCK_POLL_SECONDS)
                found[workload_name(ObjectId.from_wire(entry["identifier"]))] += max(0, report["count"]) * (due <= now)
        return found

    def _read_room(self, cluster: str, as_reported: bool) -> Room | None:
        if (member := self._fleet.cluster(cluster)) is None:
            return None
        room = Room(member.scheduling)
        for binding in () if as_reported else self._divided_on(cluster):
            is_reported = self._heartbeat(cluster) >= _available_since(binding)
            for workload in self._totals(binding.placement).workloads:
                running = replicas_in(binding.served_shares, workload.name) if is_reported else 0
                room.take(workload.requests, max(0, (replicas_in(binding.shares, workload.name) or 0) - (running or 0)))
        return room

    def _divided_on(self, cluster: str) -> list[Binding]:
        return self._fleet.divided_on[cluster]

    def _heartbeat(self, cluster: str) -> float:
        return (member.heartbeat or 0.0) if (member := self._fleet.cluster(cluster)) else 0.0

    def _look_again(self, at: float) -> None:
        self.look_again_at = min(at, self.look_again_at or at)


def _available_since(binding: Binding) -> float:
    return available.since if (available := binding.fresh("Available")) and available.is_true else 0.0
