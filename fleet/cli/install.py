"""`fleetctl install`."""

from typing import Annotated

import typer

from fleet.cli import flags, setup_flags
from fleet.cli.output import data, line, note


def install(
    image: Annotated[
        str, typer.Option(show_default=False, help="Built from the Dockerfile. By default, the one that the hub has.")
    ] = "",
    allow_workloads: Annotated[
        bool | None,
        typer.Option("--allow-workloads/--deny-workloads", help="Whether pods may run on the hub cluster itself."),
    ] = None,
    guard_rails: Annotated[bool, typer.Option(help="Let only administrators write Fleet's own objects.")] = True,
    admin_user: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Exempt from the guard rails.")] = None,
    admin_group: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Exempt from the guard rails.")] = None,
    hub_flag: Annotated[
        list[str] | None, typer.Option(metavar="--FLAG=VALUE", help="Passed to `fleetctl hub`. Repeatable.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the objects, and contact no cluster.")] = False,
    output: flags.DataOutput = "",
    wait: setup_flags.Wait = True,
    timeout: setup_flags.Timeout = 300,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Make a cluster the hub of a fleet. Run it again to upgrade."""
    from fleet.api.meta import ObjectId
    from fleet.cli.connection import with_client
    from fleet.cli.hub import hub as hub_process
    from fleet.cli.passed_flags import check_passed
    from fleet.cli.progress import ProgressDisplay
    from fleet.runtime.client import Client
    from fleet.setup.cluster import Cluster
    from fleet.setup.encryption import encryption_warning
    from fleet.setup.install import install as install_on
    from fleet.setup.objects import HubOptions, hub_objects

    if output and not dry_run:
        raise typer.BadParameter("it needs --dry-run", param_hint="--output")
    users, groups, hub_flags = (tuple(each or ()) for each in (admin_user, admin_group, hub_flag))
    check_passed("--hub-flag", hub_flags, hub_process)
    options = HubOptions(image, allow_workloads, guard_rails, users, groups, hub_flags)
    if dry_run and output == "json":
        data({"apiVersion": "v1", "kind": "List", "items": hub_objects(options)}, output)
    elif dry_run:
        for obj in hub_objects(options):
            data(obj, output, stream=True) if output else line(str(ObjectId.of(obj)))
    else:

        async def work(client: Client) -> None:
            with ProgressDisplay() as progress:
                hub = await Cluster.open(client, timeout)
                await install_on(hub, options, progress.step, wait=wait)
            if warning := await encryption_warning(hub):
                note(f"warning: {warning}")
            note(f"Fleet is installed on {client.credentials.server}. Add a member with `fleetctl join NAME`.")

        with_client(kubeconfig, context, work)
