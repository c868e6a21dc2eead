"""Flags that the hub and the member agent share."""

from typing import Annotated, Any

import typer

from fleet.api.times import format_duration, parse_duration


def duration(help: str, low: float = 0.0, high: float = float("inf")) -> Any:
    """A flag that takes a Go duration and gives seconds."""

    def parse(value: str | float) -> float:
        try:
            seconds = parse_duration(value) if isinstance(value, str) else value
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None
        if seconds < low or seconds > high:
            limit = f"at least {format_duration(low)}" if seconds < low else f"at most {format_duration(high)}"
            raise typer.BadParameter(f"it must be {limit}")
        return seconds

    return typer.Option(parser=parse, metavar="DURATION", help=help)


MetricsAddress = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where /metrics is served; 0 for nowhere.")]
ProbeAddress = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where /healthz and /readyz are; 0 for nowhere.")]
LeaderElect = Annotated[bool, typer.Option(help="Write only while holding a Lease in fleet-system.")]
LeaseDuration = Annotated[float, duration("How long a standby waits for a silent leader.", 1)]
RenewDeadline = Annotated[float, duration("How long a leader goes on without renewing its Lease.")]
RetryPeriod = Annotated[float, duration("How often the Lease is renewed.")]
WatchTimeout = Annotated[float, duration("How often watches are renewed, which bounds a silent stall.", 1)]
Verbose = Annotated[bool, typer.Option("--verbose", help="Log at debug level.")]
