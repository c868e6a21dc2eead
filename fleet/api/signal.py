"""Tells whoever has subscribed that something has changed."""

from collections.abc import Callable
from typing import Generic, TypeVar

Subject = TypeVar("Subject")


class Signal(Generic[Subject]):
    """Subscribers give no answer, so the sender behaves the same with none of them as with many."""

    def __init__(self) -> None:
        self._subscribers: list[Callable[[Subject], None]] = []

    def subscribe(self, subscriber: Callable[[Subject], None]) -> None:
        self._subscribers.append(subscriber)

    def send(self, subject: Subject) -> None:
        for subscriber in self._subscribers:
            subscriber(subject)
