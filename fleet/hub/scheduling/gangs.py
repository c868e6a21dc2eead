"""Writes a gang's status, which is also the record that admits its members."""

from contextlib import nullcontext

from fleet.api.conditions import FALSE, TRUE, Condition, find, read_conditions, stamped, write_conditions
from fleet.api.kinds import GANG
from fleet.api.meta import Json, Key, without_empty
from fleet.api.store import Whole
from fleet.hub.context import Hub
from fleet.hub.scheduling.queue import SchedulingQueue
from fleet.runtime import clock
from fleet.runtime.slices import in_slices
from fleet.scheduler.admission import GangStep, advancing
from fleet.scheduler.gang import ADMITTED, RELEASED, TIMED_OUT, WAITING, Gang
from fleet.scheduler.policy import Placement

_MAX_MESSAGE = 512


async def reconcile_gang(hub: Hub, key: Key, queue: SchedulingQueue) -> float | None:
    cache, now = hub.state.scheduler_cache, clock.now()
    cached, gang = hub.gangs.get(key), cache.view.gangs.get(key.name)
    if cached is None or gang is None:
        return None
    # The search holds up its members' cycles, and room that appears meanwhile wakes only those that are filed.
    for member in cache.view.gang_members(gang.name) if gang.phase != ADMITTED else ():
        if member.key not in queue.open:
            queue.file(member.key, member)
    with queue.alone():
        step = await in_slices(advancing(gang, cache.view, now))
    if step.gang.phase == ADMITTED:
        status, timeout = _admitted_status(step.gang, cached, now), None
    else:
        status, timeout = _waiting_status(step, list(cache.view.gang_members(gang.name)), cached, now)
    if status != cached.status:
        try:
            with cache.assuming(gang, lambda _: step.gang) if step.outcomes else nullcontext():
                await hub.gangs.write_status(cached, status)
        except Exception:
            for outcome in step.outcomes:
                outcome.abandon()
            raise
        if status["phase"] != gang.phase:
            record = hub.events.warning if status["phase"] == TIMED_OUT else hub.events.normal
            record(GANG, cached.meta, f"Gang{status['phase']}", step.gang.message)
    return min(filter(None, (timeout, step.retry_after)), default=None)


def _admitted_status(gang: Gang, cached: Whole, now: float) -> Json:
    released = (
        Condition(RELEASED, TRUE, "BindingsCreated", "Its members may be rolled out.")
        if gang.released
        else Condition(RELEASED, FALSE, "CreatingBindings", "No member is rolled out until all have their bindings.")
    )
    conditions = [Condition(ADMITTED, TRUE, "QuorumPlaced", gang.message), released]
    return {
        "phase": ADMITTED,
        "members": [admission.to_wire() for admission in gang.record],
        "conditions": write_conditions(
            stamped(conditions, read_conditions(cached.status), cached.meta.generation, now)
        ),
    }


def _waiting_status(step: GangStep, members: list[Placement], cached: Whole, now: float) -> tuple[Json, float | None]:
    """Also gives the seconds until the timeout, whose clock starts with the first member."""
    old = read_conditions(cached.status)
    before = find(old, ADMITTED)
    since = max(before.since if before and before.is_false else now, min((x.created for x in members), default=now))
    left = since + step.gang.timeout - now
    phase = WAITING if left > 0 else TIMED_OUT
    conditions = stamped([Condition(ADMITTED, FALSE, phase, step.gang.message)], old, cached.meta.generation, now)
    entries = [
        without_empty({"name": name, "namespace": namespace, "message": step.misfits.get(str(key), "")[:_MAX_MESSAGE]})
        for key in sorted(member.key for member in members)
        for namespace, name in [key]
    ]
    status = without_empty({"phase": phase, "members": entries, "conditions": write_conditions(conditions)})
    return status, left if members and left > 0 else None
