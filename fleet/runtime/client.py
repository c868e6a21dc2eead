"""The verbs of the Kubernetes API. Objects go in and come out as plain dicts."""

import random
from collections.abc import AsyncGenerator
from urllib.parse import quote

import aiohttp

from fleet.api.meta import Json, Key, Resource
from fleet.runtime.errors import (
    NotFound,
    error_from_status,
)
from fleet.runtime.transport import CONNECTION_ERRORS, JSON, Params, Transport

MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"

_PAGE_BYTES = 2_000_000


def path_of(resource: Resource, namespace: str = "", name: str = "", subresource: str = "") -> str:
    path = f"/apis/{resource.group}/{resource.version}" if resource.group else f"/api/{resource.version}"
    if namespace and resource.namespaced:
        path += f"/namespaces/{quote(namespace, safe='')}"
    return "/".join(filter(None, (path, resource.plural, quote(name, safe=""), subresource)))


class Client(Transport):
    """Use as `async with await Client.connect(Kubeconfig(path)) as client`."""

    async def get(self, resource: Resource, key: Key) -> Json:
        return await self.request("GET", path_of(resource, *key))

    async def find(self, resource: Resource, key: Key) -> Json | None:
        try:
            return await self.get(resource, key)
        except NotFound:
            return None

    async def try_listing(self, resource: Resource, namespace: str = "") -> None:
        """Raises what a list of this kind would, at the cost of one object."""
        await self.request_bytes("GET", path_of(resource, namespace), params={"limit": "1"})

    async def list_all(self, resource: Resource, namespace: str = "", params: Params | None = None) -> list[Json]:
        return [item async for page in self.pages(resource, namespace, params) for item in page["items"]]

    async def pages(
        self, resource: Resource, namespace: str = "", params: Params | None = None, *, metadata_only: bool = False
    ) -> AsyncGenerator[Json, None]:
        """One consistent list, in pages of about the same size in bytes whatever the size of the objects."""
        query = {**(params or {}), "limit": "25"}
        accept = _METADATA.format("List") if metadata_only else JSON
        while True:
            body = await self.request_bytes("GET", path_of(resource, namespace), params=query, accept=accept)
            page = self._decode(body)
            page["items"] = page.get("items") or []
            for item in page["items"]:
                item["apiVersion"], item["kind"] = resource.api_version, resource.kind
            query["continue"] = page["metadata"].get("continue")
            query["limit"] = str(min(2000, max(2, _PAGE_BYTES * len(page["items"]) // len(body))))
            del body
            yield page
            if not query["continue"]:
                return

    async def create(self, resource: Resource, obj: Json, params: Params | None = None) -> Json:
        return await self.request("POST", path_of(resource, obj["metadata"].get("namespace", "")), obj, params=params)

    async def replace(self, resource: Resource, obj: Json, *, subresource: str = "") -> Json:
        return await self.request("PUT", path_of(resource, *Key.of(obj), subresource), obj)

    async def patch(
        self,
        resource: Resource,
        key: Key,
        patch: Json | list[Json],
        *,
        content_type: str = MERGE_PATCH,
        subresource: str = "",
        params: Params | None = None,
    ) -> Json:
        path = path_of(resource, *key, subresource)
        return await self.request("PATCH", path, patch, content_type=content_type, params=params)

    async def apply(self, resource: Resource, obj: Json, *, force: bool = False, dry_run: bool = False) -> Json:
        """Server-side apply."""
        params = {"force": str(force).lower()} | ({"dryRun": "All"} if dry_run else {})
        return await self.patch(resource, Key.of(obj), obj, content_type=APPLY_PATCH, params=params)

    async def delete(
        self, resource: Resource, key: Key, *, uid: str = "", resource_version: int = 0, propagation: str = "Background"
    ) -> Json:
        """Returns the object if it lingers, and otherwise the object or a Status."""
        preconditions = {"uid": uid or None, "resourceVersion": str(resource_version) if resource_version else None}
        options = {"preconditions": preconditions, "propagationPolicy": propagation}
        return await self.request("DELETE", path_of(resource, *key), options)

    async def watch(
        self,
        resource: Resource,
        since: str,
        namespace: str = "",
        params: Params | None = None,
        *,
        metadata_only: bool = False,
        seconds: int | None = None,
    ) -> AsyncGenerator[tuple[str, Json], None]:
        """Yield (event type, object) until the server ends the watch. The first event is `("OPENED", {})`.

        The server is asked to end it soon, so a connection that stays silent for longer is dead.
        """
        seconds = seconds or max(1, round(self.watch_timeout * random.uniform(0.75, 1)))
        query = {"watch": "1", "allowWatchBookmarks": "true", "resourceVersion": since, "timeoutSeconds": str(seconds)}
        headers = {"Accept": _METADATA.format("") if metadata_only else JSON}
        timeout = aiohttp.ClientTimeout(sock_connect=10, sock_read=seconds + min(10, seconds + 2))
        try:
            path = path_of(resource, namespace)
            async with await self._open("GET", path, query | dict(params or {}), None, headers, timeout) as response:
                yield "OPENED", {}
                partial: list[bytes] = []
                async for chunk in response.content.iter_any():
                    *lines, rest = chunk.split(b"\n")
                    for line in lines:
                        event = self._decode(b"".join([*partial, line]) if partial else line)
                        partial.clear()
                        if event["type"] == "ERROR":
                            raise error_from_status(event["object"])
                        yield event["type"], event["object"]
                    if rest:
                        partial.append(rest)
        except CONNECTION_ERRORS as error:
            raise self._unreachable(error) from error
