"""The flags that fleetctl shares with kubectl. Light to import, so that help and completion stay quick."""

from collections.abc import Sequence
from typing import Annotated, Any

import typer

from fleet.api.times import format_duration, parse_duration
from fleet.cli import completion

KubeconfigPath = Annotated[
    str | None, typer.Option("--kubeconfig", metavar="PATH", help="The hub's kubeconfig. KUBECONFIG by default.")
]
Context = Annotated[str | None, typer.Option("--context", metavar="NAME", help="The kubeconfig context to use.")]
Namespace = Annotated[
    str,
    typer.Option(
        "--namespace",
        "-n",
        metavar="NAMESPACE",
        show_default=False,
        autocompletion=completion.namespaces,
        help="Use the namespaced kinds, such as ResourcePlacement, in this namespace.",
    ),
]
AllNamespaces = Annotated[
    bool, typer.Option("--all-namespaces", "-A", help="Use the cluster-scoped kinds and every namespace.")
]
Selector = Annotated[
    str,
    typer.Option("--selector", "-l", metavar="LABELS", show_default=False, help="Labels, such as env=prod,!canary."),
]
Watch = Annotated[bool, typer.Option("--watch", "-w", help="Keep printing as things change.")]
PlacementName = Annotated[
    str,
    typer.Argument(
        metavar="NAME",
        autocompletion=completion.placements,
        help="A ClusterResourcePlacement, or with -n a ResourcePlacement.",
    ),
]
ClusterName = Annotated[
    str, typer.Argument(metavar="CLUSTER", autocompletion=completion.clusters, help="A member cluster.")
]


def output(*formats: str) -> Any:
    """The flag `-o`. Its default is the empty string, which stands for text for people."""

    def parse(value: str) -> str:
        if value and value not in formats:
            raise typer.BadParameter(f"{value!r} is not a format of this command; use {_either(formats)}")
        return value

    return typer.Option(
        "--output",
        "-o",
        parser=parse,
        metavar="|".join(formats),
        show_default=False,
        autocompletion=lambda: list(formats),
        help="How to print it.",
    )


def duration(help: str, low: float = 0.0, high: float = float("inf")) -> Any:
    """A flag that takes a Go duration and gives seconds."""

    def parse(value: str | float) -> float:
        try:
            seconds = parse_duration(value) if isinstance(value, str) else value
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None
        if seconds < low or seconds > high:
            limit = f"at least {format_duration(low)}" if seconds < low else f"at most {format_duration(high)}"
            raise typer.BadParameter(f"it must be {limit}")
        return seconds

    return typer.Option(parser=parse, metavar="DURATION", help=help)


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(words[:-1]), words[-1])))


Output = Annotated[str, output("wide", "json", "yaml")]
DataOutput = Annotated[str, output("json", "yaml")]
