"""The member agents: they apply their Works, and report."""

from dataclasses import dataclass

from fleet.api import kinds, names
from fleet.api.conditions import FALSE, TRUE, Condition, stamped, write_conditions
from fleet.api.meta import Key
from tests.simulation.truth import BROKEN, REFUSED, UNTRACKABLE, Answer, Version


@dataclass
class Work:
    """A Work, and what its member has made of it."""

    key: Key
    binding: str
    version: Version
    running: Version | None = None
    pods_failing: bool = False
    answer: Answer | None = None
    """On `version`."""
    deleted: bool = False
    share: int | None = None


def answer(world, placement):
    for cluster in world.truth.clusters.values():
        work = world.truth.works.get((placement.key, cluster.name))
        if work is None or not cluster.connected or world.mishap(0.25):
            continue
        if work.deleted:
            del world.truth.works[placement.key, cluster.name]
            world.api.remove_finalizer(kinds.WORK, work.key, names.WORK_FINALIZER)
        elif (new := _apply(world, work, cluster.name)) != work.answer:
            work.answer = new
            world.api.write_status(kinds.WORK, work.key, _status(world, work))


def _apply(world, work, cluster):
    if work.version.revision.on(cluster) == REFUSED:
        return Answer(False, work.running is None or _pods_ready(work, cluster))
    is_new, work.running = work.running != work.version, work.version
    if work.version.revision.on(cluster) == UNTRACKABLE:
        return Answer(True, True, untrackable=True)
    still_starting = is_new and world.mishap(0.3)
    return Answer(True, _pods_ready(work, cluster) and not still_starting)


def _pods_ready(work, cluster):
    flaw = work.running.revision.on(cluster)
    return flaw == UNTRACKABLE or (flaw != BROKEN and not work.pods_failing)


def _status(world, work):
    applied, ready, untrackable = work.answer
    conditions = [Condition("Applied", TRUE if applied else FALSE, "Reported")]
    if applied:
        reason = "SomeManifestsAreNotAvailabilityTrackable" if untrackable else "Reported"
        conditions.append(Condition("Available", TRUE if ready else FALSE, reason))
    failures = [("ConfigMap", "Applied")] * (not applied) + [("Deployment", "Available")] * (not ready)
    stored = world.fleet.works.get(work.key)
    return {
        "conditions": write_conditions(stamped(conditions, stored.conditions, stored.meta.generation, world.truth.now)),
        "manifestConditions": [
            {
                "identifier": {"kind": kind, "name": "x"},
                "conditions": [{"type": type_, "status": FALSE, "reason": "No"}],
            }
            for kind, type_ in failures
        ],
    }
