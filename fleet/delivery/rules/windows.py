"""An update or a planned removal starts on a cluster only while its maintenance windows allow it."""

import math
from collections.abc import Callable, Sequence
from functools import cache

from fleet.api import names
from fleet.api.times import format_time
from fleet.api.wording import listed
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.holds import OUTSIDE_WINDOW
from fleet.model.views.window import Window

_MOST_SPANS = 500
"""Windows that are closed for longer than this many spans are looked at again then."""


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    copy = intent.copy
    is_failover = intent.action is Action.REMOVE and copy.marked and copy.is_down
    if is_failover or not copy.has_run or not (windows := state.derived(_of_placement)):
        return None
    if (cluster := state.fleet.cluster(copy.cluster)) is None:
        return None
    matching = tuple(n for n, each in enumerate(windows) if each.clusters.matches(cluster.meta.labels))
    hold = state.derived(_judge_once)(matching)
    return hold and hold._replace(is_planned=True)


def _of_placement(state: PlacementState) -> list[Window]:
    if state.placement is None or (meta := state.placement.meta).annotations.get(names.IGNORE_WINDOWS) == "true":
        return []
    matching = (each for each in state.fleet.windows.values() if each.placements.matches(meta.labels))
    return sorted(matching, key=lambda each: each.meta.name)


def _judge_once(state: PlacementState) -> Callable[[tuple[int, ...]], Hold | None]:
    return cache(lambda positions: _judge([state.derived(_of_placement)[each] for each in positions], state.now))


def _judge(windows: Sequence[Window], now: float) -> Hold | None:
    if broken := next((each for each in windows if each.fault and now < each.until), None):
        return Hold(OUTSIDE_WINDOW, f"the maintenance window {broken.meta.name} is not valid: {broken.fault}")
    at = now
    for _ in range(_MOST_SPANS):
        if (later := _not_before(windows, at)) in (at, math.inf):
            break
        at = later
    if later == now:
        return None
    freezes = [each.meta.name for each in windows if each.denies and each.next_span(now)[0] <= now]
    allowing = [each.meta.name for each in windows if not each.denies]
    why = (
        f"the freeze {listed(freezes)} is in force"
        if freezes
        else f"the maintenance window {listed(allowing)} is closed"
    )
    if later == math.inf:
        return Hold(OUTSIDE_WINDOW, f"{why}, and no window will open")
    is_open = _not_before(windows, at) == at
    return Hold(
        OUTSIDE_WINDOW, f"{why}; the next opening is {f'at {format_time(at)}' if is_open else 'not in sight'}", at
    )


def _not_before(windows: Sequence[Window], at: float) -> float:
    """`at` itself if a change may start then."""
    spans = [(each.denies, *each.next_span(at)) for each in windows]
    allowed_from = min((start for denies, start, _ in spans if not denies), default=at)
    return max(at, allowed_from, *(end for denies, start, end in spans if denies and start <= at))
