"""`fleetctl confirm`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.api.wording import listed
from fleet.cli import completion, flags, named, setup_flags
from fleet.cli.output import data, line
from fleet.cli.reports import counted

if TYPE_CHECKING:
    from fleet.insight.confirming import HeldRemoval
    from fleet.runtime.client import Client

_CLUSTERS_SHOWN = 50


def confirm(
    name: Annotated[
        str,
        typer.Argument(
            metavar="[PLACEMENT]",
            autocompletion=completion.placements,
            callback=flags.check_optional_name,
            help="A placement whose removal is held.",
        ),
    ] = "",
    all_deleted: Annotated[bool, typer.Option("--all", help="Every deleted placement that is held.")] = False,
    keep: Annotated[bool, typer.Option("--keep", help="Leave deleted placements' objects running instead.")] = False,
    yes: setup_flags.Yes = False,
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Show what a held removal would delete, and let it go ahead.

    --keep with no name answers for every deleted placement that is held. -n narrows that, and --all, to a namespace.
    """
    from fleet.cli.connection import with_client
    from fleet.insight.confirming import answer, held_deletions, held_removal
    from fleet.insight.loading import load
    from fleet.insight.needs import Scope
    from fleet.runtime.controller import for_each

    if bool(name) == all_deleted and (name or not keep):
        raise FleetError("Give either a placement's name or --all.")
    scope = Scope(namespace, name, everywhere=not (name or namespace))
    key = Key(namespace, name)

    async def find(client: "Client") -> list["HeldRemoval"]:
        fleet = await load(client, lambda _: scope.placements())
        return [held_removal(fleet, key)] if name else held_deletions(fleet)

    removals = with_client(kubeconfig, context, find, *[named.placement(key)] * bool(name))
    if keep and not removals[0].placement.meta.terminating:
        raise FleetError(f"{name} has not been deleted, so --keep does not apply; undo the change to keep its objects.")
    if keep:
        ending = "Their objects keep running, and a placement that is applied later takes them over."
        setup_flags.confirm([f"  the placement {each.placement.meta.key}" for each in removals], ending, yes)
    else:
        ending = "Data, what is marked to keep, and what another placement also places stay."
        setup_flags.confirm([text for each in removals for text in _listing(each)], ending, yes)

    async def send(client: "Client") -> None:
        await for_each(removals, lambda each: answer(client, each, keep=keep))

    with_client(kubeconfig, context, send)
    if output:
        data({"kept": keep, "items": [each.to_wire() for each in removals]}, output)
    elif keep:
        line(f"Left the objects of {counted(len(removals), 'placement')} running.")
    else:
        line(f"Confirmed the removal of {listed([str(each.placement.meta.key) for each in removals])}.")


def _listing(removal: "HeldRemoval") -> list[str]:
    lines = []
    for hold in (each for each in removal.holds if each.action != "Bind"):
        what = "these objects" if hold.objects else "all objects"
        lines += [f"  {what} of {removal.placement.meta.key} from {listed(hold.clusters, _CLUSTERS_SHOWN)}"]
        lines += [f"    {each}" for each in hold.objects]
    return lines
