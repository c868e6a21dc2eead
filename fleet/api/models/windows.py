"""Maintenance windows."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import Column, Model, Object, Rule
from fleet.api.models.common import LabelSelector
from fleet.api.models.rules import Duration

_CRON_VALUES = (
    "[0-5]?[0-9]",
    "[01]?[0-9]|2[0-3]",
    "0?[1-9]|[12][0-9]|3[01]|l",
    "0?[1-9]|1[0-2]|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec",
    "([0-7]|sun|mon|tue|wed|thu|fri|sat)(#[1-5]|l)?",
)
_CRON_TERMS = [f"([*]|({each})(-({each}))?)(/[1-9][0-9]?)?" for each in _CRON_VALUES]
_CRON = " +".join(f"{each}(,{each})*" for each in _CRON_TERMS)


class WindowSpec(Model):
    cluster_selector: LabelSelector | None = None
    """The clusters that it is for. By default, all."""
    placement_selector: LabelSelector | None = None
    """The placements that it is for, by their labels. By default, all."""
    type: Literal["Allow", "Deny"] = "Allow"
    """Changes start only while an Allow window is open, and never while a Deny window is."""
    schedule: (
        Annotated[
            str,
            Field(max_length=100),
            Rule(
                f"self.matches('(?i)^{_CRON}$')",
                "must be cron's minute, hour, day, month and weekday, such as 0 22 * * 1-4",
            ),
        ]
        | None
    ) = None
    """When it opens, in cron's five fields."""
    duration: Duration | None = None
    """How long it stays open each time."""
    time_zone: Annotated[
        str,
        Field(max_length=64),
        Rule(
            "self.matches('^[A-Z]') && self != 'Local' && timestamp('2000-01-01T00:00:00Z').getHours(self) >= 0",
            "must be a time zone such as Europe/Berlin",
        ),
    ] = "UTC"
    """Of the schedule. An opening that daylight saving skips comes at the jump, and one that it repeats comes once."""
    start: Annotated[datetime | None, Field(alias="from")] = None
    """For a window that opens once. Without it, it is open from now."""
    until: datetime | None = None
    """When that window closes."""

    rules = (
        Rule("has(self.schedule) == has(self.duration)", "schedule and duration go together"),
        Rule("has(self.schedule) != has(self.until)", "give either schedule and duration, or until"),
        Rule(
            "!has(self.from) || has(self.until) && timestamp(self.from) < timestamp(self.until)",
            "from must come before until",
        ),
    )


class MaintenanceWindow(Object):
    """Says when updates and planned removals may start on some clusters."""

    spec: WindowSpec

    columns = (
        Column("Type", ".spec.type"),
        Column("Schedule", ".spec.schedule"),
        Column("Duration", ".spec.duration"),
        Column("Zone", ".spec.timeZone"),
        Column("Until", ".spec.until"),
    )
