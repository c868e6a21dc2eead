"""`fleetctl wait`."""

from typing import TYPE_CHECKING, Annotated

import typer

from fleet.api.meta import Json, Key
from fleet.api.times import format_exact_duration
from fleet.cli import completion, flags, named
from fleet.cli.output import NOT_MET, Failure, data, line, note
from fleet.cli.reports import name_of, print_clusters, print_headline

if TYPE_CHECKING:
    from fleet.runtime.client import Client


def wait(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="NAME...",
            autocompletion=completion.placements,
            callback=flags.check_names,
            help="ClusterResourcePlacements, or with -n ResourcePlacements.",
        ),
    ],
    namespace: flags.Namespace = "",
    timeout: Annotated[float, flags.timeout("How long to wait.", zero_checks_once=True)] = 300,
    output: flags.DataOutput = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """Wait until placements are Ready with the hub's current spec, objects and overrides.

    It never passes on the state from before an apply. Exits with 3 if they are not ready in time, or as soon as their
    release has failed or was undone.
    """
    from fleet.cli.connection import with_client
    from fleet.insight.waiting import wait_until_ready

    keys = [Key(namespace, name) for name in dict.fromkeys(names)]

    async def work(client: "Client") -> list[Json]:
        return await wait_until_ready(client, keys, timeout, note)

    reports = with_client(kubeconfig, context, work, *map(named.placement, keys))
    if unchecked := sorted({kind for each in reports for kind in each["unchecked"]}):
        note(f"warning: You may not list {', '.join(unchecked)}, so new objects of those kinds would go unnoticed.")
    late = [each for each in reports if not each["ready"]]
    if output:
        data({"ready": not late, "items": reports}, output)
    else:
        for report in reports:
            _print(report)
    if late:
        others = f" (and {len(late) - 1} more)" if late[1:] else ""
        cause = f"{late[0]['reason']}: {late[0]['message'].rstrip('.')}"
        command = f"fleetctl explain {late[0]['name']}" + (f" -n {namespace}" if namespace else "")
        after = "" if late[0]["rejected"] or not timeout else f" after {format_exact_duration(timeout)}"
        raise Failure(f"{name_of(late[0])}{others} is not ready{after} ({cause}); see `{command}`.", NOT_MET)


def _print(report: Json) -> None:
    if report["ready"]:
        line(f"{name_of(report)} is ready at revision {report['revision']}. {report['message']}")
    else:
        print_headline(report)
        print_clusters(report["clusters"], wide=False)
