"""The copy of a ClusterResourcePlacement's status that the users of its namespace can read."""

from dataclasses import dataclass
from typing import Self

from fleet.api.canonical import canonical_json, fingerprint
from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.api.kinds import CLUSTER_SCOPED, PLACEMENT_STATUS
from fleet.api.meta import Json, Key, Meta
from fleet.api.times import format_time
from fleet.hub.context import Hub
from fleet.model.selection.select import is_namespace_selector
from fleet.model.status.build import STATUS_COPIED
from fleet.model.views.placement import Placement
from fleet.runtime import clock
from fleet.runtime.client import JSON_PATCH
from fleet.runtime.errors import Forbidden, Invalid, NotFound
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager


@dataclass(slots=True)
class _Copy:
    meta: Meta
    digest: str
    owners: list[str]

    @classmethod
    def of(cls, obj: Json) -> Self:
        owners = [each["uid"] for each in obj["metadata"].get("ownerReferences") or ()]
        return cls(Meta.of(obj), fingerprint(canonical_json(obj.get("sourceStatus"))), owners)


class StatusCopies:
    def __init__(self, hub: Hub, manager: Manager) -> None:
        self.informer = manager.add_informer(Informer(hub.client, PLACEMENT_STATUS, _Copy.of))

    async def sync(self, placement: Placement, status: Json) -> Condition:
        """Write the copy if it differs, and return the condition that says how that went."""
        namespace = next(each.get("name", "") for each in placement.selectors if is_namespace_selector(each))
        key = Key(namespace, placement.meta.name)
        source = status | {"conditions": [each for each in status["conditions"] if each["type"] != STATUS_COPIED]}
        owner = placement.meta.owner_reference(CLUSTER_SCOPED.placement, controller=True, blockOwnerDeletion=True)
        try:
            if (copy := self.informer.get(key)) is None:
                fields = {"sourceStatus": source, "lastUpdatedTime": format_time(clock.now())}
                await self.informer.create(PLACEMENT_STATUS.new(key, metadata={"ownerReferences": [owner]}, **fields))
            elif copy.digest != fingerprint(canonical_json(source)) or copy.owners != [placement.meta.uid]:
                await self._overwrite(copy, source, owner)
        except (NotFound, Forbidden, Invalid) as error:
            return Condition(
                STATUS_COPIED, FALSE, "StatusSyncFailed", f"Cannot copy the status to {namespace}: {error}"
            )
        return Condition(STATUS_COPIED, TRUE, "StatusSyncSucceeded", f"The status is copied to {namespace}")

    async def _overwrite(self, copy: _Copy, source: Json, owner: Json) -> None:
        """A merge patch would keep the nested fields that the status no longer has."""
        values: Json = {"/sourceStatus": source, "/lastUpdatedTime": format_time(clock.now())}
        if copy.owners != [owner["uid"]]:
            values["/metadata/ownerReferences"] = [owner]
        patch: list[Json] = [{"op": "add", "path": path, "value": value} for path, value in values.items()]
        self.informer.store_response(
            await self.informer.client.patch(PLACEMENT_STATUS, copy.meta.key, patch, content_type=JSON_PATCH)
        )
