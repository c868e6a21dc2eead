"""The state machine of a planned run. It is handed the time, and returns the writes instead of making them."""

from collections.abc import Callable

from fleet.api.conditions import FALSE, TRUE, UNKNOWN
from fleet.api.meta import Json
from fleet.api.strategy import scaled
from fleet.api.times import format_duration
from fleet.api.wording import command, listed
from fleet.delivery.deadlines import overdue_at
from fleet.delivery.intents import Hold
from fleet.delivery.runs.plan import deadline_of
from fleet.delivery.runs.step import Abort, Step, Verdict
from fleet.delivery.runs.surroundings import Surroundings, invalidation_reason, is_current, obstacle, superseded_by
from fleet.delivery.runs.tasks import Tasks
from fleet.model.views.binding import BOUND, Binding, Release
from fleet.model.views.holds import OUT_OF_CONTACT
from fleet.model.views.run import AFTER, BEFORE, INITIALIZE, STOP, SUPERSEDED, UNPROVEN, UPDATED_BY, Run
from fleet.model.views.run_status import ANALYSIS, SKIPPED, ClusterProgress, Part, RunProgress, StageProgress

STUCK_SECONDS = 300
_NAMED = 3

Gate = Callable[[Binding, Release | None], Hold | None]
"""Is asked before a binding gets a release or, with None, is removed."""


def advance(run: Run, progress: RunProgress, around: Surroundings, now: float, gate: Gate = lambda *_: None) -> Step:
    """Go as far as the fleet allows. A step whose status is lost is taken again, without a write being repeated."""
    return _Pass(run, progress.copy(), around, now, gate).take()


def _latest_news(stage: StageProgress) -> float:
    """Nothing records when a held cluster's turn came, but it was no later than this."""
    return max(condition.since for each in (stage, *stage.clusters) for condition in each.conditions)


