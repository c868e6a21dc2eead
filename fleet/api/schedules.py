"""Times that recur by a cron schedule, in a time zone."""

from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError


class Schedule(NamedTuple):
    cron: str
    zone: str

    def next_after(self, at: float) -> float | None:
        """A time that daylight saving skips comes at the jump, and a repeated one comes once. Raises ValueError."""
        try:
            times = CronSim(self.cron, datetime.fromtimestamp(at, ZoneInfo(self.zone)))
        except CronSimError as error:
            raise ValueError(f"its schedule cannot be used ({error})") from None
        except ZoneInfoNotFoundError:
            raise ValueError(f"its timeZone {self.zone} is not known") from None
        # In an hour that is repeated, the first answer can be from its first round.
        return next((each.timestamp() for each in times if each.timestamp() > at), None)
