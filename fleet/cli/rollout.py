"""`fleetctl rollout`."""

from typing import Annotated

import typer

from fleet.api.meta import Json, Key
from fleet.api.wording import command
from fleet.cli import flags, named
from fleet.cli.output import data, line, note

app = typer.Typer(help="Pause, resume, undo and retry a rolling update or a pipeline.", rich_markup_mode=None)


@app.command()
def pause(
    placement: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Start no further cluster. Drift repair, failover and rollbacks go on."""
    from fleet.cli.connection import with_client
    from fleet.insight.steering import set_paused

    key = Key(namespace, placement)
    answer = with_client(kubeconfig, context, lambda client: set_paused(client, key, True), named.placement(key))
    done = f"Paused {key}." if answer["changed"] else f"{key} was already paused."
    show_answer(answer, f"{done} Go on with {command('rollout resume', *key)}.", output)


@app.command()
def resume(
    placement: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """End a pause."""
    from fleet.cli.connection import with_client
    from fleet.insight.steering import set_paused

    key = Key(namespace, placement)
    answer = with_client(kubeconfig, context, lambda client: set_paused(client, key, False), named.placement(key))
    show_answer(answer, f"Resumed {key}." if answer["changed"] else f"{key} was not paused.", output)


@app.command()
def undo(
    placement: flags.PlacementName,
    to_revision: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="One from `fleetctl history`. By default, what each cluster had before."),
    ] = None,
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Take the latest release back, with its overrides. It stays back until the content on the hub changes."""
    from fleet.cli.connection import with_client
    from fleet.insight.steering import ask

    key = Key(namespace, placement)
    answer = with_client(
        kubeconfig, context, lambda client: ask(client, key, "undo", to_revision), named.placement(key)
    )
    target = "" if answer["toRevision"] is None else f" to revision {answer['toRevision']}"
    show_answer(answer, f"Rolling {key} back{target}. Follow it with {command('status -w', *key)}.", output)


@app.command()
def retry(
    placement: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Try a release again that has failed or was undone, or start a pipeline's run afresh."""
    from fleet.cli.connection import with_client
    from fleet.insight.steering import ask

    key = Key(namespace, placement)
    answer = with_client(kubeconfig, context, lambda client: ask(client, key, "retry"), named.placement(key))
    later = f" It is paused, and waits for {command('rollout resume', *key)}." if answer["paused"] else ""
    show_answer(answer, f"Trying the latest release of {key} again.{later}", output)


def show_answer(answer: Json, text: str, output: str) -> None:
    if not answer["answered"]:
        note("warning: The hub has yet to take this up, and will as soon as it can; check that it is running.")
    data(answer, output) if output else line(text)
