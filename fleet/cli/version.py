"""`fleetctl version`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api.errors import FleetError
from fleet.api.release import installed_version
from fleet.cli import flags
from fleet.cli.output import data, line, note

if TYPE_CHECKING:
    from fleet.runtime.client import Client

_PATIENCE_SECONDS = 5


def version(
    client_only: Annotated[bool, typer.Option("--client", help="Do not ask the hub.")] = False,
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Show the version of fleetctl, and of the hub process that last led the fleet.

    A hub that cannot be asked is a warning, and no failure.
    """
    if not output:
        line(f"Client: {installed_version()}")
    hub = None if client_only else _ask_hub(kubeconfig, context)
    if output:
        data({"client": {"version": installed_version()}, "hub": hub and {"version": hub}}, output)
    elif hub:
        line(f"Hub:    {hub}")


def _ask_hub(kubeconfig: str | None, context: str | None) -> str | None:
    from fleet.cli.connection import with_client

    try:
        return with_client(kubeconfig, context, _recorded_version)
    except FleetError as error:
        note(f"warning: the hub's version is not known. {error}")
        return None


async def _recorded_version(client: "Client") -> str:
    import asyncio

    from fleet.api import kinds, names
    from fleet.api.meta import Key

    server = client.credentials.server
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            # The namespace and its record outlive `uninstall`, and the API does not.
            await client.request("GET", f"/apis/{kinds.MEMBER_CLUSTER.api_version}")
            home = await client.find(kinds.NAMESPACE, Key("", names.FLEET_NAMESPACE))
    except TimeoutError:
        raise FleetError(f"{server} gave no answer in {_PATIENCE_SECONDS}s; --client skips it.") from None
    if recorded := ((home and home["metadata"].get("annotations")) or {}).get(names.HUB_VERSION):
        return str(recorded)
    raise FleetError(f"No hub process of Fleet has led on {server}; see `kubectl -n {names.FLEET_NAMESPACE} get pods`.")
