"""Flags that the hub and the member agent share."""

from typing import Annotated

import typer

from fleet.cli.flags import duration

MetricsAddress = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where /metrics is served; 0 for nowhere.")]
ProbeAddress = Annotated[str, typer.Option(metavar="HOST:PORT", help="Where /healthz and /readyz are; 0 for nowhere.")]
LeaderElect = Annotated[bool, typer.Option(help="Write only while holding a Lease in fleet-system.")]
LeaseDuration = Annotated[float, duration("How long a standby waits for a silent leader.", 1)]
RenewDeadline = Annotated[float, duration("How long a leader goes on without renewing its Lease.")]
RetryPeriod = Annotated[float, duration("How often the Lease is renewed.")]
WatchTimeout = Annotated[float, duration("How often watches are renewed, which bounds a silent stall.", 1)]
Verbose = Annotated[bool, typer.Option("--verbose", help="Log at debug level.")]