class _Pass:
    def __init__(self, run: Run, progress: RunProgress, around: Surroundings, now: float, gate: Gate) -> None:
        self._run, self._progress, self._around, self._now, self._gate = run, progress, around, now, gate
        self._step = Step(progress, run.meta.generation, now)
        self._set, self._wake = self._step.set, self._step.wake
        self._waiting: dict[str, Hold] = {}
        """By cluster whose turn has come, why it is held."""
        self._stopping = run.state == STOP

    def take(self) -> Step:
        progress = self._progress
        self._restamp()
        if progress.finished:
            return self._step
        if successor := superseded_by(self._run, progress, self._around):
            self._give_up(SUPERSEDED, f"It is superseded by {successor}")
        elif cause := invalidation_reason(self._run, progress, self._around):
            self._fail(Abort(cause))
        elif self._run.state != INITIALIZE and self._around.policy is not None:
            stages = zip(progress.stages, progress.strategy["stages"], strict=True)
            if all(self._stage(stage, spec) for stage, spec in stages) and self._delete_stage(progress.deletion):
                self._end(progress, TRUE, "UpdateRunSucceeded", f"Revision {progress.revision} is rolled out")
        return self._step

    def _stage(self, stage: StageProgress, spec: Json) -> bool:
        """Returns whether the stage has succeeded."""
        if stage.finished:
            return True
        tasks = Tasks(self._run, self._around, self._step, stage, spec)
        try:
            if self._stopping:
                self._follow(stage, spec)
                self._report_stop(stage)
            elif not stage.clusters:
                self._end_stage(stage, TRUE, "StageUpdatingSkippedNoClusters", "No cluster is in this stage")
            elif (
                tasks.advance(BEFORE)
                and self._clusters(stage, spec)
                and self._proves(stage, tasks)
                and tasks.advance(AFTER)
            ):
                self._end_stage(stage, TRUE, "StageUpdatingSucceeded")
        except Abort as abort:
            self._end_stage(stage, FALSE, "StageUpdatingFailed", str(abort))
            self._fail(abort)
            return False
        return stage.finished

    def _proves(self, stage: StageProgress, tasks: Tasks) -> bool:
        """Whether the stage's clusters can speak for the release. Whoever starts a run by hand judges that alone."""
        guards_others = stage is not [each for each in self._progress.stages if each.clusters][-1]
        is_idle = tasks.has_only_idle_clusters()
        if any(each.type == ANALYSIS and not each.finished for each in stage.after) or (is_idle and guards_others):
            proves = bool(tasks.witnesses())
        else:
            proves = not self._run.is_automatic or any(each.passed for each in stage.clusters)
        if not proves:
            way_on = command("rollout retry", *self._run.placement) if self._run.is_automatic else "a new run"
            clusters = listed([each.name for each in stage.clusters])
            message = f"Stage {stage.name} proves nothing: " + (
                f"the share of {clusters} is zero. Give it a min in policy.replicas"
                if is_idle
                else f"the placement has left {clusters}. Give the stage a cluster, or go on without one with {way_on}"
            )
            self._set(stage, "Progressing", FALSE, "StageUpdatingUnproven", message)
            self._set(self._progress, "Progressing", FALSE, UNPROVEN, message)
        return proves

    def _clusters(self, stage: StageProgress, spec: Json) -> bool:
        if all(each.finished for each in stage.clusters):
            return True
        self._begin(stage)
        self._follow(stage, spec)
        window = max(1, scaled(spec.get("maxConcurrency", 1), len(stage.clusters), round_up=False))
        free = window - sum(each.in_flight for each in stage.clusters)
        for cluster in (each for each in stage.clusters if not each.conditions):
            if free <= 0:
                break
            self._start(cluster)
            hold = self._waiting.get(cluster.name)
            free -= not cluster.finished and not (hold and hold.is_planned)
        failures = sum(each.failed for each in stage.clusters)
        self._follow_deadline(stage, spec)
        if sum(each.failed for each in stage.clusters) > failures:
            self._wake(self._now)  # Its slot is free.
        self._report_run(stage, TRUE, "UpdateRunProgressing", f"Updating stage {stage.name}{self._holds_in_words()}")
        return all(each.finished for each in stage.clusters)

    def _start(self, cluster: ClusterProgress) -> None:
        binding = self._around.selected(cluster.name)
        if binding is None or self._is_current(binding, cluster):
            self._observe(cluster, binding)
        elif lost := self._around.lost(cluster.release):
            raise Abort(f"{cluster.name} needs {lost}, which was deleted")
        elif hold := self._gate(binding, cluster.release):
            self._waiting[cluster.name] = hold
            # Nothing else would finish what an earlier run left half written, and until then no report can come.
            if binding.state == BOUND and binding.fresh("RolloutStarted") is None:
                self._step.announce.append(binding)
        else:
            self._step.bind.append((binding, cluster.release))
            self._set(cluster, "Started", TRUE, "ClusterUpdatingStarted")

    def _holds_in_words(self) -> str:
        return "".join(f"; {name} waits because {x.message}" for name, x in list(self._waiting.items())[:_NAMED])

    def _follow(self, stage: StageProgress, spec: Json) -> None:
        """Look at the clusters in flight, and at any that this run bound without getting to record it."""
        for cluster in (each for each in stage.clusters if not each.finished):
            binding = self._around.selected(cluster.name)
            ours = binding is not None and binding.meta.annotations.get(UPDATED_BY) == self._run.meta.name
            unrecorded = binding and ours and not binding.is_available and self._is_current(binding, cluster)
            if cluster.in_flight or (unrecorded and all(task.finished for task in stage.before)):
                self._observe(cluster, binding)
        self._follow_deadline(stage, spec)

    def _follow_deadline(self, stage: StageProgress, spec: Json) -> None:
        if (allowed := deadline_of(spec)) is None:
            return
        for cluster in (each for each in stage.clusters if not each.finished):
            hold, started = self._waiting.get(cluster.name), cluster.get("Started")
            if not started and not (hold and hold.reason in OUT_OF_CONTACT):
                continue
            # The stamp is rounded down to a second.
            since = 1 + (started.since if started else _latest_news(stage))
            if (due := overdue_at(since, allowed, self._around.listening_since)) > self._now:
                self._wake(due)
                continue
            why = self._obstacle(cluster.name).rstrip(".")
            self._waiting.pop(cluster.name, None)
            cause = f"{cluster.name} was not available within {format_duration(allowed)} ({why})"
            self._set(cluster, "Succeeded", FALSE, "ClusterUpdatingFailed", cause)
            failures = sum(each.failed for each in stage.clusters)
            tolerated = scaled(spec.get("maxFailures", 0), len(stage.clusters), round_up=False)
            if failures > tolerated or all(each.finished and not each.passed for each in stage.clusters):
                raise Verdict(cause if failures == 1 else f"{failures} clusters of stage {stage.name} failed; {cause}")

    def _observe(self, cluster: ClusterProgress, binding: Binding | None) -> None:
        if binding is None:
            gone = "has left the fleet" if not self._around.is_member(cluster.name) else "is no longer selected"
            self._succeed(cluster, f"{SKIPPED}{cluster.name} {gone}")
        elif binding.state != BOUND and not binding.has_run:
            self._succeed(cluster, f"{SKIPPED}{cluster.name} was evicted during its update")
        elif not self._is_current(binding, cluster):
            other = binding.meta.annotations.get(UPDATED_BY, self._run.meta.name)
            by = f"the run {other}" if other != self._run.meta.name else "another writer"
            cause = f"{by} has pre-empted it on {cluster.name}, with {binding.release.snapshot}"
            self._set(cluster, "Succeeded", FALSE, "ClusterUpdatingFailed", f"The update failed: {cause}")
            raise Abort(cause)
        elif binding.has("RolloutStarted") and binding.is_available and self._around.serves(binding):
            self._succeed(cluster)
        else:
            self._set(cluster, "Started", TRUE, "ClusterUpdatingStarted")
            if not binding.has("RolloutStarted"):
                self._step.announce.append(binding)

    def _delete_stage(self, stage: StageProgress) -> bool:
        spared = self._spared(stage)
        for cluster in (each for each in stage.clusters if not each.finished):
            if cluster.in_flight or not self._stopping:
                self._empty(cluster, spared)
        if self._stopping:
            self._report_stop(stage)
            return False
        self._begin(stage)
        self._report_run(
            stage, TRUE, "UpdateRunProgressing", f"Emptying the clusters no longer chosen{self._holds_in_words()}"
        )
        if all(each.finished for each in stage.clusters):
            self._end_stage(stage, TRUE, "StageUpdatingSucceeded")
        return stage.finished

    def _empty(self, cluster: ClusterProgress, spared: list[str]) -> None:
        if cluster.name in spared:
            self._succeed(cluster, f"{SKIPPED}it keeps its copy, as a cluster that was to take over has gone")
        elif dropped := self._around.dropped(cluster.name):
            holds = [(each, self._gate(each, None)) for each in dropped if not each.meta.terminating]
            self._step.delete += [each for each, hold in holds if hold is None]
            if hold := next((hold for _, hold in holds if hold), None):
                self._waiting[cluster.name] = hold
                return
            self._set(cluster, "Started", TRUE, "ClusterUpdatingStarted")
        elif self._around.selected(cluster.name) and not cluster.in_flight:
            self._succeed(cluster, f"{SKIPPED}{cluster.name} has been selected again")
        else:
            self._succeed(cluster)

    def _spared(self, stage: StageProgress) -> list[str]:
        """The old copies that must stay, or the loss of their successors would leave the placement short."""
        around = self._around
        bound = {each.cluster for each in map(around.selected, around.bindings) if each and each.state == BOUND}
        lost = sum(each.name not in bound for each in self._progress.clusters())
        short = ((around.policy.wanted if around.policy else None) or 1) - len(bound)
        running = [
            cluster.name
            for cluster in sorted(stage.clusters, key=lambda each: not each.skipped)
            if around.is_member(cluster.name)
            and any(each.has_run and not each.meta.terminating for each in around.dropped(cluster.name))
        ]
        return running[: max(0, min(lost, short))]

    def _report_stop(self, stage: StageProgress) -> None:
        for task in stage.after:  # Nothing is measured meanwhile, which says nothing of the provider.
            task.tally = task.tally._replace(no_data_since=None)
        if any(each.in_flight for each in stage.clusters):
            status, word, message = UNKNOWN, "Stopping", "Waiting for the clusters that have started"
        else:
            status, word, message = FALSE, "Stopped", "Set spec.state to Run to go on"
        self._set(stage, "Progressing", status, f"StageUpdating{word}", message)
        self._report_run(stage, status, f"UpdateRun{word}", message)

    def _report_run(self, stage: StageProgress, status: str, reason: str, message: str) -> None:
        """Set the run's `Progressing` as given, unless a cluster is overdue."""
        since = {}
        if stage is not self._progress.deletion:
            since = {x.name: started.since for x in stage.clusters if x.in_flight and (started := x.get("Started"))}
        if held := [name for name, hold in self._waiting.items() if not hold.is_planned]:
            since |= dict.fromkeys(held, _latest_news(stage))
        overdue = [name for name, at in since.items() if at + STUCK_SECONDS <= self._now]
        for name in since.keys() - overdue:
            self._wake(since[name] + STUCK_SECONDS)
        if overdue:
            causes = "; ".join(f"{name}: {self._obstacle(name)}" for name in overdue[:_NAMED])
            status, reason, message = FALSE, "UpdateRunStuck", f"Stage {stage.name} is stuck on {causes}"
        self._set(self._progress, "Progressing", status, reason, message)

    def _obstacle(self, cluster: str) -> str:
        hold = self._waiting.get(cluster)
        return hold.message if hold else obstacle(self._around.selected(cluster))

    def _is_current(self, binding: Binding, cluster: ClusterProgress) -> bool:
        return is_current(binding, cluster.release, self._progress.apply_strategy)

    def _begin(self, stage: StageProgress) -> None:
        stage.start = stage.start or float(int(self._now))
        self._set(stage, "Progressing", TRUE, "StageUpdatingStarted")

    def _succeed(self, cluster: ClusterProgress, message: str = "") -> None:
        self._set(cluster, "Started", TRUE, "ClusterUpdatingStarted")
        self._set(cluster, "Succeeded", TRUE, "ClusterUpdatingSucceeded", message)

    def _fail(self, abort: Abort) -> None:
        advice = "" if self._run.is_automatic else ". Create a new run to go on"
        self._progress.verdict = str(abort) if isinstance(abort, Verdict) else ""
        what = "The release has failed" if self._progress.verdict else "The run was aborted"
        self._give_up("UpdateRunFailed", f"{what}: {abort}{advice}")

    def _give_up(self, reason: str, message: str) -> None:
        step, unsent = self._step, {binding.cluster for binding, _ in self._step.bind}
        for cluster in (each for each in self._progress.clusters() if each.name in unsent):
            cluster.conditions = ()
        step.ask, step.bind, step.announce, step.delete, step.inquire, step.wake_at = [], [], [], [], [], None
        self._end(self._progress, FALSE, reason, message)

    def _end_stage(self, stage: StageProgress, status: str, reason: str, message: str = "") -> None:
        stage.end = float(int(self._now))
        if status == TRUE:
            stage.start = stage.start or stage.end
        self._end(stage, status, reason, message)

    def _end(self, part: Part, status: str, reason: str, message: str) -> None:
        self._set(part, "Progressing", FALSE, reason, message)
        self._set(part, "Succeeded", status, reason, message)

    def _restamp(self) -> None:
        progress, generation = self._progress, self._run.meta.generation
        if any(each.generation != generation for each in progress.conditions):
            for part in (*progress.outline(), *progress.clusters(), *progress.deletion.clusters):
                part.conditions = tuple(each._replace(generation=generation) for each in part.conditions)
