"""Asks an API server which kinds it serves."""

import asyncio
from collections.abc import Iterable

from fleet.api.catalog import Catalog
from fleet.api.errors import FleetError
from fleet.api.meta import Resource
from fleet.api.wording import listed
from fleet.runtime.client import Client
from fleet.runtime.errors import ApiError, Unauthorized

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


async def discover(client: Client) -> Catalog:
    """Two requests, whatever the number of groups."""
    catalog = Catalog()
    for answer in await asyncio.gather(
        *(client.request("GET", root, accept=_AGGREGATED) for root in ("/api", "/apis"))
    ):
        if answer.get("kind") != "APIGroupDiscoveryList":
            raise FleetError("This API server has no aggregated discovery; Fleet needs Kubernetes 1.30 or later.")
        for group in answer.get("items") or ():
            catalog.add_group(group)
    return catalog


async def require(client: Client, resources: Iterable[Resource], fix: str) -> None:
    """Fail with one sentence unless the server answers and serves all of `resources`."""
    wanted = list(resources)
    # CRDs installed a moment ago take a moment to be served.
    for pause in (0, 0.25, 0.5, 1, 1):
        await asyncio.sleep(pause)
        try:
            catalog = await discover(client)
        except Unauthorized:
            raise
        except ApiError as error:
            raise FleetError(
                f"{client.credentials.server} answers discovery with HTTP {error.code}; "
                "check the address and the user in the kubeconfig."
            ) from error
        missing = [each for each in wanted if not catalog.find(each.group, each.version, each.kind)]
        if not missing:
            return
    lacking = listed([str(each) for each in missing], 1)
    raise FleetError(f"The cluster at {client.credentials.server} lacks the CRD {lacking}; {fix}.")
