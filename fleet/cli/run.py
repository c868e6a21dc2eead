"""`fleetctl run`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.cli import completion, flags

if TYPE_CHECKING:
    from fleet.runtime.client import Client

app = typer.Typer(help="Start, follow and stop staged update runs.", rich_markup_mode=None)

run_names = completion.names_of(lambda namespace: kinds.family_of(namespace).run)
_strategy_names = completion.names_of(lambda namespace: kinds.family_of(namespace).strategy)
RunName = Annotated[
    str, typer.Argument(metavar="RUN", autocompletion=run_names, callback=flags.check_name, help="A staged update run.")
]
_ANSWER_SECONDS = 5.0


@app.command()
def start(
    placement: flags.PlacementName,
    strategy: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            autocompletion=_strategy_names,
            callback=flags.check_name,
            help="The staged update strategy.",
        ),
    ],
    revision: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="One from `fleetctl history`. By default, what the hub holds now."),
    ] = None,
    name: Annotated[str, typer.Option(metavar="RUN", help="The run's name. Made up by default.")] = "",
    plan_only: Annotated[bool, typer.Option("--plan-only", help="Plan the stages; `resume` starts them.")] = False,
    watch: flags.Watch = False,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Roll a placement out in stages, or back to an earlier revision."""
    from fleet.cli import connection, run_requests

    async def work(client: "Client") -> None:
        state = "Initialize" if plan_only else "Run"
        key = await run_requests.create(client, Key(namespace, placement), strategy, name, revision, state)
        await (_watch if watch else _show_answer)(client, key, output)

    connection.with_client(kubeconfig, context, work)


@app.command()
def stop(
    run: RunName,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Start no further cluster. Those that have started finish."""
    _set_state(Key(namespace, run), "Stop", output, kubeconfig, context)


@app.command()
def resume(
    run: RunName,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Go on with a run that is stopped, or only planned."""
    _set_state(Key(namespace, run), "Run", output, kubeconfig, context)


@app.command()
def status(
    run: Annotated[
        str,
        typer.Argument(
            metavar="[RUN]",
            autocompletion=run_names,
            callback=flags.check_optional_name,
            help="Without it, all runs are listed.",
        ),
    ] = "",
    watch: flags.Watch = False,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Show a run's stages, and what each is waiting for. With --watch, follow it and exit with 1 if it fails."""
    from fleet.cli import connection, run_display, run_requests

    if watch and not run:
        raise FleetError("--watch follows one run; name it.")

    async def work(client: "Client") -> None:
        if watch:
            await _watch(client, Key(namespace, run), output)
        elif run:
            run_display.Display(output).show(await run_requests.read(client, Key(namespace, run)))
        else:
            run_display.show_all(await run_requests.read_all(client, namespace), output)

    connection.with_client(kubeconfig, context, work)


def _set_state(key: Key, state: str, output: str, kubeconfig: str | None, context: str | None) -> None:
    from fleet.cli import connection, run_requests

    async def work(client: "Client") -> None:
        await run_requests.set_state(client, key, state)
        await _show_answer(client, key, output)

    connection.with_client(kubeconfig, context, work)


async def _show_answer(client: "Client", key: Key, output: str) -> None:
    """Show the run once the hub has dealt with its spec, or has had the time to."""
    import asyncio
    import time

    from fleet.cli import run_display, run_requests

    deadline = time.monotonic() + _ANSWER_SECONDS
    while not (report := await run_requests.read(client, key))["upToDate"] and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    run_display.Display(output).show(report)
    _check(key, report["phase"])


async def _watch(client: "Client", key: Key, output: str) -> None:
    from contextlib import aclosing

    from fleet.cli import run_display, run_requests

    display = run_display.Display(output, stream=True)
    async with aclosing(run_requests.follow(client, key)) as reports:
        async for report in reports:
            display.show(report)
            _check(key, report["phase"])
            if report["phase"] == "Succeeded":
                return


def _check(key: Key, phase: str) -> None:
    if phase == "Failed":
        raise FleetError(f"The run {key} has failed; its cause is above.")
    if phase == "Superseded":
        here = key.namespace and f" -n {key.namespace}"
        raise FleetError(f"The run {key} was superseded; `fleetctl run status{here}` lists the others.")
