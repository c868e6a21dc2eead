"""`fleetctl approve`."""

from typing import Annotated

import typer

from fleet.api.meta import Key
from fleet.cli import flags
from fleet.cli import output as out
from fleet.cli.run import run_names


def approve(
    name: Annotated[
        str,
        typer.Argument(
            metavar="RUN", autocompletion=run_names, callback=flags.check_name, help="A run, or its approval request."
        ),
    ],
    stage: Annotated[str, typer.Option(metavar="NAME", help="Approve only if the run waits in this stage.")] = "",
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Grant the approval that a staged update run is waiting for."""
    from fleet.cli import connection, run_requests

    key = Key(namespace, name)
    granted = connection.with_client(kubeconfig, context, lambda client: run_requests.approve(client, key, stage))
    if output:
        out.data(granted, output)
    else:
        later = " It counts once the run is resumed." if granted["runState"] == "Stop" else ""
        out.line(f"Approved {granted['request']}.{later}")
