"""The flags that fleetctl shares with kubectl. Light to import, so that help and completion stay quick."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from fleet.api.times import format_exact_duration, parse_duration
from fleet.cli import completion

_NAME = re.compile(r"[a-z0-9]([-_.a-z0-9]{0,251}[a-z0-9])?", re.IGNORECASE | re.ASCII)
"""Wider than Kubernetes' rule, so that a near miss such as `Shop` gets a suggestion from the hub."""
_WEEK = 7 * 24 * 3600.0


def check_name(value: str) -> str:
    """Names end up in selectors, about which the API server complains in terms that the user never wrote."""
    if _NAME.fullmatch(value):
        return value
    if not value:
        raise typer.BadParameter("it is empty")
    if "/" in value and _NAME.fullmatch(name := value.rpartition("/")[2]):
        raise typer.BadParameter(f"give the name alone, as in {name!r}, and any namespace with -n")
    raise typer.BadParameter(f"{value!r} is not a name; names have lower-case letters, digits, '-' and '.'")


def check_optional_name(value: str) -> str:
    return value and check_name(value)


def check_names(values: list[str]) -> list[str]:
    return [check_name(each) for each in values or ()]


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
        callback=check_optional_name,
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
        callback=check_name,
        help="A ClusterResourcePlacement, or with -n a ResourcePlacement.",
    ),
]
ClusterName = Annotated[
    str,
    typer.Argument(
        metavar="CLUSTER", autocompletion=completion.clusters, callback=check_name, help="A member cluster."
    ),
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
        seconds = _seconds(value)
        if seconds < low or seconds > high:
            limit = (
                f"at least {format_exact_duration(low)}" if seconds < low else f"at most {format_exact_duration(high)}"
            )
            raise typer.BadParameter(f"it must be {limit}")
        return seconds

    return typer.Option(parser=parse, metavar="DURATION", help=help)


def timeout(help: str, *, zero_checks_once: bool = False) -> Any:
    """`--timeout`. As in kubectl, a negative one is a week, and so is 0 for every command but `wait`."""

    def parse(value: str | float) -> float:
        seconds = _seconds(value)
        return seconds if seconds > 0 or (seconds == 0 and zero_checks_once) else _WEEK

    ending = "0 checks once, and a negative one waits a week." if zero_checks_once else "0 waits a week."
    return typer.Option(parser=parse, metavar="DURATION", help=f"{help} {ending}")


def _seconds(value: str | float) -> float:
    if not isinstance(value, str):
        return value
    try:
        return -parse_duration(value[1:]) if value.startswith("-") else parse_duration(value.removeprefix("+"))
    except ValueError:
        raise typer.BadParameter(f"{value!r} is not a duration; write it like 30s, 5m or 1h30m") from None


def _either(words: Sequence[str]) -> str:
    return " or ".join(filter(None, (", ".join(words[:-1]), words[-1])))


Output = Annotated[str, output("wide", "json", "yaml")]
DataOutput = Annotated[str, output("json", "yaml")]
