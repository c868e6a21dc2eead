"""`fleetctl health`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.meta import Json
from fleet.cli import flags, manifest_flags
from fleet.cli.output import NOT_MET, data, note, table
from fleet.cli.reports import name_of, tinted

if TYPE_CHECKING:
    from fleet.manifests.documents import Document
    from fleet.model.health_rules import HealthRule


def health(
    files: Annotated[list[str], manifest_flags.FILES],
    recursive: manifest_flags.Recursive = False,
    local: Annotated[bool, typer.Option("--local", help="Do not ask a hub for its HealthRules.")] = False,
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Judge objects, saved from a member with their status, as an agent would.

    It uses the HealthRules in the files or, if they have none, the hub's. Exits with 3 unless all are available.
    """
    from fleet.cli.connection import with_client
    from fleet.manifests.reader import read_manifests, refuse
    from fleet.model.health_rules import HealthRule, by_kind
    from fleet.validation.objects import object_faults

    read = read_manifests(files, recursive=recursive)
    given = [each for each in read.documents if each.id.kind == kinds.HEALTH_RULE.kind]
    refuse([*read.faults, *(fault for each in given for fault in object_faults(each))])
    if not (objects := [each for each in read.documents if each not in given]):
        raise FleetError("There is no object to judge; add one with -f, as `kubectl get -o yaml` prints it.")
    stored = [each.obj for each in given]
    if not given and not local:
        stored = with_client(kubeconfig, context, lambda client: client.list_all(kinds.HEALTH_RULE))
    rules = list(map(HealthRule.of, stored))
    for broken in (each for each in rules if each.faults()):
        note(f"warning: The hub's HealthRule {broken.name} is not valid, and is left out.")
    sound = by_kind(each for each in rules if not each.faults())
    rows = [_judged(each, sound.get((each.id.group, each.id.kind))) for each in objects]
    if output:
        data({"items": rows}, output)
    else:
        cells = ([x["kind"], name_of(x), tinted(x["state"]), x["rule"] or "(built in)", x["message"]] for x in rows)
        table(("KIND", "NAME", "STATE", "RULE", "MESSAGE"), cells)
    if not all(each["available"] for each in rows):
        raise typer.Exit(NOT_MET)


def _judged(document: "Document", rule: "HealthRule | None") -> Json:
    from fleet.member.objects.availability import availability

    try:
        found = availability(document.obj, rule)
    except (LookupError, TypeError, AttributeError):
        raise FleetError(str(document.fault((), "it is not whole; save it with `kubectl get -o yaml`"))) from None
    state = found.reason if found.available else "Failed" if found.has_failed else "InProgress"
    identity = {field: getattr(document.id, field) for field in ("group", "kind", "namespace", "name")}
    return identity | {
        "available": found.available,
        "state": state,
        "rule": rule and rule.name,
        "message": found.message,
    }
