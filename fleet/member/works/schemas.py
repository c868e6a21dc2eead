"""The merge keys of each kind, from the member's own OpenAPI document."""

import asyncio
from collections.abc import Iterator
from typing import NamedTuple

from fleet.api.merge_keys import MergeKeys, Path, finalizers_only
from fleet.api.meta import Json, Resource
from fleet.member.objects.merging import is_built_in
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.errors import NotFound

_BUILT_IN_SECONDS, _CUSTOM_SECONDS = 3600, 30

KeysByPath = dict[Path, tuple[str, ...]]


class _Known(NamedTuple):
    by_kind: dict[str, KeysByPath]
    until: float


class Schemas:
    """A document has megabytes, so it is read only when a patch needs it, and only the keys are kept."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: dict[str, _Known] = {}
        self._reading = asyncio.Lock()

    async def merge_keys(self, resource: Resource) -> MergeKeys:
        version = resource.api_version
        async with self._reading:
            if version not in self._known or self._known[version].until < clock.monotonic():
                self._known[version] = await self._read(resource)
        keys = self._known[version].by_kind.get(resource.kind)
        return keys.get if keys else finalizers_only

    async def _read(self, resource: Resource) -> _Known:
        built_in = is_built_in({"apiVersion": resource.api_version})
        try:
            document = await self._client.request(
                "GET", f"/openapi/v3/api{'s' * bool(resource.group)}/{resource.api_version}"
            )
        except NotFound:
            if built_in:
                raise
            document = {}  # A new CRD is published after a moment, and an extension server need not be.
        lifetime = _BUILT_IN_SECONDS if built_in else _CUSTOM_SECONDS
        return _Known(keys_by_kind(document, resource.group), clock.monotonic() + lifetime)


def keys_by_kind(document: Json, group: str) -> dict[str, KeysByPath]:
    schemas = (document.get("components") or {}).get("schemas") or {}
    return {
        each["kind"]: dict(_keyed_lists(schema, (), schemas, frozenset()))
        for schema in schemas.values()
        for each in schema.get("x-kubernetes-group-version-kind") or ()
        if each["group"] == group and not each["kind"].endswith("List")
    }


def _keyed_lists(
    schema: Json, path: Path, schemas: Json, inside: frozenset[str]
) -> Iterator[tuple[Path, tuple[str, ...]]]:
    if name := _referred_to(schema):
        if name not in inside:
            yield from _keyed_lists(schemas.get(name) or {}, path, schemas, inside | {name})
    elif items := schema.get("items"):
        if (keys := _keys_of(schema, schemas.get(_referred_to(items)) or items)) is not None:
            yield path, keys
            yield from _keyed_lists(items, path, schemas, inside)
    else:
        for field, inner in (schema.get("properties") or {}).items():
            yield from _keyed_lists(inner, (*path, field), schemas, inside) if path or field != "status" else ()


def _referred_to(schema: Json) -> str:
    return str((schema.get("allOf") or [schema])[0].get("$ref", "")).rpartition("/")[2]


def _keys_of(schema: Json, element: Json) -> tuple[str, ...] | None:
    keys = schema.get("x-kubernetes-list-map-keys") or list(filter(None, [schema.get("x-kubernetes-patch-merge-key")]))
    if not keys:
        return () if "merge" in schema.get("x-kubernetes-patch-strategy", "") else None
    # An element that leaves a key to its default would not be recognised. The merge knows the one common case.
    defaults = {(key, (element.get("properties") or {}).get(key, {}).get("default")) for key in keys}
    return tuple(keys) if all(not value or (key, value) == ("protocol", "TCP") for key, value in defaults) else None
