"""`fleetctl hub`."""

from pathlib import Path
from typing import Annotated

import typer

from fleet.cli import process_flags
from fleet.cli.flags import duration


def hub(
    kubeconfig: Annotated[Path | None, typer.Option(help="The hub cluster. In a pod, its service account.")] = None,
    context: Annotated[str | None, typer.Option(help="The kubeconfig context to use.")] = None,
    metrics_bind_address: process_flags.MetricsAddress = "127.0.0.1:8080",
    health_probe_bind_address: process_flags.ProbeAddress = "127.0.0.1:8081",
    resource_snapshot_creation_minimum_interval: Annotated[
        float, duration("The least time between two revisions of one placement.", 0, 300)
    ] = 0,
    resource_changes_collection_duration: Annotated[
        float, duration("How long changes are collected before they become a revision.", 0, 60)
    ] = 1,
    force_delete_wait_time: Annotated[float, duration("How long a leave waits for the member agent.", 30, 3600)] = 900,
    cluster_unhealthy_threshold: Annotated[
        float, duration("The silence after which a ClusterProfile is unhealthy.", 30, 3600)
    ] = 60,
    reservation_ttl: Annotated[float, duration("The life of a capacity reservation that sets none.", 1)] = 300,
    skipped_propagating_namespaces: Annotated[str, typer.Option(help="Namespaces never placed, split by ';'.")] = "",
    skipped_propagating_apis: Annotated[
        str, typer.Option(help="APIs never placed, split by ';': group, group/version or group/version/KindA,KindB.")
    ] = "",
    allowed_propagating_apis: Annotated[str, typer.Option(help="The only APIs placed, in the same form.")] = "",
    enable_workload: Annotated[
        bool, typer.Option(help="Records that the hub may run pods. It changes no selection.")
    ] = False,
    enable_cluster_inventory_apis: Annotated[bool, typer.Option(help="Export members as ClusterProfiles.")] = True,
    removal_brake: Annotated[bool, typer.Option(help="Hold large removals until someone confirms them.")] = True,
    leader_elect: process_flags.LeaderElect = True,
    leader_lease_duration: process_flags.LeaseDuration = 15,
    leader_renew_deadline: process_flags.RenewDeadline = 10,
    leader_retry_period: process_flags.RetryPeriod = 2,
    watch_timeout: process_flags.WatchTimeout = 60,
    verbose: process_flags.Verbose = False,
) -> None:
    """Run the hub's controllers. The cluster needs Fleet's CRDs and the namespace fleet-system."""
    from fleet.api.meta import Key
    from fleet.api.names import FLEET_NAMESPACE
    from fleet.hub.app import LEASE_NAME, run_hub
    from fleet.hub.settings import Settings
    from fleet.model.selection.rules import PropagationRules
    from fleet.runtime.client import Client
    from fleet.runtime.credentials import Kubeconfig
    from fleet.runtime.leader import Election
    from fleet.runtime.manager import Manager
    from fleet.runtime.process import serve

    settings = Settings(
        snapshot_minimum_interval=resource_snapshot_creation_minimum_interval,
        changes_collection_duration=resource_changes_collection_duration,
        force_delete_wait=force_delete_wait_time,
        cluster_unhealthy_threshold=cluster_unhealthy_threshold,
        reservation_ttl=reservation_ttl,
        export_cluster_profiles=enable_cluster_inventory_apis,
        removal_brake=removal_brake,
        propagation=PropagationRules.from_flags(
            skipped_propagating_namespaces, skipped_propagating_apis, allowed_propagating_apis
        ),
    )

    async def main() -> None:
        config = Kubeconfig(kubeconfig, context)
        async with (
            await Client.connect(config, field_manager="fleet-hub", watch_timeout=watch_timeout) as client,
            Client(config, client.credentials, field_manager="fleet-hub") as lease_client,
        ):
            election = Election(
                lease_client,
                Key(FLEET_NAMESPACE, LEASE_NAME),
                duration=leader_lease_duration,
                renew_deadline=leader_renew_deadline,
                retry=leader_retry_period,
            )
            manager = Manager(
                election if leader_elect else None,
                metrics_address=metrics_bind_address,
                probe_address=health_probe_bind_address,
            )
            await run_hub(client, manager, settings)

    serve(main, verbose=verbose)
