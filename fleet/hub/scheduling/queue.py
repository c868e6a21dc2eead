"""The scheduler's one queue, and the placements that wait for something to change."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import NamedTuple

from fleet.api.meta import Key
from fleet.runtime.queue import WorkQueue
from fleet.scheduler.policy import Placement
from fleet.scheduler.triggers import reads_heartbeats
from fleet.scheduler.view import FleetView


class Kind(StrEnum):
    PLACEMENT = "placement"
    GANG = "gang"
    RESERVATION = "reservation"
    GROUP = "group"
    PROFILE = "profile"


class Item(NamedTuple):
    kind: Kind
    key: Key

    def __str__(self) -> str:
        return f"{self.kind} {self.key}"


class SchedulingQueue:
    def __init__(self, view: FleetView) -> None:
        self._view = view
        self.items = WorkQueue[Item]("scheduler", order=self._rank)
        self.open: dict[Key, Placement] = {}
        """The placements whose outcome a change elsewhere could alter. The next three are parts of it."""
        self.reading_heartbeats: dict[Key, Placement] = {}
        self.wanting_room: dict[Key, Placement] = {}
        self.moving: dict[Key, Placement] = {}
        self.informed: set[Key] = set()
        """Woken by news of a cluster, which their status should show even if no binding changes."""
        self.writing: set[Key] = set()
        """The placements whose bindings the scheduler is writing just now."""
        self._working: dict[Item, bool] = {}
        self._held_up: dict[Item, asyncio.Event] | None = None

    def wake(self, kind: Kind, key: Key | str, *, after: float = 0) -> None:
        item = Item(kind, Key("", key) if isinstance(key, str) else key)
        if after:
            self.items.add_after(item, after)
            return
        self.items.add(item)
        if item in self._working:
            self._working[item] = True

    def file(self, key: Key, placement: Placement | None, *, moving: bool = False) -> None:
        """Record that the placement is open, or with None that it is not."""
        for waiting in (self.open, self.reading_heartbeats, self.wanting_room, self.moving):
            waiting.pop(key, None)
        if placement is not None:
            self.open[key] = placement
            if reads_heartbeats(placement):
                self.reading_heartbeats[key] = placement
            if placement.policy.requests:
                self.wanting_room[key] = placement
            if moving:
                self.moving[key] = placement

    @contextmanager
    def working_on(self, item: Item) -> Iterator[None]:
        self._working[item] = False
        try:
            yield
        finally:
            del self._working[item]

    @contextmanager
    def alone(self) -> Iterator[None]:
        """For a decision that lets other controllers run meanwhile. No other item gets its turn."""
        held_up = self._held_up = {}
        try:
            yield
        finally:
            self._held_up = None
            for item in sorted(held_up, key=self._rank):
                held_up[item].set()

    async def turn_of(self, item: Item) -> None:
        while self._held_up is not None:
            await self._held_up.setdefault(item, asyncio.Event()).wait()

    def must_give_way(self, item: Item) -> bool:
        """A rival that was woken while it was still writing is not back in the queue yet, and must not be overtaken."""
        rivals = [other for other, woken in self._working.items() if woken and self._contends(other)]
        return bool(rivals) and self._contends(item) and min(map(self._rank, rivals)) < self._rank(item)

    def _contends(self, item: Item) -> bool:
        if item.kind != Kind.PLACEMENT:
            return item.kind in (Kind.GANG, Kind.RESERVATION)
        placement = self.open.get(item.key)
        return placement is not None and bool(placement.policy.requests or placement.policy.groups)

    def _rank(self, item: Item) -> tuple[int, float, Key]:
        view, name = self._view, item.key.name
        if item.kind == Kind.PLACEMENT:
            return view.rank_of(view.placements.get(item.key))
        if item.kind == Kind.GANG:
            return view.rank_of(view.gangs.get(name))
        return view.rank_of(view.reservations.get(name) if item.kind == Kind.RESERVATION else None)
