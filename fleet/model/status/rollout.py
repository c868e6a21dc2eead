"""What a placement's status says of rejected releases, pauses, staged runs and shares. Pure."""

from collections.abc import Sequence

from fleet.api.wording import command, listed
from fleet.model.status.clusters import ClusterStatus
from fleet.model.status.facts import Facts
from fleet.model.views.holds import PAUSED
from fleet.model.views.provenance import Provenance
from fleet.model.views.rollout import Attempt, Outcome, RolloutRecord
from fleet.model.views.run import STOP, UNPROVEN, UPDATED_BY, Run
from fleet.model.views.run_status import APPROVAL
from fleet.model.views.shares import replicas_in, workload_id
from fleet.model.views.snapshots import index_in

ROLLED_BACK, ROLLOUT_FAILED = "RolledBack", "RolloutFailed"
ON_PURPOSE = "runs on purpose"
Blocker = tuple[str, str]


def rejection(facts: Facts) -> Blocker | None:
    placement, rejected = facts.placement, facts.placement.rollout.rejection
    if rejected is None or facts.edition is None or facts.edition.digest != rejected.edition.digest:
        return None
    key, safe = placement.meta.key, placement.rollout.safe
    if placement.request:
        return "RolloutInProgress", "The hub has yet to take up a request for an undo or a retry"
    if safe and safe.edition.differs_only_in_strategy(rejected.edition):
        why = f"The change of the apply strategy has failed: {rejected.cause}"
        return ROLLOUT_FAILED, f"{why}. It is not rolled back; edit it, or run {command('rollout retry', *key)}"
    same_revision = safe and safe.edition.revision == rejected.edition.revision and safe.edition != rejected.edition
    what = f"{'The change of overrides to revision' if same_revision else 'Revision'} {rejected.edition.revision}"
    advice = f"Change it, or run {command('rollout retry', *key)}"
    if rejected.outcome is Outcome.FAILED:
        undo = command("rollout undo", *key)
        return ROLLOUT_FAILED, f"{what} has failed and goes no further: {rejected.cause}. {advice} or {undo}"
    going, staying = facts.rollback.sort(facts.bindings) if facts.rollback else ([], [])
    parts = [f"{what} was undone" if rejected.outcome is Outcome.UNDONE else f"{what} has failed: {rejected.cause}"]
    others = [x for x in facts.bindings if x.has_run and x.is_selected and x.cluster not in going + staying]
    given = {x.cluster: Provenance.among(x.meta.annotations) for x in others if placement.pipeline and safe}
    unproven = sorted(name for name, each in given.items() if each and each.time > placement.rollout.safe_until)
    running = {index_in(each.release.snapshot) for each in others if each.cluster not in unproven}
    if going:
        parts.append(
            f"It is being rolled back{f' to revision {safe.edition.revision}' if safe else ''} on {listed(going)}"
        )
    elif running:
        parts.append(f"The fleet is back on revision {' and '.join(map(str, sorted(running)))}")
    if unproven:
        undo = command("rollout undo", *key)
        parts.append(f"An earlier release that never passed all stages stays on {listed(unproven)}, until {undo}")
    if staying:
        parts.append(f"The failed copy stays on {listed(staying)}, where there is no earlier release to go back to")
    return ROLLED_BACK, ". ".join([*parts, advice])


def pause(facts: Facts, behind: Sequence[str]) -> Blocker | None:
    waiting = sorted({cluster for each in facts.holds if each.reason == PAUSED for cluster in each.clusters})
    if not facts.placement.is_paused or not (waiting or behind):
        return None
    resume = command("rollout resume", *facts.placement.meta.key)
    return PAUSED, f"The rollout is paused before {listed(waiting or behind)}; run {resume} to go on"


def pipeline(facts: Facts, behind: Sequence[str]) -> Blocker | None:
    record = facts.placement.rollout
    if facts.placement.pipeline is None:
        return None
    if record.blocked:
        return "PipelineBlocked", f"No run can start: {record.blocked}"
    if (attempt := record.open) is not None:
        return _of_run(attempt, next((each for each in facts.runs if each.meta.name == attempt.run), None))
    safe, policy = record.safe, facts.policy.terms if facts.policy else ""
    if facts.bindings and not (safe and (safe.edition, safe.policy) == (facts.edition, policy)):
        aborted = record.last.cause if record.last and record.last.outcome is Outcome.ABORTED else ""
        return "RolloutInProgress", ". ".join(filter(None, ("The pipeline is about to start a run", aborted)))
    return ("RolloutInProgress", f"Waiting for {listed(behind)}") if behind else None


