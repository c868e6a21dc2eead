"""`fleetctl uninstall`."""

from fleet.cli import flags, setup_flags
from fleet.cli.output import note

_KEPT = "Workloads keep running on the members, and their originals and the namespace fleet-system stay on the hub."


def uninstall(
    yes: setup_flags.Yes = False,
    timeout: setup_flags.Timeout = 300,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Remove Fleet from the hub, with all placements. Workloads keep running on the members."""
    from fleet.cli.connection import with_client
    from fleet.cli.progress import ProgressDisplay
    from fleet.runtime.client import Client
    from fleet.setup.cluster import Cluster
    from fleet.setup.objects import NO_WORKLOADS, hub_file
    from fleet.setup.uninstall import Uninstall

    async def look(client: Client) -> Uninstall:
        return await Uninstall.prepare(await Cluster.open(client, timeout))

    async def remove(client: Client) -> Uninstall:
        removal = await look(client)
        with ProgressDisplay() as progress:
            await removal.run(progress.step)
        return removal

    found = with_client(kubeconfig, context, look)
    if not (lines := found.describe()):
        note(f"Fleet is not installed on {found.hub.server}.")
        return
    setup_flags.confirm(lines, _KEPT, yes)
    done = with_client(kubeconfig, context, remove)
    note("Fleet is uninstalled.")
    if done.members:
        note("Remove each member's agent with `fleetctl leave NAME`.")
    if done.templates:
        policy, binding = (obj["metadata"]["name"] for obj in hub_file(NO_WORKLOADS))
        note(
            f"One policy stays, or the hub's copies of workloads ({done.templates}) would start to run there. "
            "Delete them and run this again, or let them run with:\n"
            f"  kubectl delete validatingadmissionpolicy/{policy} validatingadmissionpolicybinding/{binding}"
        )
