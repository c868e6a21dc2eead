"""The page of fleetctl's commands, from the objects that print `--help`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperGroup, TyperOption

from fleet.cli.main import COMMANDS, app
from tools.reference.markdown import link, prose, table

_INTRODUCTION = """\
Every command and option of `fleetctl`, as `--help` gives them. [Use fleetctl in scripts](../fleetctl.md) has the exit
codes and JSON formats. A `DURATION` is written like `90s` or `1h30m`, and a switch also takes `=true` or `=false`."""


def page() -> Iterator[str]:
    root = typer.main.get_command(app)
    yield from ("# Commands", _INTRODUCTION)
    summaries = [(link(f"`{name}`", f"fleetctl {name}"), prose(summary)) for name, (_, summary) in COMMANDS.items()]
    yield table(("Command", "Does"), summaries)
    for path, command in walk("fleetctl", root):
        yield f"{'#' * max(2, len(path.split()))} {path}"
        yield from map(prose, (command.help or "").split("\n\n"))
        if not isinstance(command, TyperGroup):
            yield f"Usage: `{' '.join([path, *_usage(command)])}`"
        rows = [_row(each, typer.Context(command)) for each in command.params if not each.hidden]
        yield table(("Argument or option", "Default", "Description"), rows)


def walk(path: str, command: Any) -> Iterator[tuple[str, Any]]:
    """`command` and all below it, each with the words that name it."""
    yield path, command
    for name in list(command.commands) if isinstance(command, TyperGroup) else ():
        # Resolving is what loads a command's module.
        yield from walk(f"{path} {name}", command.resolve_command(typer.Context(command), [name])[1])


def _usage(command: Any) -> Iterator[str]:
    for each in command.params:
        if not isinstance(each, TyperOption):
            yield _placeholder(each) if each.required else f"[{_placeholder(each)}]"
        elif each.required:
            yield f"{each.opts[0]} {_placeholder(each)}"


def _placeholder(parameter: Any) -> str:
    return str(parameter.metavar or parameter.name.upper()).strip("[]")


def _row(parameter: Any, context: typer.Context) -> tuple[str, str, str]:
    if isinstance(parameter, TyperOption):
        value = "" if parameter.is_flag else f" {_value(parameter, context)}"
        names = ", ".join(sorted([*parameter.opts, *parameter.secondary_opts], key=len)) + value
    else:
        names = _placeholder(parameter)
    notes = [prose(parameter.help or "")]
    if parameter.min is not None:
        notes.append(f"At least {parameter.min}." if parameter.max is None else f"{parameter.min} to {parameter.max}.")
    if parameter.envvar:
        notes.append(f"Also read from `{parameter.envvar}`.")
    return f"`{names}`", "required" if parameter.required else _default(parameter), " ".join(notes)


def _value(option: TyperOption, context: typer.Context) -> str:
    shown = (option.display_type_rich(ctx=context) or "").strip("<>")
    return shown if "|" in shown or option.metavar else {"str": "TEXT", "path": "PATH"}.get(shown, "N")


def _default(parameter: Any) -> str:
    default = parameter.default
    if isinstance(parameter.show_default, str):
        return prose(parameter.show_default)
    if default is None or default == "" or not parameter.show_default:
        return ""
    if isinstance(default, Path):
        return "one for each user"  # The path itself would differ from machine to machine.
    if isinstance(default, bool):
        return "on" if default else "off"
    return f"`{default}`"
