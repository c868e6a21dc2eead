"""`fleetctl get`."""

from difflib import get_close_matches
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key
from fleet.cli import completion, flags, named
from fleet.cli.columns import COLUMNS, NAMESPACE, Column
from fleet.cli.output import Table, Tinted, data, note
from fleet.cli.watching import ask

if TYPE_CHECKING:
    from fleet.insight.loading import Live

_NAMESPACED = ("placements", "bindings", "moves", "images")
_KINDS = {
    **dict.fromkeys(("crp", "rp", "clusterresourceplacement", "resourceplacement"), "placements"),
    **dict.fromkeys(("clusterresourcebinding", "resourcebinding"), "bindings"),
    **dict.fromkeys(("member", "membercluster"), "clusters"),
}
"""What kubectl calls them."""
_ELSEWHERE = {"run": "`fleetctl run status`", "approval": "`fleetctl run status`", "revision": "`fleetctl history`"}


def _table_name(word: str) -> str:
    if found := next((name for name in COLUMNS if word.lower() in (name, name.removesuffix("s"))), None):
        return found
    singular = word.lower().removesuffix("s")
    if singular in _ELSEWHERE:
        advice = f"use {_ELSEWHERE[singular]}"
    elif close := [_KINDS[singular]] if singular in _KINDS else get_close_matches(word.lower(), COLUMNS, n=1):
        advice = f"did you mean {close[0]}?"
    else:
        advice = f"use one of {', '.join(COLUMNS)}"
    raise typer.BadParameter(f"there is no table {word!r}; {advice}")


def _complete_name(ctx: typer.Context, incomplete: str) -> list[str]:
    from fleet.insight.listings import LISTINGS

    if (listing := LISTINGS.get(ctx.params.get("what") or "")) is None:
        return []
    subject = listing.subject
    return (completion.names_of(lambda _: subject) if subject else completion.placements)(ctx, incomplete)


def get(
    what: Annotated[
        str,
        typer.Argument(
            metavar="TABLE", parser=_table_name, autocompletion=lambda: list(COLUMNS), help=", ".join(COLUMNS) + "."
        ),
    ],
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            show_default=False,
            autocompletion=_complete_name,
            callback=flags.check_optional_name,
            help="This one alone. For bindings, moves and images it names a placement, "
            "and for capacity and kept a cluster; so does -l.",
        ),
    ] = "",
    namespace: flags.Namespace = "",
    all_namespaces: flags.AllNamespaces = False,
    selector: flags.Selector = "",
    output: flags.Output = "",
    watch: flags.Watch = False,
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """List one table of the fleet."""
    from fleet.insight.listings import LISTINGS
    from fleet.insight.needs import Scope
    from fleet.runtime.errors import Invalid

    listing, scope = LISTINGS[what], Scope(namespace, name, all_namespaces)
    columns = [each for each in COLUMNS[what] if output == "wide" or not each.wide]
    if all_namespaces and what in _NAMESPACED:
        columns.insert(0, NAMESPACE)
    printer = _Printer(columns, listing.identity, output, watch)
    warned: list[str] = []

    def show(live: "Live") -> None:
        warnings = list(listing.warnings(live.fleet))
        for warning in warnings:
            if warning not in warned:
                note(f"warning: {warning}")
        warned[:] = warnings
        rows = listing.chosen_rows(live, scope, selector)
        if name and not watch and not listing.subjects(live, scope, selector):
            kind = listing.subject.kind if listing.subject else "placement"
            everything = f"fleetctl get {what}" if listing.subject else "fleetctl get placements -A"
            raise FleetError(f"There is no {kind} {name}{selector and ' with those labels'}; see `{everything}`.")
        if not rows and not watch and output in ("", "wide"):
            note(f"No {'kept objects' if what == 'kept' else what} found{_where(what, namespace, all_namespaces)}.")
        else:
            printer.print(rows, live.now)

    subject = (listing.subject, Key("", name)) if listing.subject else named.placement(Key(namespace, name))
    about = [subject] if name and not (all_namespaces and listing.subject is None) else []
    try:
        ask(kubeconfig, context, partial(listing.sources, scope, selector), show, *about, watch=watch)
    except Invalid as error:
        if not selector:
            raise
        raise FleetError(f"Cannot use -l {selector!r} ({error}); write it like env=prod,!canary.") from None


def _where(what: str, namespace: str, all_namespaces: bool) -> str:
    if all_namespaces or what not in _NAMESPACED:
        return ""
    return f" in the namespace {namespace}" if namespace else " at cluster scope; -A includes the namespaces"


class _Printer:
    """Prints all rows the first time, and after that those that have changed."""

    def __init__(self, columns: list[Column], identity: tuple[str, ...], output: str, watch: bool) -> None:
        self._columns, self._identity, self._output, self._watch = columns, identity, output, watch
        self._table = Table([each.header for each in columns])
        self._known: dict[tuple[object, ...], Json] = {}

    def print(self, rows: list[Json], now: float) -> None:
        known, self._known = self._known, {tuple(row[field] for field in self._identity): row for row in rows}
        events = [("DELETED", row) for key, row in known.items() if key not in self._known]
        events += [
            ("MODIFIED" if key in known else "ADDED", row) for key, row in self._known.items() if row != known.get(key)
        ]
        if self._output in ("", "wide"):
            self._print_table(events, now)
        elif self._watch:
            for change, row in events:
                data({"type": change, "item": row}, self._output, stream=True)
        else:
            data({"items": rows}, self._output)

    def _print_table(self, events: list[tuple[str, Json]], now: float) -> None:
        lines = [[column.cell(row, now) for column in self._columns] for _, row in events]
        for (change, _), cells in zip(events, lines, strict=True):
            if change == "DELETED":
                for position, column in enumerate(self._columns):
                    if column.header.lower() not in self._identity:
                        cells[position] = None
                cells[-1] = Tinted("(deleted)", "dim")
        if lines:
            self._table.print(lines)
