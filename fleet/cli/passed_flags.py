"""Checks the flags that `install` and `join` pass on, as a wrong one would only show in a pod that keeps crashing."""

from collections.abc import Callable, Sequence

import typer

from fleet.cli.go_booleans import as_switches
from fleet.cli.usage import as_command


def check_passed(option: str, flags: Sequence[str], process: Callable[..., None], *required: str) -> None:
    """`required` stands in for the flags that the manifests give to `process`."""
    if not flags:
        return
    command = as_command(process.__name__, process)
    try:
        command.make_context(command.name, as_switches(command, [*required, *flags]), help_option_names=[])
    except typer.TyperException as error:
        cause = error.format_message().rstrip(".")
        advice = f"The form is {option}=--FLAG=VALUE, and `fleetctl {command.name} --help` lists the flags."
        raise typer.BadParameter(f"{cause}. {advice}", param_hint=option) from None
