"""What `install`, `uninstall`, `join` and `leave` share."""

import sys
from typing import Annotated

import typer

from fleet.api.errors import FleetError
from fleet.cli.flags import duration
from fleet.cli.output import note

MemberKubeconfig = Annotated[
    str | None, typer.Option(metavar="PATH", help="The member's kubeconfig. The same as the hub's by default.")
]
MemberContext = Annotated[str | None, typer.Option(metavar="NAME", help="The member's context. CLUSTER by default.")]
Timeout = Annotated[float, duration("How long each wait may take.", 1)]
Wait = Annotated[bool, typer.Option(help="Return only once it is seen to run.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


def member_config(
    name: str, kubeconfig: str | None, member_kubeconfig: str | None, member_context: str | None
) -> tuple[str | None, str | None]:
    """A file of the member's own has its current context. In the hub's file, the context is named like the member."""
    return member_kubeconfig or kubeconfig, member_context or (None if member_kubeconfig else name)


def confirm(removed: list[str], kept: str, yes: bool) -> None:
    note("\n".join(["This removes:", *removed, kept]))
    if yes:
        return
    if not sys.stdin.isatty():
        raise FleetError("Nothing was removed, as there is no terminal to ask on; add --yes.")
    if not typer.confirm("Go on?", err=True):
        raise FleetError("Nothing was removed.")
