"""`fleetctl leave`."""

from contextlib import AsyncExitStack
from typing import Annotated

import typer

from fleet.cli import flags, setup_flags
from fleet.cli.output import note


def leave(
    name: flags.ClusterName,
    member_context: setup_flags.MemberContext = None,
    member_kubeconfig: setup_flags.MemberKubeconfig = None,
    hub_only: Annotated[bool, typer.Option("--hub-only", help="Do not touch the member, which may be gone.")] = False,
    member_only: Annotated[
        bool, typer.Option("--member-only", help="Do not touch the hub, which may be gone.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Do not wait for the agent or the hub to agree.")] = False,
    yes: setup_flags.Yes = False,
    timeout: setup_flags.Timeout = 120,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Take a member out of the fleet, revoke its token and remove its agent. Its workloads keep running.

    To move the workloads away instead, run `fleetctl drain` first.
    """
    from fleet.cli.connection import connect, run
    from fleet.cli.progress import ProgressDisplay
    from fleet.runtime.client import Client
    from fleet.setup.cluster import Cluster
    from fleet.setup.leave import Leave

    if hub_only and member_only:
        raise typer.BadParameter("it excludes --member-only", param_hint="--hub-only")

    async def work(*, remove: bool) -> list[str]:
        async with AsyncExitStack() as stack:

            async def opened(client: Client) -> Cluster:
                return await Cluster.open(await stack.enter_async_context(client), timeout)

            hub = None if member_only else await opened(await connect(kubeconfig, context))
            way = name, kubeconfig, member_kubeconfig, member_context
            member = None if hub_only else await opened(await setup_flags.connect_member(*way, "--hub-only"))
            removal = await Leave.prepare(name, hub, member)
            if remove:
                await removal.run(stack.enter_context(ProgressDisplay()).step, force=force)
            return removal.describe()

    if not (lines := run(work(remove=False))):
        note(f"{name} is not a member; there is nothing to remove.")
        return
    setup_flags.confirm(lines, f"What was placed on {name} keeps running, and Fleet no longer manages it.", yes)
    run(work(remove=True))
    note(f"{name} has left.")
