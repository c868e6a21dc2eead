"""The columns of each table of `fleetctl get`."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from fleet.api.meta import Json
from fleet.api.quantity import parse_quantity
from fleet.api.times import parse_time
from fleet.api.wording import listed
from fleet.cli.output import Cell, Tinted
from fleet.cli.reports import tinted
from fleet.cli.text import age


class Column(NamedTuple):
    header: str
    cell: Callable[[Json, float], Cell]
    """Is given a row and the time."""
    wide: bool = False


def _field(name: str, header: str = "", *, wide: bool = False) -> Column:
    return Column(header or name.upper(), lambda row, _: _plain(row[name]), wide)


def _plain(value: Cell | list[str] | Mapping[str, str]) -> Cell:
    if isinstance(value, Mapping):
        return ",".join(f"{key}={each}" for key, each in sorted(value.items()))
    return ",".join(value) if isinstance(value, list) else value


def _state(name: str) -> Column:
    return Column(name.upper(), lambda row, _: tinted(row[name]))


def _since(name: str, header: str) -> Column:
    return Column(header, lambda row, now: row[name] and age(now - parse_time(row[name])))


def _rounded(resource: str, quantity: str) -> str:
    """Members report memory to the byte."""
    if resource not in ("memory", "ephemeral-storage") or len(quantity) < 6:
        return quantity
    size = float(parse_quantity(quantity))
    unit, power = next((each for each in (("Ti", 40), ("Gi", 30)) if size >= 2 ** each[1]), ("Mi", 20))
    return f"{size / 2**power:.1f}".removesuffix(".0") + unit


def _room(resource: str) -> Column:
    def cell(row: Json, _: float) -> Cell:
        amounts = [row[part].get(resource) for part in ("available", "allocatable")]
        return "/".join(_rounded(resource, each) for each in amounts) if all(amounts) else None

    return Column(f"{resource.upper()}-FREE", cell)


def _amount(name: str) -> Column:
    return Column(name.upper(), lambda row, _: _rounded(row["resource"], row[name]))


def _expiry(row: Json, now: float) -> Cell:
    left = parse_time(row["expiresAt"]) - now
    return age(left) if left > 0 and row["phase"] in ("Pending", "Available") else None


def _token(row: Json, now: float) -> Cell:
    """How long it has left."""
    if not row["tokenExpires"]:
        return None
    return age(left) if (left := parse_time(row["tokenExpires"]) - now) > 0 else Tinted("Expired", "red")


def _use(row: Json, _: float) -> Cell:
    return ", ".join(f"{name} {row['used'].get(name, 0)}/{quota}" for name, quota in row["quota"].items())


def _readiness(row: Json, _: float) -> Cell:
    return Tinted(row["reason"], "green" if row["ready"] else "yellow")


NAMESPACE = _field("namespace")
COLUMNS = {
    "clusters": (
        _field("name"),
        Column("STATE", lambda row, _: tinted(row["state"], row["state"] + ",Cordoned" * row["cordoned"])),
        _since("heartbeat", "HEARTBEAT"),
        _field("nodes"),
        _room("cpu"),
        _room("memory"),
        Column("TOKEN", _token),
        _since("created", "AGE"),
        *(_field(name, wide=True) for name in ("labels", "taints", "message")),
    ),
    "placements": (
        _field("name"),
        _field("policy"),
        Column("STATUS", _readiness),
        *map(_field, ("desired", "selected", "updated", "available", "revision")),
        _since("created", "AGE"),
        *(_field(name, wide=True) for name in ("strategy", "message")),
    ),
    "bindings": (
        _field("placement"),
        _field("cluster"),
        _state("state"),
        _field("revision"),
        *(_field(name, wide=True) for name in ("binding", "overrides")),
        _field("message"),
    ),
    "capacity": (_field("cluster"), _field("resource"), *map(_amount, ("allocatable", "placed", "reserved", "free"))),
    "reservations": (
        *map(_field, ("name", "cluster", "requests", "key")),
        _state("phase"),
        Column("EXPIRES-IN", _expiry),
        _field("origin", wide=True),
        _field("ownerNamespace", "OWNER-NAMESPACE", wide=True),
        _field("consumedBy", "CONSUMED-BY", wide=True),
        _field("message"),
    ),
    "gangs": (
        _field("name"),
        _state("phase"),
        Column("MEMBERS", lambda row, _: f"{len(row['members'])}/{row['minMembers']}"),
        _field("members", "PLACEMENTS", wide=True),
        _field("message"),
    ),
    "groups": (
        _field("name"),
        Column("RULES", lambda row, _: "; ".join(row["rules"])),
        Column("MEMBERS", lambda row, _: len(row["members"])),
        _field("bindings"),
        _field("members", "PLACEMENTS", wide=True),
        Column("VIOLATIONS", lambda row, _: Tinted("; ".join(row["violations"]), "red" if row["violations"] else "")),
    ),
    "tenants": (
        _field("name"),
        Column("NAMESPACES", lambda row, _: listed(row["namespaces"])),
        _field("placements"),
        Column("USED/QUOTA", _use),
        *(_field(name, wide=True) for name in ("clusters", "account")),
        Column("PROBLEMS", lambda row, _: Tinted("; ".join(row["problems"]), "red" if row["problems"] else "")),
    ),
    "windows": tuple(map(_field, ("name", "type", "state", "until", "clusters", "placements", "message"))),
    "moves": (
        *map(_field, ("placement", "from", "to")),
        _state("phase"),
        *map(_field, ("trigger", "policy")),
        _since("since", "AGE"),
        _field("binding", wide=True),
        Column("WHY", lambda row, _: "; ".join(filter(None, (row["reason"], row["message"])))),
    ),
    "images": (
        *map(_field, ("placement", "workload", "image")),
        Column("AVAILABLE ON", lambda row, _: listed(row["clusters"], 5)),
        Column("PENDING ON", lambda row, _: listed(row["pending"], 5)),
    ),
    "kept": (
        *map(_field, ("cluster", "kind", "namespace", "name")),
        Column("PLACEMENT", lambda row, _: "/".join(filter(None, (row["placementNamespace"], row["placement"])))),
        _field("reason"),
        _field("group", wide=True),
        _since("since", "AGE"),
    ),
}
