"""`fleetctl diff`."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api.meta import Key
from fleet.cli import flags, named
from fleet.cli.output import data, line, note
from fleet.cli.watching import ask

if TYPE_CHECKING:
    from fleet.insight.loading import Live


def diff(
    name: flags.PlacementName,
    first: Annotated[
        int | None, typer.Option("--from", metavar="N", min=0, help="By default the one before --to.")
    ] = None,
    second: Annotated[int | None, typer.Option("--to", metavar="N", min=0, help="By default the latest.")] = None,
    cluster: Annotated[str, typer.Option(metavar="NAME", help="Apply the overrides for this cluster.")] = "",
    namespace: flags.Namespace = "",
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Show the objects and fields that differ between two revisions of a placement. Secrets' values are hidden."""
    from fleet.cli.plan_report import object_lines
    from fleet.insight.revision_pair import revision_pair, sources
    from fleet.planning.differences import object_changes

    key = Key(namespace, name)

    def show(live: "Live") -> None:
        old, new = revision_pair(live.fleet, key, first, second, cluster)
        changes = object_changes(old.objects, new.objects, compares=False)
        if output:
            data({"from": old.revision, "to": new.revision, "objects": changes}, output)
            return
        note(f"From revision {old.revision} to {new.revision}{':' if changes else ', nothing changes.'}")
        for each in object_lines(changes, ""):
            line(each)

    ask(
        kubeconfig,
        context,
        partial(sources, key),
        show,
        named.placement(key),
        *[named.cluster(cluster)] * bool(cluster),
        watch=False,
    )
