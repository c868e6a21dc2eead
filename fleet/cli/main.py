"""The entry point. A command's module is imported only when that command runs, which keeps `--help` quick."""

import importlib
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from fleet.cli.failures import errors_exit_with
from fleet.cli.go_booleans import as_switches
from fleet.cli.leading_flags import after_command
from fleet.cli.output import Failure, note
from fleet.cli.usage import Group, as_command

# name: (module:attribute, summary). The attribute is a command function, or a Typer of subcommands.
COMMANDS = {
    "get": ("fleet.cli.get:get", "List clusters, placements, bindings, capacity and more."),
    "status": ("fleet.cli.status:status", "Show a placement's clusters and their failing objects."),
    "explain": ("fleet.cli.status:explain", "Say why each cluster was chosen or not, and what holds it up."),
    "wait": ("fleet.cli.wait:wait", "Wait until placements are ready with what was just applied."),
    "dashboard": ("fleet.cli.dashboard:dashboard", "Serve a live web page of the fleet on this machine."),
    "validate": ("fleet.cli.validate:validate", "Check manifests against Fleet's schemas and rules, with no hub."),
    "bundle": ("fleet.cli.bundle:bundle", "Wrap manifests, such as a Helm chart's, for the members alone."),
    "health": ("fleet.cli.health:health", "Try the health rules on saved objects."),
    "plan": ("fleet.cli.plan:plan", "Show what applying manifests would do to the fleet."),
    "export": ("fleet.cli.export:export", "Save a hub's state, to plan against offline."),
    "rollout": ("fleet.cli.rollout:app", "Pause, resume, undo or retry a placement's rollout."),
    "run": ("fleet.cli.run:app", "Start, follow and stop staged update runs."),
    "approve": ("fleet.cli.approve:approve", "Let a staged update run go on."),
    "confirm": ("fleet.cli.confirm:confirm", "Let a large removal that is held go ahead."),
    "history": ("fleet.cli.history:history", "List a placement's revisions, and what each changed."),
    "diff": ("fleet.cli.diff:diff", "Show what differs between two revisions of a placement."),
    "rebalance": ("fleet.cli.rebalance:rebalance", "Divide a placement's replicas afresh."),
    "cordon": ("fleet.cli.drain:cordon", "Keep new placements off a cluster."),
    "uncordon": ("fleet.cli.drain:uncordon", "Let a cluster take placements again."),
    "drain": ("fleet.cli.drain:drain", "Empty a cluster, within the disruption budgets."),
    "install": ("fleet.cli.install:install", "Make a cluster the hub of a fleet."),
    "uninstall": ("fleet.cli.uninstall:uninstall", "Remove Fleet from the hub, and leave workloads running."),
    "join": ("fleet.cli.join:join", "Add a member cluster to the fleet."),
    "leave": ("fleet.cli.leave:leave", "Take a member out of the fleet, and leave workloads running."),
    "demo": ("fleet.cli.demo:demo", "Watch Fleet place and update an application on a local fleet."),
    "sandbox": ("fleet.cli.sandbox:app", "Run a local fleet of real control planes."),
    "hub": ("fleet.cli.hub:hub", "Run the hub's controllers."),
    "member": ("fleet.cli.member:member", "Run the agent of one member cluster."),
    "version": ("fleet.cli.version:version", "Show the versions of fleetctl and of the hub."),
}


class _LazyGroup(Group):
    def __init__(self, **attributes: Any) -> None:
        super().__init__(**attributes)
        for name, (_, summary) in COMMANDS.items():
            self.add_command(TyperCommand(name, help=summary))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args = after_command(args)
        return super().parse_args(ctx, [*args[1:], "--help"] if args[:1] == ["help"] else args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] in COMMANDS:
            self.add_command(_load(args[0]), args[0])
        name, command, arguments = super().resolve_command(ctx, args)
        return name, command, as_switches(command, arguments) if command else arguments


def _load(name: str) -> Any:
    module, _, attribute = COMMANDS[name][0].partition(":")
    command = as_command(name, getattr(importlib.import_module(module), attribute))
    _write_durations(command)
    return command


def _write_durations(command: Any) -> None:
    """So that help shows a default as it would be typed."""
    from fleet.api.times import format_exact_duration

    for parameter in command.params:
        if parameter.metavar == "DURATION" and isinstance(seconds := parameter.default, int | float):
            parameter.default = format_exact_duration(seconds)
    for each in getattr(command, "commands", {}).values():
        _write_durations(each)


def _print_version(asked: bool) -> None:
    if asked:
        from fleet.api.release import installed_version

        typer.echo(f"fleetctl {installed_version()}")
        raise typer.Exit


app = typer.Typer(
    cls=_LazyGroup,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


@app.callback()
def _fleetctl(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Place Kubernetes resources across many clusters."""


def main(arguments: list[str] | None = None) -> None:
    try:
        with errors_exit_with(1):
            app(arguments, prog_name="fleetctl")
    except Failure as error:
        note(f"error: {error}")
        sys.exit(error.exit_code)
