"""`fleetctl dashboard`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from fleet.api.meta import Json, Key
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
    allow_changes: Annotated[
        bool, typer.Option("--allow-changes", help="Let it also pause, resume, undo, retry and confirm removals.")
    ] = False,
    namespace: flags.Namespace = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Serve a live web page of the fleet on this machine, and print its address."""
    from fleet.cli.connection import with_client

    with_client(kubeconfig, context, partial(_serve, port, namespace, allow_approve or allow_changes, allow_changes))


async def _serve(port: int, namespace: str, may_approve: bool, may_change: bool, client: "Client") -> None:
    from fleet.cli.run_requests import approve
    from fleet.dashboard.feed import Feed
    from fleet.dashboard.following import follow_hub
    from fleet.dashboard.requests import carry_out
    from fleet.dashboard.server import serve

    about = {"hub": urlsplit(client.credentials.server).netloc.rpartition("@")[2], "namespace": namespace}
    approver = partial(approve, client) if may_approve else None
    changer = partial(carry_out, client) if may_change else None
    async with follow_hub(client, namespace) as hub:
        feed = Feed(hub, about | {"mayApprove": may_approve, "mayChange": may_change})
        async with serve(feed, port, approver, changer, partial(_diff, client)) as address:
            line(address)
            powers = "see the fleet" + (" and steer its rollouts" if may_change else " and approve runs" * may_approve)
            note(f"Open that address in a browser. Anyone on this machine who has it can {powers}. Ctrl-C stops it.")
            await feed.run()


async def _diff(client: "Client", key: Key, revision: int) -> Json:
    from fleet.cli.plan_report import object_lines
    from fleet.insight.loading import load
    from fleet.insight.revision_pair import revision_pair, sources
    from fleet.planning.differences import object_changes

    old, new = revision_pair(await load(client, partial(sources, key)), key, None, revision, "")
    changes = object_changes(old.objects, new.objects, compares=False)
    return {"from": old.revision, "lines": [each.text for each in object_lines(changes, "")]}
