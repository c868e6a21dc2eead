"""`fleetctl bundle`."""

from typing import Annotated

import typer

from fleet.cli import flags, manifest_flags
from fleet.cli.output import data, note


def bundle(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Of the Bundle.")],
    files: Annotated[list[str], manifest_flags.FILES],
    recursive: manifest_flags.Recursive = False,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", metavar="NAMESPACE", help="Of the objects that name none.")
    ] = "default",
    cluster_scoped: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="A custom kind that takes no namespace. Repeatable.")
    ] = None,
    namespaced: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help="A custom kind that takes one. Repeatable.")
    ] = None,
    place: Annotated[bool, typer.Option("--place", help="Also print a placement for all clusters.")] = False,
    output: flags.DataOutput = "",
) -> None:
    """Print manifests as a Bundle, which takes effect on the members and not on the hub. It needs no hub.

    Helm's install and upgrade hooks become waves. A large input becomes several parts; apply them together.
    """
    from fleet.bundling.bundle import bundle as make_bundle
    from fleet.bundling.parts import placement_of
    from fleet.manifests.reader import read_manifests

    scopes = dict.fromkeys(cluster_scoped or (), False) | dict.fromkeys(namespaced or (), True)
    objects, notes = make_bundle(name, read_manifests(files, recursive=recursive), namespace, scopes)
    for text in notes:
        note(text)
    objects += [placement_of(name)] * place
    if output == "json":
        data({"apiVersion": "v1", "kind": "List", "items": objects}, output)
    else:
        for each in objects:
            data(each, "yaml", stream=True)
