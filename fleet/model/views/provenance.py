"""What a binding remembers of how it got its release. It is written along with the release, so it costs no write."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import orjson

from fleet.api import names
from fleet.api.meta import without_empty
from fleet.model.views.binding import Release


class Provenance(NamedTuple):
    time: float
    """When it was given the release. For one that had succeeded already, when that was."""
    fallback: Release | None = None
    """What a rollback returns it to. None if it had nothing before."""

    @staticmethod
    def among(annotations: Mapping[str, str]) -> "Provenance | None":
        return _parse(text) if (text := annotations.get(names.PROVENANCE)) else None

    def to_annotation(self) -> str:
        fallback = self.fallback and without_empty(self.fallback.to_wire())
        return orjson.dumps(without_empty({"time": self.time, "fallback": fallback})).decode()


@lru_cache(maxsize=4096)
def _parse(text: str) -> Provenance | None:
    try:
        raw = orjson.loads(text)
        return Provenance(float(raw["time"]), Release.from_wire(raw["fallback"]) if "fallback" in raw else None)
    except (ValueError, TypeError, KeyError, AttributeError):  # Edited by hand.
        return None
