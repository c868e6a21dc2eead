"""What `install`, `uninstall`, `join` and `leave` share."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api.errors import FleetError
from fleet.cli.flags import timeout
from fleet.cli.output import note

if TYPE_CHECKING:
    from fleet.runtime.client import Client

MemberKubeconfig = Annotated[
    str | None, typer.Option(metavar="PATH", help="The member's kubeconfig. The same as the hub's by default.")
]
MemberContext = Annotated[str | None, typer.Option(metavar="NAME", help="The member's context. CLUSTER by default.")]
Timeout = Annotated[float, timeout("How long each wait may take.")]
Wait = Annotated[bool, typer.Option(help="Return only once it is seen to run.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]


async def connect_member(
    name: str, kubeconfig: str | None, member_kubeconfig: str | None, member_context: str | None, without: str
) -> "Client":
    """A file of the member's own has its current context. In the hub's file, the context is named like the member.

    `without` is the flag with which the command does not need the member.
    """
    from fleet.cli.connection import connect

    try:
        return await connect(member_kubeconfig or kubeconfig, member_context or (None if member_kubeconfig else name))
    except FleetError as error:
        if member_kubeconfig or member_context:
            raise
        advice = f"If {name} is spelt right, say how to reach it with --member-context or --member-kubeconfig"
        raise FleetError(f"{error} {advice}, or use {without}.") from None


def confirm(removed: list[str], kept: str, yes: bool) -> None:
    note("\n".join(["This removes:", *removed, kept]))
    if yes:
        return
    if not sys.stdin.isatty():
        raise FleetError("Nothing was removed, as there is no terminal to ask on; add --yes.")
    if not typer.confirm("Go on?", err=True):
        raise FleetError("Nothing was removed.")
