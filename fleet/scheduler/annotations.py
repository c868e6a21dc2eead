"""The annotations in which a binding carries the scheduler's memory."""

from typing import NamedTuple, Self

import orjson

from fleet.api.kinds import SCHEDULING_GROUP
from fleet.scheduler.amounts import Amounts, read_reported, write_amounts

CLAIMED = f"{SCHEDULING_GROUP}/reservation"
"""The UID of the reservation that the binding consumed."""
RETAIN = f"{SCHEDULING_GROUP}/retain"
"""The reservation to make when the binding is released. It is here because the placement may be gone by then."""
GROUPS = f"{SCHEDULING_GROUP}/groups"
"""The groups that it counts in, so that it still does while it drains after its placement is gone."""
REPLACE = f"{SCHEDULING_GROUP}/replace"
"""Asks for a `Bound` binding of a PickN placement to be replaced. The value is the asker's own."""
REPLACES = f"{SCHEDULING_GROUP}/replaces"
"""The name of the binding that this one was made to replace."""
PREEMPTED = f"{SCHEDULING_GROUP}/preempted-for"
"""The name of the reservation that is to have its room."""
RAISED = f"{SCHEDULING_GROUP}/raised"
"""The requests before the last raise, and when that was granted."""


class Retention(NamedTuple):
    key: str
    ttl: int
    placement_uid: str

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        try:
            raw = orjson.loads(text) if text else None
            return None if raw is None else cls(str(raw["key"]), int(raw["ttlSeconds"]), str(raw["placementUID"]))
        except (ValueError, KeyError, TypeError):
            return None

    def __str__(self) -> str:
        return orjson.dumps({"key": self.key, "ttlSeconds": self.ttl, "placementUID": self.placement_uid}).decode()


class Raise(NamedTuple):
    earlier: Amounts
    at: float
    """The latest time that the member had stamped when the raise was granted."""

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        try:
            raw = orjson.loads(text) if text else None
            return None if raw is None else cls(read_reported(dict(raw["from"])), float(raw["at"]))
        except (ValueError, KeyError, TypeError):
            return None

    def __str__(self) -> str:
        return orjson.dumps({"from": write_amounts(self.earlier), "at": self.at}).decode()
