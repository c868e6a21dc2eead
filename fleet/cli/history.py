"""`fleetctl history`."""

import time
from functools import partial
from typing import TYPE_CHECKING

from fleet.api.meta import Json, Key
from fleet.api.times import parse_time
from fleet.api.wording import command, listed
from fleet.cli import flags, named
from fleet.cli import output as out
from fleet.cli.reports import counted, tinted
from fleet.cli.text import age

if TYPE_CHECKING:
    from fleet.runtime.client import Client

_COLUMNS = ["REVISION", "AGE", "OUTCOME", "RUNS", "CLUSTERS", "CHANGES", "CHANGE-CAUSE"]
_SIGNS = {"create": "+", "update": "~", "delete": "-"}
_NAMED, _CHANGES_NAMED = 3, 2


def history(
    placement: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """List the revisions of a placement: what each changed, what became of it, and the clusters that run it."""
    from fleet.cli.connection import with_client
    from fleet.insight.history import history_of, sources
    from fleet.insight.loading import load

    key = Key(namespace, placement)

    async def work(client: "Client") -> tuple[list[Json], bool, bool]:
        fleet = await load(client, partial(sources, key))
        return history_of(fleet, key), fleet.placement(key).is_manual, fleet.is_partial

    revisions, is_manual, is_partial = with_client(kubeconfig, context, work, named.placement(key))
    if output in ("json", "yaml"):
        out.data(revisions, output)
    elif revisions:
        out.table(_COLUMNS, (_row(each, output == "wide", is_partial) for each in revisions))
    elif is_manual:
        out.note(f"{key} has no revision yet. Under the External strategy, its first run makes one.")
    else:
        out.note(f"{key} has no revision yet; {command('status', *key)} says why.")


def _row(revision: Json, wide: bool, is_partial: bool) -> list[out.Cell]:
    """One who may not list the snapshots cannot tell whether a revision's are gone."""
    created = revision["created"]
    return [
        f"{revision['revision']}{' (latest)' if revision['latest'] else ''}",
        age(time.time() - parse_time(created)) if created else None if is_partial else "deleted",
        tinted(revision["outcome"]) if revision["outcome"] else None,
        *(listed(each, len(each) if wide else _NAMED) for each in (revision["runs"], revision["clusters"])),
        _changes(revision["changes"] or [], wide),
        " ".join(revision["changeCause"].split()),
    ]


def _changes(changes: list[Json], wide: bool) -> str:
    if len(changes) > _CHANGES_NAMED and not wide and all(each["action"] == "create" for each in changes):
        return f"+{counted(len(changes), 'object')}"
    shown = [f"{_SIGNS[each['action']]}{each['kind']}/{each['name']}" for each in changes]
    return listed(shown, len(shown) if wide else _CHANGES_NAMED)
