"""What the brake remembers of a placement, in an annotation, so that a hold outlasts a restart."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import orjson

from fleet.api.meta import Json, without_empty


class RecentLosses(NamedTuple):
    lost: Mapping[str, float] = {}
    """When each cluster was dropped with no replacement."""
    held_since: float | None = None
    """The losses that counted then go on counting for as long as the hold lasts."""
    confirmed_token: str = ""
    confirmed: frozenset[str] = frozenset()
    """The clusters of that token. They are emptied one by one, and those that are left would have another token."""
    held_deletion: str = ""
    """Why the placement's own deletion is held. The cause may be gone before a person has answered."""
    dropping: bool = False
    """A confirmed release is taking objects off the clusters."""
    drops_done: int = 0
    """How many such releases there have been before. It is part of their tokens."""

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """What was spoilt by hand counts as nothing."""
        try:
            raw: Json = orjson.loads(text) if text else {}
            lost = {name: float(at) for name, at in raw.get("lost", {}).items()}
            since = float(raw["heldSince"]) if "heldSince" in raw else None
            token, confirmed = str(raw.get("confirmedToken", "")), frozenset(map(str, raw.get("confirmed", ())))
            drops = bool(raw.get("dropping")), int(raw.get("dropsDone", 0))
            return cls(lost, since, token, confirmed, str(raw.get("heldDeletion", "")), *drops)
        except (ValueError, TypeError, AttributeError):
            return cls()

    def to_annotation(self) -> str | None:
        fields = {
            "lost": dict(sorted(self.lost.items())),
            "heldSince": self.held_since,
            "confirmedToken": self.confirmed_token,
            "confirmed": sorted(self.confirmed),
            "heldDeletion": self.held_deletion,
            "dropping": self.dropping or None,
            "dropsDone": self.drops_done or None,
        }
        return orjson.dumps(present).decode() if (present := without_empty(fields)) else None
