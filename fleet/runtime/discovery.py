"""Which kinds an API server serves."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass, field

from fleet.api.errors import FleetError
from fleet.api.meta import Json, ObjectId, Resource
from fleet.api.wording import listed
from fleet.runtime.client import Client
from fleet.runtime.errors import ApiError, Unauthorized

_AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json"


@dataclass(slots=True)
class Catalog:
    served: dict[tuple[str, str, str], Resource] = field(default_factory=dict)
    """By group, version and kind."""
    preferred: dict[tuple[str, str], Resource] = field(default_factory=dict)
    """By group and kind."""
    watchable: set[Resource] = field(default_factory=set)
    with_status: set[Resource] = field(default_factory=set)
    failed_groups: set[str] = field(default_factory=set)
    """Groups whose own server did not answer. Their kinds are unknown, not absent."""

    def find(self, group: str, version: str, kind: str) -> Resource | None:
        return self.served.get((group, version, kind))

    def is_cluster_scoped(self, id_: ObjectId) -> bool:
        """False for a kind that is not served."""
        resource = self.preferred.get((id_.group, id_.kind))
        return resource is not None and not resource.namespaced

    def add_group(self, group: Json) -> None:
        name = group.get("metadata", {}).get("name", "")
        for version in group.get("versions") or ():  # most preferred first
            if version.get("freshness") == "Stale":
                self.failed_groups.add(name)
            for entry in version.get("resources") or ():
                if not (kind := (entry.get("responseKind") or {}).get("kind")):
                    continue
                resource = Resource(name, version["version"], kind, entry["resource"], entry["scope"] == "Namespaced")
                self.served.setdefault((name, resource.version, kind), resource)
                self.preferred.setdefault((name, kind), resource)
                if {"list", "watch"} <= set(entry.get("verbs") or ()):
                    self.watchable.add(resource)
                if any(each["subresource"] == "status" for each in entry.get("subresources") or ()):
                    self.with_status.add(resource)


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
