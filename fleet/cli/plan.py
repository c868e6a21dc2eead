"""`fleetctl plan`."""

import gc
from pathlib import Path
from typing import Annotated

import typer

from fleet.api.meta import Json
from fleet.cli import completion, flags, manifest_flags
from fleet.cli.failures import errors_exit_with
from fleet.cli.output import data, emit, line, note


def plan(
    files: Annotated[list[str] | None, manifest_flags.FILES] = None,
    recursive: manifest_flags.Recursive = False,
    prune_from: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="The manifests as they were. What they hold and -f does not is deleted."),
    ] = None,
    without_cluster: Annotated[
        list[str] | None,
        typer.Option(metavar="CLUSTER", autocompletion=completion.clusters, help="Suppose that it leaves. Repeatable."),
    ] = None,
    fleet: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plan offline, against the output of `fleetctl export`.")
    ] = None,
    namespace: Annotated[
        str,
        typer.Option("--namespace", "-n", metavar="NAMESPACE", show_default=False, help="Of objects that name none."),
    ] = "",
    output: Annotated[str, flags.output("json", "yaml", "markdown")] = "",
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit with 0 for no change, 1 for a change and 2 for an error.")
    ] = False,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Show what applying manifests would do: the clusters that each placement gains and loses, the objects that
    change on each, what moves, what is held, and what would not fit. Nothing is written."""
    from fleet.cli.connection import with_client
    from fleet.planning.question import Question

    if not (files or prune_from or without_cluster):
        raise typer.BadParameter("give manifests, or --without-cluster", param_hint="-f")
    # A large fleet is millions of small objects that all live to the end, and collecting would double the time.
    gc.disable()
    try:
        with errors_exit_with(2 if exit_code else 1):
            question = Question.read(files or [], prune_from or [], without_cluster or [], namespace, recursive)
            for warning in question.warnings:
                note(str(warning))
            result = question.offline(fleet) if fleet else with_client(kubeconfig, context, question.online)
            _print(result, output)
    finally:
        gc.freeze()  # Or the first collection would go through all of them, just before the process ends.
        gc.enable()
    if exit_code and result["changed"]:
        raise typer.Exit(1)


def _print(result: Json, output: str) -> None:
    from fleet.cli.plan_report import as_markdown, text_lines

    if output == "markdown":
        emit(as_markdown(result))
    elif output:
        data(result, output)
    else:
        for each in text_lines(result):
            line(each)
