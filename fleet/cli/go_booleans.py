"""Lets every switch take a value, as in Go programs: `--leader-elect=false`."""

from itertools import islice
from typing import Any

from typer.core import TyperGroup, TyperOption

_VALUES = dict.fromkeys(("1", "t", "true"), True) | dict.fromkeys(("0", "f", "false"), False)
_DRY_RUNS = {"--dry-run=client": "--dry-run=true", "--dry-run=none": "--dry-run=false"}
"""As kubectl spells them."""


def as_switches(command: Any, arguments: list[str]) -> list[str]:
    """`arguments`, with each `--switch=BOOLEAN` of `command` or its subcommands written as typer expects."""
    options = {name: each for each in command.params if isinstance(each, TyperOption) for name in each.opts}
    result: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        name, equals, value = _DRY_RUNS.get(argument, argument).partition("=")
        option = options.get(name)
        if argument == "--":
            return [*result, argument, *remaining]
        if isinstance(command, TyperGroup) and argument in command.commands:
            return [*result, argument, *as_switches(command.commands[argument], list(remaining))]
        if option and option.is_flag and (on := _VALUES.get(value.lower())) is not None:
            # A switch with no opposite is turned off by its absence.
            result = [*result, name] if on else [each for each in result if each != name] + option.secondary_opts[:1]
        elif option and not (option.is_flag or option.count or equals):
            result += [argument, *islice(remaining, option.nargs)]
        else:
            result.append(argument)
    return result
