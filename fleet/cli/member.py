"""`fleetctl member`."""

from typing import Annotated

import typer

from fleet.cli import process_flags
from fleet.cli.flags import duration


def member(
    name: Annotated[str, typer.Option(envvar="MEMBER_CLUSTER_NAME", help="The name of this cluster's MemberCluster.")],
    hub_kubeconfig: Annotated[str, typer.Option(metavar="FILE", help="Reaches the hub as the member's identity.")],
    kubeconfig: Annotated[
        str | None, typer.Option(metavar="FILE", help="Reaches this cluster. [default: in-cluster credentials]")
    ] = None,
    metrics_bind_address: process_flags.MetricsAddress = "127.0.0.1:8090",
    health_probe_bind_address: process_flags.ProbeAddress = "127.0.0.1:8091",
    leader_elect: process_flags.LeaderElect = True,
    leader_lease_duration: process_flags.LeaseDuration = 15,
    leader_renew_deadline: process_flags.RenewDeadline = 10,
    leader_retry_period: process_flags.RetryPeriod = 2,
    watch_timeout: process_flags.WatchTimeout = 60,
    max_retry_delay: Annotated[float, duration("The longest wait before a failed apply is retried.", 1)] = 8,
    renew_token_after: Annotated[
        float, duration("The longest that a token from `join` is used. It is also renewed at half its life.", 1)
    ] = 360 * 3600,
    property_provider: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A plugin that reports more properties. Repeatable.")
    ] = None,
    verbose: process_flags.Verbose = False,
) -> None:
    """Run the agent of one member cluster.

    It waits until its MemberCluster exists on the hub, then sends heartbeats and applies what is placed here.
    """
    from fleet.member.agent import Settings, run
    from fleet.runtime.credentials import Kubeconfig
    from fleet.runtime.process import serve

    if not hub_kubeconfig:
        raise typer.BadParameter("it is empty", param_hint="--hub-kubeconfig")
    settings = Settings(
        name=name,
        member=Kubeconfig(kubeconfig),
        hub=Kubeconfig(hub_kubeconfig),
        metrics_address=metrics_bind_address,
        probe_address=health_probe_bind_address,
        leader_elect=leader_elect,
        lease_duration=leader_lease_duration,
        renew_deadline=leader_renew_deadline,
        retry_period=leader_retry_period,
        watch_timeout=watch_timeout,
        max_retry_delay=max_retry_delay,
        renew_token_after=renew_token_after,
        providers=tuple(property_provider or ()),
    )
    serve(lambda: run(settings), verbose=verbose)
