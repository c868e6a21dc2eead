"""Holds back a status that is likely to be out of date in a moment, so that usually only its successor is written."""

from fleet.api.meta import Key
from fleet.runtime import clock
from fleet.runtime.client import Client


class Pacer:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._due_since: dict[Key, float] = {}

    def wait(self, key: Key, usually: float, at_most: float) -> float:
        """The seconds for which to hold this key's write still. A hub with a backlog of writes holds it longer."""
        waited = clock.monotonic() - self._due_since.setdefault(key, clock.monotonic())
        if waited < usually:
            return usually - waited
        return min(0.5, at_most - waited) if waited < at_most and self._client.saturated else 0.0

    def reset(self, key: Key) -> None:
        self._due_since.pop(key, None)
