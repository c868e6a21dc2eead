"""Takes a reservation through its phases, and deletes it an hour after the last."""

import math
from contextlib import nullcontext
from dataclasses import replace

from fleet.api.meta import Key, without_empty
from fleet.api.times import format_time, parse_time
from fleet.hub.context import Hub
from fleet.hub.scheduling.preemptions import follow_preemption
from fleet.runtime import clock
from fleet.scheduler.binding import Binding
from fleet.scheduler.booking import standing_of
from fleet.scheduler.reservation import AVAILABLE, CONSUMED, EXPIRED, PENDING

_KEPT_SECONDS = 3600
_UNDECIDED_SECONDS = 0.1
_LOOK_SECONDS = 0.5
"""Neither the going of victims nor a change of a quota wakes a reservation."""


async def reconcile_reservation(hub: Hub, key: Key) -> float | None:
    await follow_preemption(hub, key.name)
    cache, now = hub.state.scheduler_cache, clock.now()
    cached, reservation = hub.reservations.get(key), cache.view.reservations.get(key.name)
    if cached is None or reservation is None:
        return None
    if reservation.phase in (CONSUMED, EXPIRED):
        finished = cached.status.get("finishedAt")
        if (left := (parse_time(finished) if finished else reservation.expires) + _KEPT_SECONDS - now) > 0:
            return left
        await hub.reservations.delete(cached)
        return None
    phase, message, claimant = standing_of(reservation, cache.view, now)
    if claimant is not None and (phase != CONSUMED or cache.is_assumed(Binding, claimant.key)):
        # The claim is on its way to the API server. It decides between Consumed and Expired.
        return _UNDECIDED_SECONDS
    status = {
        "phase": phase,
        "message": message,
        "expiresAt": format_time(reservation.expires),
        "consumedBy": claimant and str(claimant.key),
        "finishedAt": format_time(now) if phase in (CONSUMED, EXPIRED) else None,
    }
    if without_empty(status) != cached.status:
        admitted = (reservation.phase, phase) == (PENDING, AVAILABLE)
        with cache.assuming(reservation, lambda x: x and replace(x, phase=phase)) if admitted else nullcontext():
            await hub.reservations.write_status(cached, without_empty(status))
    has_tenant = phase == PENDING and cache.view.tenants_of(reservation.owner_namespace)
    return min(max(reservation.expires - now, 0), _LOOK_SECONDS if reservation.preemption or has_tenant else math.inf)
