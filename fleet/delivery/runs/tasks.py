"""The approvals, timed waits and analyses before and after a stage."""

from fleet.api.conditions import FALSE, TRUE
from fleet.api.meta import Json
from fleet.delivery.runs.analysis import Analysis, Inquiry, Round
from fleet.delivery.runs.plan import deadline_of, tasks_in, wait_of
from fleet.delivery.runs.step import Abort, Ask, Step, Verdict
from fleet.delivery.runs.surroundings import Surroundings
from fleet.model.views.run import BEFORE, RUN_UID, Approval, Run
from fleet.model.views.run_status import ANALYSIS, APPROVAL, StageProgress, TaskProgress


class Tasks:
    def __init__(self, run: Run, around: Surroundings, step: Step, stage: StageProgress, spec: Json) -> None:
        self._run, self._around, self._step, self._stage, self._spec = run, around, step, stage, spec

    def advance(self, when: str) -> bool:
        """Returns whether they have all finished."""
        stage, step = self._stage, self._step
        tasks = stage.before if when == BEFORE else stage.after
        if all(task.finished for task in tasks):
            return True
        message = f"The updateRun is waiting for {when}-stage tasks in stage {stage.name} to complete"
        step.set(stage, "Progressing", FALSE, "StageUpdatingWaiting", message)
        for position, (task, spec) in enumerate(zip(tasks, tasks_in(self._spec, when), strict=True)):
            if task.finished:
                continue
            if task.type == APPROVAL:
                self._approval(task, when)
            elif task.type == ANALYSIS:
                self._analysis(task, position, analysis := Analysis.from_wire(spec["analysis"]))
                message += f"; its analysis has {analysis.in_words(task.tally)}"
            elif (deadline := stage.deadline(wait_of(spec))) is not None and deadline > step.now:
                step.wake(deadline)
            else:
                step.set(task, "WaitTimeElapsed", TRUE, "AfterStageTaskWaitTimeElapsed")
        step.set(step.progress, "Progressing", FALSE, "UpdateRunWaiting", message)
        return all(task.finished for task in tasks)

    def witnesses(self) -> list[str]:
        """The clusters that have served the stage's release, and are still there to be measured."""
        bindings = (self._around.selected(each.name) for each in self._stage.clusters if each.passed)
        return [each.cluster for each in bindings if each and not self._around.tries_nothing(each)]

    def has_only_idle_clusters(self) -> bool:
        bindings = [self._around.selected(each.name) for each in self._stage.clusters if each.passed]
        return bool(bindings) and all(each and self._around.tries_nothing(each) for each in bindings)

    def _approval(self, task: TaskProgress, when: str) -> None:
        request, step, stage = self._around.approval(task.request), self._step, self._stage
        if request is not None and (request.run, request.stage) != (self._run.meta.name, stage.name):
            raise Abort(f"the approval request {task.request} is for stage {request.stage} of {request.run}")
        if request is None or not self._is_ours(request, task):
            step.ask.append(Ask(task.request, when, stage.name, request))
            request = None
        step.set(task, "ApprovalRequestCreated", TRUE, "StageTaskApprovalRequestCreated")
        if request is not None and request.granted:
            step.accept += [] if request.accepted else [request]
            step.set(task, "ApprovalRequestApproved", TRUE, "StageTaskApprovalRequestApproved")

    def _is_ours(self, request: Approval, task: TaskProgress) -> bool:
        if maker := request.meta.annotations.get(RUN_UID):
            return maker == self._run.meta.uid
        # KubeFleet does not mark the requests of a run that it began.
        return bool(task.conditions) and request.meta.created >= self._run.meta.created

    def _analysis(self, task: TaskProgress, position: int, analysis: Analysis) -> None:
        step, stage, patience = self._step, self._stage, deadline_of(self._spec)
        step.set(task, "AnalysisStarted", TRUE, "AnalysisStarted")
        # The first measurement waits too: a moment after an update, the metrics are still those of the release before.
        due = analysis.next_at(task.tally, patience) if task.tally.latest else stage.deadline(analysis.interval)
        if due is not None and due > step.now:
            step.wake(due)
            return
        round_ = Round(stage.name, position, task.tally.taken)
        asked, unaskable = analysis.queries_for({name: self._around.labels_of(name) for name in self.witnesses()})
        if (readings := self._around.readings.get(round_)) is None and asked:
            step.inquire.append(Inquiry(round_, analysis.provider, asked))
            return
        task.tally = task.tally.adding(analysis.judge([*(readings or ()), *unaskable], step.now))
        if why := analysis.failure(task.tally, patience):
            raise Verdict(f"the analysis of stage {stage.name} failed, as {why}")
        if task.tally.good >= analysis.needed:
            step.set(task, "AnalysisPassed", TRUE, "AnalysisPassed", analysis.in_words(task.tally))
        else:
            step.wake(analysis.next_at(task.tally, patience))