def _of_run(attempt: Attempt, run: Run | None) -> Blocker:
    subject = f"The run {attempt.run}, for revision {attempt.edition.revision},"
    if run is None or run.progress is None or (progressing := run.progress.get("Progressing")) is None:
        return "RolloutInProgress", f"{subject} is {'ending' if run and run.ending else 'starting'}"
    if run.state == STOP:
        return PAUSED, f"{subject} is stopped; run {command('run resume', *run.meta.key)} to go on"
    if progressing.reason == UNPROVEN:
        return "PipelineBlocked", f"{subject} waits: {progressing.message}"
    for stage in run.progress.stages:
        waiting = [each for each in (*stage.before, *stage.after) if each.conditions and not each.finished]
        if [each.type for each in waiting] == [APPROVAL]:
            approve = command("approve", *run.meta.key)
            return "WaitingForApproval", f"{subject} waits in stage {stage.name} for {approve}"
    return "RolloutInProgress", f"{subject} is under way: {progressing.message}"


def held_back_by_run(facts: Facts) -> str:
    """Says so if the last run that ended has put an older revision on all clusters, because it was asked to."""
    last = max(facts.runs, key=lambda each: each.order, default=None)
    if last is None or not (last.ending and last.ending.is_true and last.revision.isdecimal() and facts.revision):
        return ""
    running = {index_in(each.release.snapshot) for each in facts.bindings if each.has_run and each.is_selected}
    by_it = any(each.meta.annotations.get(UPDATED_BY) == last.meta.name for each in facts.bindings)
    if not by_it or running != {int(last.revision)} or int(last.revision) >= facts.revision.index:
        return ""
    return (
        f"Revision {last.revision} {ON_PURPOSE}: the run {last.meta.name} went back to it. "
        f"The hub's revision {facts.revision.index} waits for another run"
    )


def with_success(facts: Facts, progress: Sequence[ClusterStatus], now: float) -> RolloutRecord:
    """The record of a rolling update, which has succeeded once all clusters that are in contact serve its edition."""
    record, edition = facts.placement.rollout, facts.edition
    in_contact = [each for each in progress if each.cluster not in facts.silent_clusters]
    if facts.placement.external or record.rejected or edition is None or facts.policy is None:
        return record
    if not in_contact or not all(each.done for each in in_contact):
        return record
    if (last := record.last) and last.outcome is Outcome.SUCCEEDED and last.edition == edition:
        return record.without_last().adding(last._replace(policy=facts.policy.terms))
    return record.adding(Attempt(edition, facts.policy.terms, Outcome.SUCCEEDED, time_of_success(facts, now)))


def time_of_success(facts: Facts, now: float) -> float:
    given = filter(None, (Provenance.among(each.meta.annotations) for each in facts.bindings))
    return max([facts.placement.rollout.after(now), *(each.time for each in given)])


def undividable(facts: Facts) -> Blocker | None:
    if not (problem := facts.placement.rollout.division.problem):
        return None
    return "DivisionFailed", f"The replicas stay as they are: {problem}"


def scaling(facts: Facts) -> Blocker | None:
    if facts.placement.division is None:
        return None
    if facts.placement.request or facts.placement.rollout.division.rebalancing or facts.totals is None:
        return "Scaling", "The hub is working out the shares"
    running = [each.shares for each in facts.bindings if each.has_run and each.is_selected]
    for workload in facts.totals.workloads if running else ():
        given = [replicas_in(each, workload.name) for each in running]
        # An autoscaler has at least one replica on each cluster.
        slack = 0 if workload.max_replicas is None else len(running)
        if None in given or not 0 <= sum(filter(None, given)) - (workload.replicas or 0) <= slack:
            why = next((f": {each.message}" for each in facts.holds if each.action == "Scale"), "")
            return "Scaling", f"The shares of {workload_id(workload.name)} are changing{why}"
    return None
