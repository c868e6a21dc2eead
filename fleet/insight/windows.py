"""The rows of `fleetctl get windows`."""

import math

from fleet.api.meta import Json
from fleet.api.times import format_time
from fleet.model.state import FleetState


def window_rows(fleet: FleetState, now: float) -> list[Json]:
    rows = []
    for window in sorted(fleet.windows.values(), key=lambda each: each.meta.name):
        start, end = window.next_span(now)
        change = end if start <= now else start
        state = "Open" if start <= now else "Closed" if start < math.inf else "Over"
        rows.append(
            {
                "name": window.meta.name,
                "type": "Deny" if window.denies else "Allow",
                "state": "Invalid" if window.fault else state,
                "until": format_time(change) if change < math.inf else None,
                "clusters": str(window.clusters),
                "placements": str(window.placements),
                "message": window.fault,
            }
        )
    return rows
