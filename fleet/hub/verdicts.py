"""Conclusions that one controller hands to another without an API write."""

from collections.abc import Callable
from typing import Generic, TypeVar

from fleet.api.meta import Key

Verdict = TypeVar("Verdict")


class Verdicts(Generic[Verdict]):
    """The latest conclusion about each placement.

    Each follows from API objects and is reached again after a restart. Until then it is absent, which readers must
    take as "not known yet".
    """

    def __init__(self) -> None:
        self._latest: dict[Key, Verdict] = {}
        self._handlers: list[Callable[[Key, Verdict | None, Verdict], None]] = []

    def get(self, placement: Key) -> Verdict | None:
        return self._latest.get(placement)

    def set(self, placement: Key, new: Verdict) -> None:
        old = self._latest.get(placement)
        if new != old:
            self._latest[placement] = new
            for handler in self._handlers:
                handler(placement, old, new)

    def forget(self, placement: Key) -> None:
        self._latest.pop(placement, None)

    def on_change(self, handler: Callable[[Key, Verdict | None, Verdict], None]) -> None:
        self._handlers.append(handler)
