"""The kinds that the member serves."""

import asyncio
from collections.abc import Callable, Collection

from fleet.api.catalog import Catalog
from fleet.api.conditions import is_true, read_conditions
from fleet.api.kinds import CRD
from fleet.api.meta import Json, Key
from fleet.member.objects.manifest import GroupKind, defined_kind
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.discovery import discover


class Kinds:
    """Discovery, read again only when it is known or suspected to be out of date."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._catalog = Catalog()
        self._read_at = -1.0
        self._changed_at = 0.0
        self._reading = asyncio.Lock()

    def invalidate(self) -> None:
        self._changed_at = clock.monotonic()

    async def catalog(self, suffices: Callable[[Catalog], bool]) -> Catalog:
        """One that `suffices`, or failing that one that is no older than this call."""
        since = self._changed_at if suffices(self._catalog) else clock.monotonic()
        if self._read_at < since:
            async with self._reading:
                if self._read_at < since:
                    started = clock.monotonic()
                    self._catalog, self._read_at = await discover(self._client), started
        return self._catalog

    async def defined(self, wanted: Collection[GroupKind]) -> set[GroupKind]:
        """Those that a CRD serves. Discovery leaves them out for a moment after an API server has started."""
        if not wanted:
            return set()
        groups = {group for group, _ in wanted}
        pages = self._client.pages(CRD, metadata_only=True)
        keys = [Key.of(each) async for page in pages for each in page["items"]]
        crds = [await self._client.find(CRD, key) for key in keys if key.name.partition(".")[2] in groups]
        return {kind for crd in crds if crd and served_versions(crd) and (kind := defined_kind(crd)) and kind in wanted}


def is_established(crd: Json) -> bool:
    return is_true(read_conditions(crd.get("status")), "Established")


def served_versions(crd: Json) -> list[str]:
    return [each["name"] for each in crd["spec"]["versions"] if each["served"]] if is_established(crd) else []
