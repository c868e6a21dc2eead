"""`fleetctl validate`."""

from dataclasses import asdict
from typing import Annotated

import typer

from fleet.cli import flags, manifest_flags
from fleet.cli.output import Tinted, data, line, note
from fleet.cli.reports import counted


def validate(
    files: Annotated[list[str], manifest_flags.FILES],
    recursive: manifest_flags.Recursive = False,
    namespace: Annotated[
        str, typer.Option("--namespace", "-n", metavar="NAMESPACE", help="Of the objects that name none.")
    ] = "default",
    strict: Annotated[bool, typer.Option("--strict", help="Fail on warnings too.")] = False,
    output: flags.DataOutput = "",
) -> None:
    """Check manifests against Fleet's schemas and admission rules, with no hub.

    Exits with 1 if there is an error. Of kinds that are not Fleet's, only the metadata is checked.
    """
    from fleet.manifests.reader import read_manifests
    from fleet.validation.objects import fleet_kind
    from fleet.validation.validate import validate as find_faults

    manifests = read_manifests(files, recursive=recursive)
    faults = find_faults(manifests, namespace)
    warnings = sum(fault.warning for fault in faults)
    valid = len(faults) == (0 if strict else warnings)
    if output:
        data({"valid": valid, "objects": len(manifests.documents), "faults": list(map(asdict, faults))}, output)
    else:
        for fault in faults:
            line(Tinted(str(fault), "yellow" if fault.warning else "red"))
        ours = sum(fleet_kind(each) is not None for each in manifests.documents)
        checked = f"{counted(len(manifests.documents), 'object')} ({ours} of Fleet's kinds)"
        note(f"Checked {checked}: {counted(len(faults) - warnings, 'error')}, {counted(warnings, 'warning')}.")
    if not valid:
        raise typer.Exit(1)
