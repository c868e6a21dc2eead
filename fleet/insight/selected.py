"""Reads what a placement selects on the hub at this moment."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple

from fleet.api.catalog import Catalog
from fleet.api.kinds import NAMESPACE, family_of
from fleet.api.meta import Json, Key, ObjectId, Resource
from fleet.insight.sources import Source
from fleet.model.selection.inventory import Entry, Inventory
from fleet.model.selection.published import HOME, read_rules
from fleet.model.selection.rules import PropagationRules
from fleet.model.selection.select import Selection, select
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each
from fleet.runtime.discovery import discover
from fleet.runtime.errors import Forbidden, NotFound


class Selected(NamedTuple):
    selection: Selection
    forbidden: dict[Resource, Forbidden]
    """The kinds that the user may not list. The selection lacks their objects."""


async def read_propagation_rules(client: Client) -> PropagationRules:
    home = None
    with suppress(Forbidden):  # A team may not read it, and gets the defaults.
        home = await client.find(NAMESPACE, HOME)
    return read_rules((home and home["metadata"].get("annotations")) or {})


async def read_selection(
    client: Client, placement: Key, selectors: list[Json], catalog: Catalog, rules: PropagationRules
) -> Selected:
    """Selects from an empty inventory, lists where the selectors looked, and repeats until they look nowhere new."""
    inventory, forbidden = Inventory(), {}
    listed: set[Source] = set()

    async def take(source: Source) -> None:
        params = {"fieldSelector": f"metadata.name={source.name}"} if source.name else None
        try:
            async for page in client.pages(source.resource, source.namespace, params):
                for obj in page["items"]:
                    inventory.put(Entry.read(source.resource, obj)[0])
        except Forbidden as error:
            forbidden[source.resource] = error
        except NotFound:
            pass  # Its CRD has just been deleted.

    while True:
        selection = select(placement, selectors, inventory, catalog, rules)
        if not (unlisted := set(looked_at(selection, catalog, rules)) - listed):
            return Selected(selection, forbidden)
        listed |= unlisted
        await for_each(unlisted, take, at_once=16)


async def read_left_out(placement: Key, client: Client) -> list[Json]:
    if (found := await client.find(family_of(placement.namespace).placement, placement)) is None:
        return []
    catalog, rules = await discover(client), await read_propagation_rules(client)
    selected = await read_selection(client, placement, found["spec"]["resourceSelectors"], catalog, rules)
    return left_out_rows(selected.selection.left_out)


def left_out_rows(left_out: Mapping[ObjectId, str]) -> list[Json]:
    fields = ("group", "kind", "namespace", "name")
    return [{field: getattr(id_, field) for field in fields} | {"why": why} for id_, why in sorted(left_out.items())]


def looked_at(selection: Selection, catalog: Catalog, rules: PropagationRules) -> Iterator[Source]:
    candidates = selection.named_kinds | {NAMESPACE}
    if selection.expands_namespaces:
        allowed = filter(rules.allows_kind, catalog.preferred.values())
        candidates |= {each for each in allowed if each.namespaced and each in catalog.watchable}
    for interest in selection.interests:
        for resource in candidates:
            if resource.namespaced and len(interest) == 1:
                yield Source(resource, interest[0])
            elif interest[:2] == (resource.group, resource.kind):
                yield Source(resource, name=interest[2])
