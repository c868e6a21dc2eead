"""Plans a new run from the hub's caches, and decides how long to wait for what it lacks."""

from dataclasses import dataclass

from fleet.api import names
from fleet.api.meta import Key
from fleet.api.times import format_duration
from fleet.delivery.runs.plan import Absent, Unfit, plan_in
from fleet.hub.context import Hub
from fleet.hub.revisions import Revisions, TooLarge
from fleet.hub.selection.live import Doubtful, NotYet
from fleet.model.views.run import Run
from fleet.model.views.run_status import RunProgress
from fleet.model.views.snapshots import Revision
from fleet.runtime import clock

PATIENCE_SECONDS = 600.0
"""For what is absent or not yet scheduled."""
_GRACE_SECONDS = 2.0
"""For bad input, since the edit that mends it may be part of the same sync."""
_SETTLE_SECONDS = 0.25
"""For objects that were applied just before the run to reach the caches."""


@dataclass(frozen=True, slots=True)
class Waiting:
    seconds: float
    """Until the next attempt."""
    why: str = ""
    """Empty for a wait that is too short to mention."""


class Planner:
    def __init__(self, hub: Hub, revisions: Revisions) -> None:
        self._hub, self._revisions = hub, revisions
        self._first_met: dict[Key, dict[str, float]] = {}

    def forget(self, run: Key) -> None:
        self._first_met.pop(run, None)

    async def attempt(self, run: Run) -> RunProgress | Waiting:
        """Raises Unfit once waiting has not helped."""
        try:
            self._stages(run)
            if (left := _SETTLE_SECONDS - self._age(run, "ready")) > 0:
                return Waiting(left)
            revision = self._named_revision(run) if run.revision else await self._new_revision(run)
            return self._with_releases(run, self._stages(run), revision)
        except (Absent, NotYet, Doubtful) as lack:
            age, why = self._age(run, "absent"), str(lack).rstrip(".")
            if age >= PATIENCE_SECONDS:
                raise Unfit(f"after {format_duration(PATIENCE_SECONDS)}, {why}") from None
            return Waiting(0.1) if age < 1 else Waiting(1.0, why)
        except (Unfit, TooLarge) as fault:
            if self._age(run, "unfit") >= _GRACE_SECONDS:
                raise Unfit(str(fault)) from None
            return Waiting(0.25)

    def _age(self, run: Run, situation: str) -> float:
        """Counted by this process, so that a hub which was down does not give up at once."""
        now = clock.monotonic()
        return now - self._first_met.setdefault(run.meta.key, {}).setdefault(situation, now)

    def _stages(self, run: Run) -> RunProgress:
        hub, key = self._hub, run.placement
        placement, policy, snapshotted = hub.placements.get(key), hub.state.latest_policy(key), hub.snapshotted.get(key)
        unscheduled = placement and (policy is None or policy.placement_generation < placement.meta.generation)
        if unscheduled and snapshotted and snapshotted.invalid:
            raise Unfit(f"the selectors of {key.name} are invalid: {snapshotted.invalid}")
        return plan_in(hub.state, run)

    def _named_revision(self, run: Run) -> Revision:
        key, text = run.placement, run.revision
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise Unfit(f"resourceSnapshotIndex {text!r} is not an integer >= 0; correct it, or leave it out")
        if revision := self._hub.state.revision(key, names.resource_snapshot_name(key.name, int(text))):
            return revision
        kept = sorted(each.index or 0 for each in self._hub.state.masters(key))
        fate = (
            "is damaged" if int(text) in kept else "was pruned" if kept and int(text) < kept[-1] else "does not exist"
        )
        choice = f"choose one of {', '.join(map(str, kept[-10:]))}, or " if kept else ""
        raise Unfit(f"revision {text} of {key.name} {fate}; {choice}leave the index out to roll out what the hub holds")

    async def _new_revision(self, run: Run) -> Revision:
        if (placement := self._hub.placements.get(run.placement)) is None:
            raise Absent(f"the placement {run.placement.name} does not exist")
        selection = self._revisions.selections.select(placement)
        if selection.invalid:
            raise Unfit(f"the selectors of {placement.meta.name} are invalid: {selection.invalid}")
        if selection.unmatched and self._age(run, "unmatched") < _GRACE_SECONDS:
            raise Absent(f"the hub has nothing for {selection.unmatched[0]}")
        return await self._revisions.snapshot(placement, selection.entries)

    def _with_releases(self, run: Run, progress: RunProgress, revision: Revision) -> RunProgress:
        desired = self._hub.state.releases.of(run.placement, revision)
        if desired.waiting_for:
            raise Absent(f"the override {desired.waiting_for[0]} has no snapshot")
        progress.revision = str(revision.index)
        for cluster in progress.clusters():
            cluster.release = desired.release(cluster.name)
        return progress
