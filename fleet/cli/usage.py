"""Help and usage errors in a user's words, with advice for the habits that people bring from kubectl."""

from contextvars import ContextVar
from typing import Any

import typer
from typer.core import TyperArgument, TyperCommand, TyperGroup

_KUBECTL = "Objects are written with kubectl, as in `kubectl {} -f FILE`; `fleetctl plan` shows what that would do."
_INSTEAD = {
    "fleetctl apply": _KUBECTL.format("apply"),
    "fleetctl create": _KUBECTL.format("create"),
    "fleetctl delete": _KUBECTL.format("delete"),
    "fleetctl describe": "Use `fleetctl status NAME` or `fleetctl explain NAME`.",
    "fleetctl list": "Use `fleetctl get TABLE`.",
    "fleetctl logs": "Pods run on the members; use `kubectl --context MEMBER logs`.",
    "fleetctl rollback": "Use `fleetctl rollout undo NAME`.",
    **{f"fleetctl {verb}": f"Use `fleetctl rollout {verb} NAME`." for verb in ("pause", "resume", "undo", "retry")},
    "rollout history": "Use `fleetctl history NAME`.",
    "rollout status": "Use `fleetctl status NAME`, or `fleetctl wait NAME`.",
    "run approve": "Use `fleetctl approve RUN`.",
    "run list": "Use `fleetctl run status`.",
}
_KINDS = ("placement", "crp", "rp", "clusterresourceplacement", "resourceplacement", "cluster", "membercluster")

could_take_namespace = ContextVar("could_take_namespace", default=False)
"""Whether the running command has `-n`, and was not given it."""


class Group(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in self.commands and not ctx.resilient_parsing and (advice := self._advice(ctx, args)):
            ctx.fail(f"No such command {args[0]!r}. {advice}")
        return super().resolve_command(ctx, args)

    def _advice(self, ctx: Any, args: list[str]) -> str:
        if instead := _INSTEAD.get(f"{ctx.info_name} {args[0]}"):
            return instead
        if args[1:] and args[1] in self.commands and args[0].isprintable():
            return f"The command comes first, as in `{ctx.command_path} {args[1]} {args[0]}`."
        return ""


class Command(TyperCommand):
    allow_extra_args = True
    """They are refused below, with advice."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            options, extra, _ = self.make_parser(ctx).parse_args(list(args))
            if extra and "help" not in options:
                ctx.fail(f"Unexpected argument {extra[0]!r}.{self._advice(options)}")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        token = could_take_namespace.set(ctx.params.get("namespace") == "")
        try:
            return super().invoke(ctx)
        finally:
            could_take_namespace.reset(token)

    def _advice(self, options: dict[str, Any]) -> str:
        if any("--filename" in each.opts for each in self.params):
            return " Put -f before each file or folder."
        given = (options.get(each.name or "") for each in self.params if isinstance(each, TyperArgument))
        if isinstance(first := next(given, None), str) and first.lower().removesuffix("s") in _KINDS:
            return f" Give the name alone, without {first!r}."
        return ""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        arguments = [each for each in self.params if isinstance(each, TyperArgument)]
        return ["[OPTIONS]", *(_placeholder(x) if x.required else f"[{_placeholder(x)}]" for x in arguments)]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer's own shows an argument's Python type, such as `<list[str]>`."""
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for each in self.get_params(ctx):
            if (record := each.get_help_record(ctx)) and isinstance(each, TyperArgument):
                sections["Arguments"].append((_placeholder(each), record[1]))
            elif record:
                sections["Options"].append(record)
        for title, rows in sections.items():
            if rows:
                with formatter.section(title):
                    formatter.write_dl(rows)


def as_command(name: str, target: Any) -> Any:
    """`target` is a command function, or a Typer of subcommands."""
    holder = typer.Typer(rich_markup_mode=None)
    if isinstance(target, typer.Typer):
        for each in target.registered_commands:
            each.cls = Command
        holder.add_typer(target, name=name, no_args_is_help=True, cls=Group)
    else:
        holder.command(name, cls=Command)(target)
    return typer.main.get_group(holder).commands[name]


def _placeholder(argument: TyperArgument) -> str:
    return (argument.metavar or argument.name or "").upper().strip("[]")
