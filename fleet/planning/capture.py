"""Reads a hub into a HubCopy."""

from collections.abc import Iterable
from contextlib import suppress

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.meta import Json, Key, ObjectId, Resource
from fleet.insight.selected import read_propagation_rules
from fleet.model.objects import is_heeded
from fleet.model.views.binding import Binding
from fleet.planning.hub_copy import HubCopy
from fleet.planning.inputs import (
    BINDINGS,
    DISRUPTION,
    INPUTS,
    is_among,
    selected_kinds,
)
from fleet.planning.stragglers import earlier_revisions, outline_of
from fleet.planning.trimming import health_in, last_applied, trimmed
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each
from fleet.runtime.discovery import discover
from fleet.runtime.errors import Forbidden, NotFound

_POLICY_SNAPSHOTS = (CLUSTER_SCOPED.policy_snapshot, NAMESPACED.policy_snapshot)
_LATER_KINDS = (*DISRUPTION, kinds.TENANT)
_BOOKKEEPING = (*BINDINGS, *_POLICY_SNAPSHOTS)


async def capture(client: Client, versions: Iterable[ObjectId] = (), namespace: str = "") -> HubCopy:
    """Each kind is read in its preferred version, in those that selectors name, and in those of `versions`.

    A reader who may not list the clusters gets `namespace` alone, if one is given.
    """
    catalog = await discover(client)
    if not catalog.find(kinds.CLUSTER_GROUP, kinds.MEMBER_CLUSTER.version, kinds.MEMBER_CLUSTER.kind):
        raise FleetError(f"The cluster at {client.credentials.server} is no hub; choose one with --context.")
    hub_copy = HubCopy(client.server_time(), catalog, await read_propagation_rules(client))
    hub_copy.unreadable += sorted(catalog.failed_groups)

    hub_copy.only_namespace = namespace if namespace and not await _may_list_clusters(client) else ""

    async def read(resource: Resource) -> None:
        if hub_copy.only_namespace and not resource.namespaced:
            return
        params = {"labelSelector": f"{names.IS_LATEST}=true"} if resource in _POLICY_SNAPSHOTS else None
        async for page in client.pages(resource, hub_copy.only_namespace, params):
            for obj in page["items"]:
                if is_heeded(resource, Key.of(obj)):
                    _keep(hub_copy, resource, obj)

    async def read_if_allowed(resource: Resource) -> None:
        try:
            with suppress(NotFound):
                await read(resource)
        except Forbidden:
            hub_copy.unreadable.append(str(resource))

    async def outline(revision: tuple[Key, int]) -> None:
        placement, index = revision
        resource = kinds.family_of(placement.namespace).resource_snapshot
        params = {"labelSelector": f"{names.PARENT_PLACEMENT}={placement.name},{names.RESOURCE_INDEX}={index}"}
        with suppress(Forbidden):
            async for page in client.pages(resource, placement.namespace, params):
                hub_copy.outlines += map(outline_of, page["items"])

    await for_each([each for each in (*INPUTS, *_BOOKKEEPING) if each not in _LATER_KINDS], read)
    # A role that was written for an earlier release may lack these.
    await for_each(_LATER_KINDS, read_if_allowed)
    bindings = [Binding.of(obj) for obj in hub_copy.bookkeeping if is_among(ObjectId.of(obj), BINDINGS)]
    await for_each(earlier_revisions(bindings), outline)
    hub_copy.outlines.sort(key=Key.of)
    named = [catalog.find(*id_[:3]) for id_ in (*versions, *selected_kinds(hub_copy.objects.values()))]
    wanted = {*catalog.preferred.values(), *filter(None, named)} & catalog.watchable
    await for_each([each for each in wanted if hub_copy.rules.allows_kind(each)], read_if_allowed)
    if hub_copy.only_namespace:
        _keep(hub_copy, kinds.NAMESPACE, kinds.NAMESPACE.new(Key("", namespace)))
    hub_copy.objects = dict(sorted(hub_copy.objects.items(), key=lambda item: item[0]))
    hub_copy.unreadable.sort()
    return hub_copy


async def _may_list_clusters(client: Client) -> bool:
    try:
        await client.try_listing(kinds.MEMBER_CLUSTER)
    except Forbidden:
        return False
    return True


def _keep(hub_copy: HubCopy, resource: Resource, obj: Json) -> None:
    if resource in _BOOKKEEPING:
        obj["metadata"].pop("managedFields", None)
        obj["status"] = health_in(obj.get("status") or {})
        hub_copy.bookkeeping.append(obj)
    elif resource in INPUTS or not hub_copy.rules.reserves(obj["metadata"].get("namespace", "")):
        id_ = ObjectId.of(obj)
        if applied := last_applied(obj):
            hub_copy.applied[id_] = applied
        hub_copy.objects[id_] = trimmed(obj)
