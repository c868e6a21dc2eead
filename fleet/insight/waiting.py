"""Follows placements until they are ready."""

import asyncio
import time
from collections.abc import Callable, Sequence

from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.insight import needs
from fleet.insight.loading import Live, follow
from fleet.insight.readiness import may_be_over, readiness
from fleet.insight.selected import Selected, read_propagation_rules, read_selection
from fleet.runtime.client import Client
from fleet.runtime.discovery import discover
from fleet.runtime.errors import ServerError, Throttled, Unreachable

_TICK_SECONDS = 2.0
_LAST_LOOK_SECONDS = 30.0


async def wait_until_ready(
    client: Client, keys: Sequence[Key], timeout: float, tell: Callable[[str], None]
) -> list[Json]:
    """The `readiness` of each, once all are ready, one is rejected, or time is up. Outlasts a brief outage."""
    deadline = time.monotonic() + timeout
    try:
        async with (
            asyncio.timeout(timeout + _LAST_LOOK_SECONDS),
            follow(client, lambda fleet: (each for key in keys for each in needs.explanation(key, fleet))) as live,
        ):
            return await _follow(client, live, keys, deadline, tell)
    except TimeoutError:
        raise FleetError("The hub's API server does not answer in time; check that it is running.") from None


async def _follow(
    client: Client, live: Live, keys: Sequence[Key], deadline: float, tell: Callable[[str], None]
) -> list[Json]:
    told: list[str] = []
    while True:
        last = time.monotonic() >= deadline
        try:
            reports = await _look(client, live, keys, thorough=last)
        except (Unreachable, ServerError, Throttled) as error:
            if last:
                raise
            news = [str(error)]
        else:
            if last or all(x["ready"] for x in reports) or any(x["rejected"] for x in reports):
                return reports
            pairs = zip(keys, reports, strict=True)
            news = [
                f"{key}: {each['message']}" for key, each in pairs if each["reason"] not in ("Ready", "NotCompared")
            ]
        for text in news:
            if text not in told:
                tell(text)
        told = news
        await live.changed(max(0, min(_TICK_SECONDS, deadline - time.monotonic())))


async def _look(client: Client, live: Live, keys: Sequence[Key], *, thorough: bool) -> list[Json]:
    fleet = live.fleet
    selections: dict[Key, tuple[object, Selected]] = {}
    if thorough or may_be_over(fleet, keys):
        catalog, rules = await asyncio.gather(discover(client), read_propagation_rules(client))
        for key in keys:
            selectors = fleet.placement(key).selectors
            selections[key] = selectors, await read_selection(client, key, selectors, catalog, rules)
    if live.trouble is not None:
        raise live.trouble
    # The selectors may have been edited while their objects were read.
    current = {key: read for key, (used, read) in selections.items() if used == fleet.placement(key).selectors}
    return [readiness(fleet, key, current.get(key), live.now) for key in keys]
