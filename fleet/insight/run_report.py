"""Says how far a run has come, and what each stage waits for. Pure."""

from collections.abc import Iterator, Mapping

from fleet.api.conditions import is_true, read_conditions
from fleet.api.meta import Json
from fleet.api.times import format_time, parse_time
from fleet.api.wording import command
from fleet.delivery.runs.analysis import Analysis
from fleet.delivery.runs.plan import tasks_in, wait_of
from fleet.delivery.runs.surroundings import obstacle
from fleet.model.views.binding import Binding
from fleet.model.views.run import AFTER, INITIALIZE, STOP, Run
from fleet.model.views.run_status import ANALYSIS, APPROVAL, TIMED_WAIT, ClusterProgress, RunProgress, StageProgress

_PHASES = {
    "UpdateRunProgressing": "Updating",
    "StageUpdatingStarted": "Updating",
    "StageUpdatingSkippedNoClusters": "Empty",
}
_NAMED = 3
_LAST_TIME = parse_time("9999-12-31T23:59:59Z")
"""A strategy may ask for a wait that ends later than any time that can be written."""


def report(run: Run, bindings: Mapping[str, Binding], lacks: str = "") -> Json:
    """`bindings` are by cluster. `lacks` is the hub's word on why the run has no plan yet."""
    status = run.status.unpack()
    progress = RunProgress.from_wire(status, run.placement.name)
    phase, message = _phase(run, progress, lacks)
    stages = []
    if is_true(read_conditions(status), "Initialized"):
        specs = {spec["name"]: spec for spec in progress.strategy["stages"]}
        stages = [_stage(run, each, specs.get(each.name, {}), bindings) for each in progress.stages]
        if progress.deletion.clusters:
            stages.append(_stage(run, progress.deletion, None, bindings))
    return {
        "name": run.meta.name,
        "namespace": run.meta.namespace,
        "placement": run.placement.name,
        "strategy": run.strategy.name,
        "revision": progress.revision or run.revision,
        "state": run.state,
        "upToDate": _is_up_to_date(run, progress),
        "phase": phase,
        "message": message,
        "stages": stages,
    }


def _is_up_to_date(run: Run, progress: RunProgress) -> bool:
    latest = progress.get("Initialized" if run.state == INITIALIZE else "Progressing")
    return run.ending is not None or (latest is not None and latest.generation == run.meta.generation)


def _phase(run: Run, progress: RunProgress, lacks: str) -> tuple[str, str]:
    if run.ending:
        return (
            "Succeeded" if run.ending.is_true else "Superseded" if run.is_superseded else "Failed",
            run.ending.message,
        )
    if run.progress is None:
        return "Planning", lacks or "Waiting for the hub to plan it"
    progressing = progress.get("Progressing")
    if run.state == INITIALIZE:
        return "Planned", f"Start it with {command('run resume', *run.meta.key)}"
    if progressing is None or not _is_up_to_date(run, progress):
        return "Stopping" if run.state == STOP else "Starting", "The hub has yet to take up the change"
    phase = _word(progressing.reason)
    if phase == "Stopped":
        return phase, f"Go on with {command('run resume', *run.meta.key)}"
    if phase == "Waiting":
        return phase, ""
    if phase == "Updating":
        # The stages show the routine part of the message. What follows it names clusters that are held back.
        return phase, progressing.message.partition("; ")[2]
    return phase, progressing.message


def _stage(run: Run, stage: StageProgress, spec: Json | None, bindings: Mapping[str, Binding]) -> Json:
    """`spec` is None for the stage that empties clusters."""
    progressing = stage.get("Progressing")
    clusters = [_cluster(each, spec is None, bindings.get(each.name)) for each in stage.clusters]
    waits = []
    if progressing and not stage.finished and not run.ending:
        moving = [f"{each['name']}: {each['message']}" for each in clusters if each["phase"] == "Updating"]
        more = [f"{len(moving) - _NAMED} more clusters"] if len(moving) > _NAMED else []
        waits = [*moving[:_NAMED], *more, *([] if run.state == STOP else _tasks(run, stage, spec or {}))]
    phase = _word(progressing.reason) if progressing else "Pending"
    if progressing and not stage.finished and run.is_superseded:
        phase = "Superseded"
    return {
        "name": "(removal)" if spec is None else stage.name,
        "phase": phase,
        "analyses": list(_analyses(stage, spec or {})),
        "waitingFor": waits,
        "clusters": clusters,
    }


def _cluster(cluster: ClusterProgress, removal: bool, binding: Binding | None) -> Json:
    if outcome := cluster.get("Succeeded"):
        phase = "Skipped" if cluster.skipped else "Succeeded" if outcome.is_true else "Failed"
        return {"name": cluster.name, "phase": phase, "message": outcome.message}
    if cluster.in_flight:
        message = "being emptied" if removal else "available" if binding and binding.is_available else obstacle(binding)
        return {"name": cluster.name, "phase": "Updating", "message": message}
    return {"name": cluster.name, "phase": "Pending", "message": ""}


def _tasks(run: Run, stage: StageProgress, spec: Json) -> list[str]:
    asked = [task for task in (*stage.before, *stage.after) if task.conditions and not task.finished]
    waits = [f"approval: {command('approve', *run.meta.key)}" for task in asked if task.type == APPROVAL]
    for task, task_spec in zip(stage.after, tasks_in(spec, AFTER), strict=False):
        if task.type == ANALYSIS and task.conditions and not task.finished:
            waits.append(f"analysis: {Analysis.from_wire(task_spec['analysis']).in_words(task.tally)}")
        if task.type == TIMED_WAIT and not task.finished and (deadline := stage.deadline(wait_of(task_spec))):
            waits.append(f"timed wait until {format_time(min(deadline, _LAST_TIME))}")
    return waits


def _analyses(stage: StageProgress, spec: Json) -> Iterator[Json]:
    for task, task_spec in zip(stage.after, tasks_in(spec, AFTER), strict=False):
        if task.type == ANALYSIS and "analysis" in task_spec:
            yield {"measurements": []} | task_spec["analysis"] | task.tally.to_wire() | {"passed": task.finished}


def _word(reason: str) -> str:
    return _PHASES.get(reason) or reason.removeprefix("UpdateRun").removeprefix("StageUpdating")
