"""What one controller hands to another without an API write."""

from collections.abc import Callable
from typing import Generic, TypeVar

from fleet.api.meta import Key

Conclusion = TypeVar("Conclusion")


class Conclusions(Generic[Conclusion]):
    """The latest conclusion about each placement.

    Each follows from API objects and is reached again after a restart. Until then it is absent, which readers must
    take as "not known yet".
    """

    def __init__(self) -> None:
        self._latest: dict[Key, Conclusion] = {}
        self._handlers: list[Callable[[Key, Conclusion | None, Conclusion], None]] = []

    def get(self, placement: Key) -> Conclusion | None:
        return self._latest.get(placement)

    def set(self, placement: Key, new: Conclusion) -> None:
        old = self._latest.get(placement)
        if new != old:
            self._latest[placement] = new
            for handler in self._handlers:
                handler(placement, old, new)

    def forget(self, placement: Key) -> None:
        self._latest.pop(placement, None)

    def on_change(self, handler: Callable[[Key, Conclusion | None, Conclusion], None]) -> None:
        self._handlers.append(handler)
