"""`fleetctl cordon`, `uncordon` and `drain`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api.meta import Json
from fleet.cli import flags, named
from fleet.cli.output import NOT_MET, Failure, data, line, note, table
from fleet.cli.reports import counted, name_of, tinted

if TYPE_CHECKING:
    from fleet.runtime.client import Client


def cordon(cluster: flags.ClusterName, kubeconfig: flags.KubeconfigPath = None, context: flags.Context = None) -> None:
    """Keep new placements off a cluster. What runs there stays, and PickFixed placements ignore the cordon."""
    line(f"{cluster} cordoned" if _set(cluster, True, kubeconfig, context) else f"{cluster} was already cordoned")


def uncordon(
    cluster: flags.ClusterName, kubeconfig: flags.KubeconfigPath = None, context: flags.Context = None
) -> None:
    """Let a cluster take placements again. PickAll placements come back to it."""
    line(f"{cluster} uncordoned" if _set(cluster, False, kubeconfig, context) else f"{cluster} was not cordoned")


def _set(cluster: str, cordoned: bool, kubeconfig: str | None, context: str | None) -> bool:
    from fleet.cli.connection import with_client
    from fleet.insight.cordon import set_cordon

    return with_client(
        kubeconfig, context, lambda client: set_cordon(client, cluster, cordoned), named.cluster(cluster)
    )


def drain(
    cluster: flags.ClusterName,
    timeout: Annotated[float, flags.timeout("How long to wait for budgets, and for the cluster to empty.")] = 300,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say where each placement would go, and change nothing.")
    ] = False,
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Cordon a cluster, take its placements off it within their budgets, and wait until it is empty.

    Exits with 3 if a placement is still there. The cordon stays either way.
    """
    from fleet.cli.connection import with_client
    from fleet.insight.cordon import no_such_cluster, set_cordon
    from fleet.insight.drain import REMOVED, Drain, drain_needs, forecast, forecast_needs
    from fleet.insight.loading import follow, load

    async def work(client: "Client") -> list[Json]:
        if dry_run:
            fleet = await load(client, lambda known: forecast_needs(cluster, known))
            if fleet.cluster(cluster) is None:
                raise no_such_cluster(cluster)
            return forecast(fleet, cluster, client.server_time())
        if await set_cordon(client, cluster, True):
            note(f"{cluster} cordoned")
        async with follow(client, lambda _: drain_needs(cluster)) as live:
            return await Drain(client, live, cluster, _tell).run(timeout)

    rows = with_client(kubeconfig, context, work, named.cluster(cluster))
    left = [each for each in rows if each["state"] != REMOVED]
    if output:
        data({"cluster": cluster, "drained": not left, "items": rows}, output)
    elif left:
        table(("PLACEMENT", "STATE", "MESSAGE"), [(name_of(row), tinted(row["state"]), row["message"]) for row in rows])
    else:
        line(f"{cluster} has no placements" if dry_run else f"{cluster} drained")
    if left and not dry_run:
        cause = f"{name_of(left[0])}: {left[0]['message']}"
        remain = counted(len(left), "placement")
        raise Failure(f"{cluster} stays cordoned and still has {remain} ({cause}); drain again to go on.", NOT_MET)


def _tell(row: Json) -> None:
    note(f"{name_of(row)}: {row['state']}" + (f", {row['message']}" if row["message"] else ""))
