"""The state machine of a planned run. It is handed the time, and returns the writes instead of making them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from fleet.api.conditions import FALSE, TRUE, UNKNOWN, Condition, with_condition
from fleet.api.meta import EMPTY, Json
from fleet.api.strategy import scaled
from fleet.delivery.runs.plan import tasks_in, wait_of
from fleet.delivery.runs.surroundings import Surroundings, invalidation_reason, is_current, obstacle
from fleet.model.views.binding import BOUND, Binding, Release
from fleet.model.views.run import AFTER, BEFORE, INITIALIZE, RUN_UID, STOP, UPDATED_BY, Approval, Run
from fleet.model.views.run_status import (
    APPROVAL,
    SKIPPED,
    ClusterProgress,
    Part,
    RunProgress,
    StageProgress,
    TaskProgress,
)

STUCK_SECONDS = 300
_NAMED = 3


class Ask(NamedTuple):
    """An approval request to create."""

    name: str
    when: str
    stage: str
    leftover: Approval | None
    """A request of that name which this run did not make."""


@dataclass(slots=True)
class Step:
    """The writes to make, in this order. `progress` is the status once they have all been made."""

    progress: RunProgress
    ask: list[Ask] = field(default_factory=list)
    accept: list[Approval] = field(default_factory=list)
    bind: list[tuple[Binding, Release]] = field(default_factory=list)
    put_off: list[Binding] = field(default_factory=list)
    """Their turn has come outside their windows. They take no slot meanwhile."""
    announce: list[Binding] = field(default_factory=list)
    """Bindings that have their release, and lack only `RolloutStarted`."""
    delete: list[Binding] = field(default_factory=list)
    wake_at: float | None = None


def advance(
    run: Run,
    progress: RunProgress,
    around: Surroundings,
    now: float,
    held: Mapping[str, str] = EMPTY,
    closed: Mapping[str, str] = EMPTY,
) -> Step:
    """Go as far as the fleet allows. A step whose status is lost is taken again, without a write being repeated.

    `held` has, by name, the bindings that may not be changed now, and why. `closed` has those outside their windows.
    """
    return _Pass(run, progress.copy(), around, now, held, closed).take()


class _Abort(Exception):
    pass


class _Pass:
    def __init__(
        self,
        run: Run,
        progress: RunProgress,
        around: Surroundings,
        now: float,
        held: Mapping[str, str],
        closed: Mapping[str, str],
    ) -> None:
        self._run, self._progress, self._around, self._now = run, progress, around, now
        self._held, self._closed, self._step = held, closed, Step(progress)
        self._waiting: dict[str, str] = {}
        """By cluster whose turn has come, why it is held."""
        self._stopping = run.state == STOP

    def take(self) -> Step:
        progress = self._progress
        self._restamp()
        if progress.finished:
            return self._step
        if cause := invalidation_reason(self._run, progress, self._around):
            self._fail(cause)
        elif self._run.state != INITIALIZE and self._around.policy is not None:
            stages = zip(progress.stages, progress.strategy["stages"], strict=True)
            if all(self._stage(stage, spec) for stage, spec in stages) and self._delete_stage(progress.deletion):
                self._end(progress, TRUE, "UpdateRunSucceeded", f"Revision {progress.revision} is rolled out")
        return self._step

    def _stage(self, stage: StageProgress, spec: Json) -> bool:
        """Returns whether the stage has succeeded."""
        if stage.finished:
            return True
        try:
            if self._stopping:
                self._follow(stage)
                self._report_stop(stage)
            elif not stage.clusters:
                self._end_stage(stage, TRUE, "StageUpdatingSkippedNoClusters", "No cluster is in this stage")
            elif self._tasks(stage, spec, BEFORE) and self._clusters(stage, spec) and self._tasks(stage, spec, AFTER):
                self._end_stage(stage, TRUE, "StageUpdatingSucceeded")
        except _Abort as abort:
            self._end_stage(stage, FALSE, "StageUpdatingFailed", str(abort))
            self._fail(str(abort))
            return False
        return stage.finished

    def _clusters(self, stage: StageProgress, spec: Json) -> bool:
        if all(each.finished for each in stage.clusters):
            return True
        self._begin(stage)
        self._follow(stage)
        window = max(1, scaled(spec.get("maxConcurrency", 1), len(stage.clusters), round_up=False))
        free = window - sum(each.in_flight for each in stage.clusters)
        for cluster in (each for each in stage.clusters if not each.conditions):
            if free <= 0:
                break
            self._start(cluster)
            free -= not cluster.finished and not self._is_put_off(cluster.name)
        self._report_run(stage, TRUE, "UpdateRunProgressing", f"Updating stage {stage.name}{self._holds_in_words()}")
        return all(each.finished for each in stage.clusters)

    def _start(self, cluster: ClusterProgress) -> None:
        binding = self._around.selected(cluster.name)
        if binding is None or self._is_current(binding, cluster):
            self._observe(cluster, binding)
        elif lost := self._around.lost(cluster.release):
            raise _Abort(f"{cluster.name} needs {lost}, which was deleted")
        elif why := self._closed.get(binding.meta.name):
            self._waiting[cluster.name] = why
            self._step.put_off.append(binding)
        elif why := self._held.get(binding.meta.name):
            self._waiting[cluster.name] = why
            # Nothing else would finish what an earlier run left half written, and until then no report can come.
            if binding.state == BOUND and binding.fresh("RolloutStarted") is None:
                self._step.announce.append(binding)
        else:
            self._step.bind.append((binding, cluster.release))
            self._set(cluster, "Started", TRUE, "ClusterUpdatingStarted")

    def _is_put_off(self, cluster: str) -> bool:
        return cluster in self._waiting and any(
            each.meta.name in self._closed for each in self._around.bindings[cluster]
        )

    def _holds_in_words(self) -> str:
        return "".join(f"; {name} waits because {why}" for name, why in list(self._waiting.items())[:_NAMED])

    def _follow(self, stage: StageProgress) -> None:
        """Look at the clusters in flight, and at any that this run bound without getting to record it."""
        for cluster in (each for each in stage.clusters if not each.finished):
            binding = self._around.selected(cluster.name)
            ours = binding is not None and binding.meta.annotations.get(UPDATED_BY) == self._run.meta.name
            unrecorded = binding and ours and not binding.is_available and self._is_current(binding, cluster)
            if cluster.in_flight or (unrecorded and all(task.finished for task in stage.before)):
                self._observe(cluster, binding)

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
            raise _Abort(cause)
        elif binding.has("RolloutStarted") and binding.is_available and self._around.serves(binding):
            self._succeed(cluster)
        else:
            self._set(cluster, "Started", TRUE, "ClusterUpdatingStarted")
            if not binding.has("RolloutStarted"):
                self._step.announce.append(binding)

    def _tasks(self, stage: StageProgress, spec: Json, when: str) -> bool:
        tasks = stage.before if when == BEFORE else stage.after
        if all(task.finished for task in tasks):
            return True
        message = f"The updateRun is waiting for {when}-stage tasks in stage {stage.name} to complete"
        self._set(stage, "Progressing", FALSE, "StageUpdatingWaiting", message)
        self._set(self._progress, "Progressing", FALSE, "UpdateRunWaiting", message)
        for task, task_spec in zip(tasks, tasks_in(spec, when), strict=True):
            if task.finished:
                continue
            if task.type == APPROVAL:
                self._approval(task, stage, when)
            elif (deadline := stage.deadline(wait_of(task_spec))) is not None and deadline > self._now:
                self._wake(deadline)
            else:
                self._set(task, "WaitTimeElapsed", TRUE, "AfterStageTaskWaitTimeElapsed")
        return all(task.finished for task in tasks)

    def _approval(self, task: TaskProgress, stage: StageProgress, when: str) -> None:
        request = self._around.approval(task.request)
        if request is not None and (request.run, request.stage) != (self._run.meta.name, stage.name):
            raise _Abort(f"the approval request {task.request} is for stage {request.stage} of {request.run}")
        if request is None or not self._is_ours(request, task):
            self._step.ask.append(Ask(task.request, when, stage.name, request))
            request = None
        self._set(task, "ApprovalRequestCreated", TRUE, "StageTaskApprovalRequestCreated")
        if request is not None and request.granted:
            self._step.accept += [] if request.accepted else [request]
            self._set(task, "ApprovalRequestApproved", TRUE, "StageTaskApprovalRequestApproved")

    def _is_ours(self, request: Approval, task: TaskProgress) -> bool:
        if maker := request.meta.annotations.get(RUN_UID):
            return maker == self._run.meta.uid
        # KubeFleet does not mark the requests of a run that it began.
        return bool(task.conditions) and request.meta.created >= self._run.meta.created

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
            if why := next((self._held[each.meta.name] for each in dropped if each.meta.name in self._held), None):
                self._waiting[cluster.name] = why
                return
            self._step.delete += [each for each in dropped if not each.meta.terminating]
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
        if self._waiting:
            # Nothing records when a held cluster's turn came, but it was no later than the stage's latest news.
            news = [condition.since for each in (stage, *stage.clusters) for condition in each.conditions]
            since |= {name: max(news) for name in self._waiting if not self._is_put_off(name)}
        overdue = [name for name, at in since.items() if at + STUCK_SECONDS <= self._now]
        for name in since.keys() - overdue:
            self._wake(since[name] + STUCK_SECONDS)
        if overdue:
            causes = "; ".join(f"{name}: {self._obstacle(name)}" for name in overdue[:_NAMED])
            status, reason, message = FALSE, "UpdateRunStuck", f"Stage {stage.name} is stuck on {causes}"
        self._set(self._progress, "Progressing", status, reason, message)

    def _obstacle(self, cluster: str) -> str:
        return self._waiting.get(cluster) or obstacle(self._around.selected(cluster))

    def _is_current(self, binding: Binding, cluster: ClusterProgress) -> bool:
        return is_current(binding, cluster.release, self._progress.apply_strategy)

    def _begin(self, stage: StageProgress) -> None:
        stage.start = stage.start or float(int(self._now))
        self._set(stage, "Progressing", TRUE, "StageUpdatingStarted")

    def _succeed(self, cluster: ClusterProgress, message: str = "") -> None:
        self._set(cluster, "Started", TRUE, "ClusterUpdatingStarted")
        self._set(cluster, "Succeeded", TRUE, "ClusterUpdatingSucceeded", message)

    def _fail(self, cause: str) -> None:
        unsent = {binding.cluster for binding, _ in self._step.bind}
        for cluster in (each for each in self._progress.clusters() if each.name in unsent):
            cluster.conditions = ()
        self._step = Step(self._progress, accept=self._step.accept)
        self._end(self._progress, FALSE, "UpdateRunFailed", f"The run was aborted: {cause}. Create a new run to go on")

    def _end_stage(self, stage: StageProgress, status: str, reason: str, message: str = "") -> None:
        stage.end = float(int(self._now))
        if status == TRUE:
            stage.start = stage.start or stage.end
        self._end(stage, status, reason, message)

    def _end(self, part: Part, status: str, reason: str, message: str) -> None:
        self._set(part, "Progressing", FALSE, reason, message)
        self._set(part, "Succeeded", status, reason, message)

    def _set(self, part: Part, type_: str, status: str, reason: str, message: str = "") -> None:
        new = Condition(type_, status, reason, message)
        part.conditions = with_condition(part.conditions, new, self._run.meta.generation, self._now)

    def _restamp(self) -> None:
        progress, generation = self._progress, self._run.meta.generation
        if any(each.generation != generation for each in progress.conditions):
            for part in (*progress.outline(), *progress.clusters(), *progress.deletion.clusters):
                part.conditions = tuple(each._replace(generation=generation) for each in part.conditions)

    def _wake(self, at: float) -> None:
        self._step.wake_at = min(at, self._step.wake_at or at)
