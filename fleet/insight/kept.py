"""The rows of `fleetctl get kept`, from what the members report."""

from collections.abc import Iterator
from contextlib import suppress

from fleet.api import names
from fleet.api.meta import Json
from fleet.api.times import format_time, parse_time
from fleet.model.state import FleetState
from fleet.model.views.cluster import MemberCluster

_FIELDS = ("group", "kind", "namespace", "name", "placement", "placementNamespace", "reason")


def kept_rows(fleet: FleetState) -> list[Json]:
    rows = [row for cluster in fleet.clusters.values() for row in kept_on(cluster)]
    return sorted(rows, key=lambda row: (row["cluster"], row["namespace"], row["kind"], row["name"]))


def kept_on(cluster: MemberCluster) -> list[Json]:
    return [
        {"cluster": cluster.meta.name} | {field: each.get(field, "") for field in _FIELDS} | {"since": _since(each)}
        for each in (cluster.status.unpack().get("kept") or {}).get("resources") or ()
    ]


def kept_warnings(fleet: FleetState) -> Iterator[str]:
    for cluster, kept in _reports(fleet):
        if (shown := len(kept.get("resources") or ())) < kept["count"]:
            yield f"{cluster} reports the newest {shown} of {kept['count']}; all have the label {names.KEPT_FROM} there"


def _reports(fleet: FleetState) -> Iterator[tuple[str, Json]]:
    for cluster in fleet.clusters.values():
        if kept := cluster.status.unpack().get("kept"):
            yield cluster.meta.name, kept


def _since(entry: Json) -> str | None:
    """It comes from an annotation on the member, which anyone there may have edited."""
    with suppress(ValueError, OverflowError):
        return format_time(parse_time(entry.get("since", "")))
    return None
