"""Maintenance windows."""

import math
from dataclasses import dataclass
from typing import Self

from fleet.api.meta import Json, Meta
from fleet.api.schedules import Schedule
from fleet.api.selectors import LabelSelector
from fleet.api.times import parse_duration, parse_time

_ALL = LabelSelector()


@dataclass(slots=True)
class Window:
    meta: Meta
    denies: bool
    clusters: LabelSelector = _ALL
    placements: LabelSelector = _ALL
    schedule: Schedule | None = None
    duration: float = 0.0
    start: float = -math.inf
    until: float = math.inf
    fault: str = ""
    """Why it cannot be read. It then denies until it ends, since its author meant to hold something back."""

    @classmethod
    def of(cls, obj: Json) -> Self:
        spec = obj["spec"]
        selectors = [spec.get(each) or {} for each in ("clusterSelector", "placementSelector")]
        clusters, placements = map(LabelSelector.readable_part, selectors)
        window = cls(Meta.of(obj), spec.get("type") == "Deny", clusters, placements)
        try:
            if "schedule" in spec:
                (schedule := Schedule(spec["schedule"], spec.get("timeZone") or "UTC")).next_after(0)
                window.schedule, window.duration = schedule, parse_duration(spec["duration"])
            else:
                window.until = parse_time(spec["until"])
                window.start = parse_time(spec["from"]) if "from" in spec else -math.inf
            for each in selectors:
                LabelSelector.from_wire(each)
        except ValueError as error:
            window.denies, window.fault = True, str(error)
        return window

    def next_span(self, at: float) -> tuple[float, float]:
        """When it opens and closes: the span that holds `at`, or else the next. Infinite if there is none."""
        if self.schedule is None:
            return (self.start, self.until) if at < self.until else (math.inf, math.inf)
        start = self.schedule.next_after(at - self.duration)
        return (math.inf, math.inf) if start is None else (start, start + self.duration)
