"""Fleet's own kinds, by the part that they play in a plan. Pure."""

from collections.abc import Iterable

from fleet.api import kinds
from fleet.api.kinds import CLUSTER_SCOPED, NAMESPACED
from fleet.api.meta import Json, Key, ObjectId, Resource

PLACEMENTS = (CLUSTER_SCOPED.placement, NAMESPACED.placement)
OVERRIDES = (CLUSTER_SCOPED.override, NAMESPACED.override)
SCHEDULING = (
    kinds.MEMBER_CLUSTER,
    kinds.SCHEDULER_PROFILE,
    kinds.CAPACITY_RESERVATION,
    kinds.GANG,
    kinds.GROUP,
    kinds.TENANT,
)
DISRUPTION = (kinds.DESCHEDULING_POLICY, kinds.DISRUPTION_BUDGET, kinds.MAINTENANCE_WINDOW)
INPUTS = (*PLACEMENTS, *OVERRIDES, *SCHEDULING, *DISRUPTION)
"""Fleet's kinds that decide where objects go, when, and in what form."""
BINDINGS = (CLUSTER_SCOPED.binding, NAMESPACED.binding)


def selected_kinds(objects: Iterable[Json]) -> list[ObjectId]:
    placements = [obj for obj in objects if is_among(ObjectId.of(obj), PLACEMENTS)]
    return [ObjectId.from_wire(each) for obj in placements for each in obj["spec"]["resourceSelectors"]]


def id_of_placement(placement: Key) -> ObjectId:
    return ObjectId.of(kinds.family_of(placement.namespace).placement.new(placement))


def is_among(id_: ObjectId, resources: Iterable[Resource]) -> bool:
    return any(id_.kind == each.kind and id_.group == each.group for each in resources)
