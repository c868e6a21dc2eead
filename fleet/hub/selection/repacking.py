"""Finds where on the hub an object may have gone that a new revision would drop.

Each kind has its own watch, so when an object moves into or out of an envelope, its removal can reach us first.
"""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from fleet.api.envelopes import is_envelope, wrapped_ids
from fleet.api.kinds import BUNDLE, family_of
from fleet.api.meta import Meta, ObjectId, Resource
from fleet.hub.selection.watches import Watches
from fleet.model.selection.inventory import Entry
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each


class Home(NamedTuple):
    """The object itself, or an envelope that holds it, as the API server has it now."""

    resource: Resource
    meta: Meta


def identities_in(entries: list[Entry], bodies: list[bytes]) -> set[ObjectId]:
    """What would reach members, without versions."""
    ids = [entry.id for entry in entries]
    envelopes = (body for id_, body in zip(ids, bodies, strict=True) if is_envelope(id_))
    wrapped = [inner for body in envelopes for inner in wrapped_ids(orjson.loads(body))]
    return _unversioned([*(id_ for id_ in ids if not is_envelope(id_)), *wrapped])


async def homes_of(gone: set[ObjectId], client: Client, watches: Watches) -> list[Home]:
    homes: list[Home] = []

    async def look_in_envelopes(place: tuple[Resource, str]) -> None:
        kind, namespace = place
        if resource := watches.watched(kind.group, kind.kind):
            for envelope in await client.list_all(resource, namespace):
                if not _unversioned(wrapped_ids(envelope)).isdisjoint(gone):
                    homes.append(Home(resource, Meta.of(envelope)))

    async def look_outside(place: ObjectId) -> None:
        resource = watches.watched(place.group, place.kind)
        if resource and resource.namespaced == bool(place.namespace):
            async for page in client.pages(resource, place.namespace, metadata_only=True):
                found = map(Meta.of, page["items"])
                homes.extend(Home(resource, meta) for meta in found if place._replace(name=meta.name) in gone)

    places = {(BUNDLE, ""), *((family_of(id_.namespace).envelope, id_.namespace) for id_ in gone)}
    await for_each(places, look_in_envelopes, at_once=4)
    await for_each({id_._replace(name="") for id_ in gone}, look_outside, at_once=4)
    # It may have been wrapped between those two looks.
    await for_each(places, look_in_envelopes, at_once=4)
    return homes


def _unversioned(ids: Iterable[ObjectId]) -> set[ObjectId]:
    return {id_._replace(version="") for id_ in ids}
