"""What this code offers to programs, as one line for each thing that they may rely on."""

import asyncio
import importlib
import inspect
import json
import pkgutil
import re
from collections.abc import Iterator
from enum import Enum
from importlib.metadata import distribution
from typing import Any
from unittest import mock

import typer
from aiohttp import web

import fleet
from fleet.api.meta import Json
from fleet.cli.columns import COLUMNS
from fleet.cli.main import COMMANDS, app
from fleet.dashboard.server import serve
from fleet.manifests.shipped import read, shipped
from fleet.member.membership import providers
from fleet.runtime.endpoints import serving
from fleet.scheduler import amounts, plugin, profiles
from fleet.scheduler.ledger import Balance
from fleet.scheduler.offline import load_fleet

_OUR_KEY = re.compile(r"([a-z.]+\.)?(kubernetes-fleet\.io|fleetctl\.dev)/[\w.-]+")


def surface() -> set[str]:
    return {*_kinds(), *_keys(), *_commands(), *_plugin_api(), *asyncio.run(_routes())}


def _kinds() -> Iterator[str]:
    for crd in read(shipped("apis/crds")):
        spec = crd["spec"]
        kind, served = spec["names"]["kind"], [each for each in spec["versions"] if each["served"]]
        for name in (spec["names"]["plural"], *spec["names"].get("shortNames", ())):
            yield f"kind {kind} is {spec['scope']} {name}.{spec['group']}"
        for version in served:
            yield f"kind {kind} is served as {version['name']}"
            yield from (f"kind {kind} has {version['name']}/{each}" for each in version.get("subresources", ()))
        yield from set.intersection(*(set(_fields(kind, each["schema"]["openAPIV3Schema"])) for each in served))


def _fields(path: str, schema: Json) -> Iterator[str]:
    """What an object requires is part of its line, so that a new required field counts as a loss."""
    required = f" requires {','.join(sorted(schema['required']))}" if schema.get("required") else ""
    yield f"field {path} {schema.get('type', 'any')}{required}"
    if "default" in schema:
        yield f"field {path} defaults to {json.dumps(schema['default'], sort_keys=True)}"
    yield from (f"field {path} takes {json.dumps(value)}" for value in schema.get("enum", ()))
    for name, inner in schema.get("properties", {}).items():
        yield from _fields(f"{path}.{name}", inner)
    for keyword in ("items", "additionalProperties"):
        if isinstance(schema.get(keyword), dict):
            yield from _fields(f"{path}[]", schema[keyword])


def _keys() -> Iterator[str]:
    """Labels, annotations and finalizers, including those that last only a moment and so are in no fixture."""
    for module in pkgutil.walk_packages(fleet.__path__, "fleet."):
        if not module.name.endswith("__main__"):
            values = vars(importlib.import_module(module.name)).values()
            yield from (f"key {each}" for each in values if isinstance(each, str) and _OUR_KEY.fullmatch(each))


def _commands() -> Iterator[str]:
    yield from (f"program {each.name}" for each in distribution("fleet-placement").entry_points)
    yield from (f"command fleetctl get {table}" for table in COLUMNS)
    root = typer.main.get_group(app)
    for name in COMMANDS:
        root.resolve_command(typer.Context(root), [name])  # Replaces the stub that `--help` lists.
    yield from _command("fleetctl", root)


def _command(path: str, command: Any) -> Iterator[str]:
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    needed = sorted(each.opts[0] for each in command.params if each.required and each not in arguments)
    yield " ".join(["command", path, *["ARGUMENT" for each in arguments if each.required], *needed])
    yield from (f"argument {path} {position}" for position in range(len(arguments)))
    for option in (each for each in command.params if each not in arguments):
        value = "" if option.is_flag else " VALUE"
        yield from (f"flag {path} {name}{value}" for name in (*option.opts, *option.secondary_opts))
        yield from (f"flag {path} {option.opts[0]}={each}" for each in _choices(option))
        if option.envvar:
            yield f"variable {path} {option.envvar}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from _command(f"{path} {name}", inner)


def _choices(option: Any) -> list[str]:
    if isinstance(option.default, Enum):
        return [each.value for each in type(option.default)]
    return option.metavar.split("|") if "--output" in option.opts else []


def _plugin_api() -> Iterator[str]:
    yield from (f"entry-point {each.ENTRY_POINT_GROUP}" for each in (profiles, providers))
    yield from (f"profile {name}" for name in profiles.BUILT_IN_PROFILES)
    yield from (f"python {plugin.__name__}:{name}" for name in plugin.__all__ if hasattr(plugin, name))
    for base in (plugin.Plugin, providers.PropertyProvider):
        for name, method in inspect.getmembers(base, inspect.isroutine):
            if not name.startswith("_"):
                yield f"python {base.__name__}.{name}({', '.join(inspect.signature(method).parameters)})"
    yield f"python {amounts.__name__}:UNIT={amounts.UNIT}"
    # These have more than docs/plugins.md names.
    for name, holder, documented in (
        ("cluster", plugin.Cluster, "name labels taints properties allocatable available value"),
        ("cycle", plugin.Cycle, "placement fleet kept incumbents now"),
        ("placement", plugin.Placement, "key count policy"),
        ("Wait", plugin.Wait, "reason retry_after"),
        ("fleet", load_fleet([], 0), "clusters bindings_of balance"),
        ("balance", Balance, "free"),
    ):
        offered = {*dir(holder), *getattr(holder, "__annotations__", ())}
        yield from (f"python {name}.{each}" for each in documented.split() if each in offered)


async def _routes() -> list[str]:
    with mock.patch.object(web, "AppRunner", wraps=web.AppRunner) as runners:
        async with serving("127.0.0.1:0", "127.0.0.1:0", lambda: True), serve(mock.Mock()) as address:
            token = address.split("/")[-2]
    routes = [route for call in runners.call_args_list for route in call.args[0].router.routes()]
    return [f"route {each.method} {each.resource.canonical.replace(token, 'TOKEN')}" for each in routes]
