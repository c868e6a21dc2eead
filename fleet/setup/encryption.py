"""Tells from the API server's metrics whether it encrypts the kinds that hold copies of placed Secrets."""

import re
from collections.abc import Collection

from fleet.api import kinds
from fleet.api.meta import Resource
from fleet.api.wording import listed
from fleet.runtime.client import path_of
from fleet.runtime.errors import RequestFailed
from fleet.setup.cluster import Cluster

_HOLDERS = (kinds.WORK, *(each.resource_snapshot for each in kinds.FAMILIES))
_OPERATIONS = re.compile(r"^apiserver_storage_transformation_operations_total\{(.*)\} ", re.MULTILINE)


async def encryption_warning(hub: Cluster) -> str | None:
    """None if all is encrypted, or if there is no telling."""
    try:
        metrics = (await hub.client.request_bytes("GET", "/metrics", accept="text/plain")).decode(errors="replace")
        stored = [str(each) for each in (*_HOLDERS, kinds.BUNDLE) if await _has_objects(hub, each)]
    except RequestFailed:
        return None
    if not (plain := unencrypted(metrics, stored)):
        return None
    plurals = listed([each.partition(".")[0] for each in plain])
    return (
        f"The hub's API server does not appear to encrypt {plurals} at rest, "
        'and they hold every Secret that you place; see "Encryption at rest" in docs/install.md.'
    )


def unencrypted(metrics: str, stored: Collection[str]) -> list[str]:
    """`stored` are the kinds that have objects. The server counts each object that it encrypts or decrypts."""
    if "\napiserver_storage_" not in metrics:
        return []  # A managed cluster may leave these out.
    series = [dict(re.findall(r'(\w+)="([^"]*)"', each)) for each in _OPERATIONS.findall(metrics)]
    encrypted = {each.get("resource") for each in series if each.get("transformer_prefix", "").startswith("k8s:enc:")}
    if not encrypted:
        return [str(each) for each in _HOLDERS]
    # Older servers do not say which kind they counted.
    return [] if None in encrypted else [each for each in stored if each not in encrypted]


async def _has_objects(hub: Cluster, resource: Resource) -> bool:
    return bool((await hub.client.request("GET", path_of(resource), params={"limit": "1"})).get("items"))
