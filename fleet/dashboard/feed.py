"""Keeps the page's state current, and wakes those who show it."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping
from typing import Protocol

from fleet.api.meta import Json, Key, Resource
from fleet.dashboard.board import Board
from fleet.dashboard.parts import KINDS, OF_A_NAMESPACE
from fleet.model.state import FleetState
from fleet.runtime.errors import Forbidden, NotFound

_TICK_SECONDS = 1.0
"""A cluster falls silent without any event, and the page takes a long silence of ours for a fault."""
_MAX_REST_SECONDS = 0.15


class Followed(Protocol):
    fleet: FleetState
    heard_at: float

    @property
    def now(self) -> float: ...
    @property
    def troubles(self) -> Mapping[Resource, Exception]: ...
    @property
    def unreadable(self) -> set[Resource]: ...
    async def changed(self, patience: float) -> bool: ...


class Feed:
    def __init__(self, hub: Followed, about: Json) -> None:
        self._hub, self._board = hub, Board(hub.fleet)
        self._current_at: dict[str, float] = {}
        self._details: dict[Key, Json] = {}
        self.state: Json = {"about": about, "loading": True}
        """Replaced, and never changed in place."""
        self.listeners: set[asyncio.Event] = set()

    async def run(self) -> None:
        patience = 0.0
        while True:
            await self._hub.changed(patience)
            started = time.monotonic()
            self.refresh()
            patience = 0.0 if self._is_catching_up else _TICK_SECONDS
            # On a busy fleet, leave time for the watches and the viewers.
            await asyncio.sleep(min((time.monotonic() - started) / 2, _MAX_REST_SECONDS))

    def refresh(self) -> None:
        now, troubles, state = self._hub.now, self._hub.troubles, dict(self.state)
        gaps = state["gaps"] = {}
        for part, work_out in self._board.parts.items():
            if state["about"].get("namespace") and part not in OF_A_NAMESPACE:
                continue
            if KINDS[part] & troubles.keys() or (part in ("windows", "tenants") and KINDS[part] & self._hub.unreadable):
                gaps[part] = {"since": self._current_at.get(part)}
            else:
                state[part], self._current_at[part] = work_out(now), self._hub.heard_at
        self.state = state | {"now": now, "notices": _notices(troubles)}
        self.state["loading"] = state["loading"] and self._is_catching_up
        self._details = {}
        for listener in self.listeners:
            listener.set()

    def detail(self, key: Key, shown: Json | None) -> Json | None:
        """One placement in full. While that cannot be known, a viewer keeps what it was `shown` of it."""
        gaps = self.state.get("gaps", KINDS)
        if "grid" in gaps or KINDS["grid"] & self._hub.troubles.keys():
            return shown if shown and shown["key"] == str(key) else None
        if key not in self._details:
            self._details[key] = self._board.placement(key, self._hub.now, explained="capacity" not in gaps)
        return self._details[key]

    @property
    def _is_catching_up(self) -> bool:
        return self._board.cells.behind and "grid" not in self.state["gaps"]


def _notices(troubles: Mapping[Resource, Exception]) -> list[Json]:
    """One for each cause, however many kinds it strikes."""
    struck: dict[str, list[Resource]] = defaultdict(list)
    for resource in sorted(troubles, key=str):
        error = troubles[resource]
        cause = "Forbidden" if isinstance(error, Forbidden) else "Absent" if isinstance(error, NotFound) else "Lost"
        struck[cause].append(resource)
    return [
        {"cause": cause, "message": str(troubles[resources[0]]), "kinds": [each.plural for each in resources]}
        for cause, resources in struck.items()
    ]
