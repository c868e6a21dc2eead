"""`fleetctl history`."""

import time
from collections import defaultdict
from typing import TYPE_CHECKING

from fleet.api import kinds, names
from fleet.api.meta import Json, Key
from fleet.api.times import format_time, parse_time
from fleet.api.wording import listed
from fleet.cli import flags
from fleet.cli import output as out
from fleet.cli.text import age

if TYPE_CHECKING:
    from fleet.runtime.client import Client

_NAMED = 5


def history(
    placement: flags.PlacementName,
    namespace: flags.Namespace = "",
    output: flags.Output = "",
    kubeconfig: flags.KubeconfigPath = None,
    context: flags.Context = None,
) -> None:
    """List the revisions of a placement, and the clusters on each."""
    from fleet.cli.connection import with_client

    revisions = with_client(kubeconfig, context, lambda client: _revisions(client, Key(namespace, placement)))
    if output in ("json", "yaml"):
        out.data(revisions, output)
    elif revisions:
        out.table(["REVISION", "AGE", "RUNS", "CLUSTERS"], (_row(each, output == "wide") for each in revisions))
    else:
        out.note(f"{placement} has no revision yet. Under the External strategy, its first run makes one.")


async def _revisions(client: "Client", placement: Key) -> list[Json]:
    from fleet.api.meta import Meta
    from fleet.cli.run_requests import fetch
    from fleet.model.views.snapshots import index_in

    family, namespace = kinds.family_of(placement.namespace), placement.namespace
    await fetch(client, family.placement, placement)
    owned = {"labelSelector": f"{names.PARENT_PLACEMENT}={placement.name}"}
    pages = client.pages(family.resource_snapshot, namespace, owned, metadata_only=True)
    snapshots = [Meta.of(item) async for page in pages for item in page["items"]]
    masters = {index_in(each.name): each for each in snapshots if each.name.endswith("-snapshot")}
    clusters, runs = defaultdict(set), defaultdict(list)
    for binding in await client.list_all(family.binding, namespace, owned):
        clusters[index_in(binding["spec"].get("resourceSnapshotName", ""))].add(binding["spec"]["targetCluster"])
    for run in await client.list_all(family.run, namespace):
        if run["spec"]["placementName"] == placement.name:
            runs[run.get("status", {}).get("resourceSnapshotIndexUsed")].append(run["metadata"]["name"])
    return [
        {
            "revision": index,
            "created": format_time(masters[index].created) if index in masters else None,
            "latest": index in masters and masters[index].labels.get(names.IS_LATEST) == "true",
            "runs": runs[str(index)],
            "clusters": sorted(clusters[index]),
        }
        for index in sorted((masters.keys() | clusters.keys()) - {-1})
    ]


def _row(revision: Json, wide: bool) -> list[out.Cell]:
    created = revision["created"]
    return [
        f"{revision['revision']}{' (latest)' if revision['latest'] else ''}",
        age(time.time() - parse_time(created)) if created else "deleted",
        *(listed(each, len(each) if wide else _NAMED) for each in (revision["runs"], revision["clusters"])),
    ]
