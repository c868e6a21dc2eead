"""`fleetctl dashboard`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from fleet.cli import flags
from fleet.cli.output import line, note

if TYPE_CHECKING:
    from fleet.runtime.client import Client


def dashboard(
    port: Annotated[
        int, typer.Option(min=0, max=65535, show_default=False, help="The port on 127.0.0.1. A free one by default.")
    ] = 0,
    allow_approve: Annotated[
        bool, typer.Option("--allow-approve", help="Let the page approve staged runs, with your credentials.")
    ] = False,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Serve a live web page of the fleet on this machine, and print its address."""
    from fleet.cli.connection import with_client

    with_client(kubeconfig, context, partial(_serve, port=port, allow_approve=allow_approve))


async def _serve(client: "Client", port: int, allow_approve: bool) -> None:
    from fleet.cli.run_requests import approve
    from fleet.dashboard.feed import Feed
    from fleet.dashboard.following import follow_hub
    from fleet.dashboard.server import serve

    about = {"hub": urlsplit(client.credentials.server).netloc.rpartition("@")[2], "mayApprove": allow_approve}
    async with follow_hub(client) as hub:
        feed = Feed(hub, about)
        async with serve(feed, port, partial(approve, client) if allow_approve else None) as address:
            line(address)
            powers = "see the fleet and approve runs" if allow_approve else "see the fleet"
            note(f"Open that address in a browser. Anyone on this machine who has it can {powers}. Ctrl-C stops it.")
            await feed.run()
