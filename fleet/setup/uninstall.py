"""Removes Fleet from a hub. What was placed on the members keeps running."""

from dataclasses import dataclass
from typing import Self

from fleet.api import kinds, names
from fleet.api.meta import Json, Key, Resource
from fleet.api.wording import listed
from fleet.model.selection.rules import PropagationRules
from fleet.runtime.controller import for_each
from fleet.setup.cluster import Cluster, Step
from fleet.setup.leave import cut_off
from fleet.setup.objects import DEPLOYMENT, HUB, NO_WORKLOADS, HubOptions, hub_file, hub_objects

_MAKE_PODS = [("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")]
_MAKE_PODS += [("batch", "Job"), ("batch", "CronJob")]
_STOP_THE_HUB = (DEPLOYMENT.kind, "ClusterRoleBinding")


@dataclass(slots=True)
class Uninstall:
    """Looks first, so that the user can be asked."""

    hub: Cluster
    parts: list[Json]
    counts: dict[Resource, int]
    """Of the objects that go with the CRDs."""
    members: list[str]
    templates: int
    """Workloads that have no pods here only because of the policy. While there are any, it stays."""

    @classmethod
    async def prepare(cls, hub: Cluster) -> Self:
        kept = [kinds.NAMESPACE.new(Key("", names.FLEET_NAMESPACE))]
        if await hub.all(kinds.APPLIED_WORK):  # The cluster is also a member, and they own what runs on it.
            kept.append(kinds.CRD.new(Key("", str(kinds.APPLIED_WORK))))
        if templates := await _count_templates(hub):
            kept += hub_file(NO_WORKLOADS)
        spared = {(obj["kind"], Key.of(obj)) for obj in kept}
        shipped = [*hub_objects(HubOptions()), *hub_file("no-disruption-budgets.yaml"), kinds.LEASE.new(HUB)]
        parts = await hub.existing(obj for obj in shipped if (obj["kind"], Key.of(obj)) not in spared)
        for resource in (kinds.SERVICE_ACCOUNT, kinds.SECRET, kinds.ROLE, kinds.ROLE_BINDING):
            parts += await hub.all(resource, names.FLEET_NAMESPACE, names.MEMBER_NAME)
        crds = {Key.of(obj).name for obj in parts if obj["kind"] == kinds.CRD.kind}
        ours = [each for each in hub.catalog.preferred.values() if each.group in kinds.OWN_GROUPS and str(each) in crds]
        members = [Key.of(obj).name for obj in await hub.all(kinds.MEMBER_CLUSTER)]
        return cls(hub, parts, {resource: len(await hub.all(resource)) for resource in ours}, members, templates)

    def describe(self) -> list[str]:
        """Empty if nothing is left to remove."""
        if not self.parts:
            return []
        crds = sum(obj["kind"] == kinds.CRD.kind for obj in self.parts)
        lines = [f"From the hub at {self.hub.server}:", "  the hub process, its RBAC and its admission policies"]
        lines += [f"  {crds} CRDs, and with them:"] * bool(crds)
        lines += [f"    {count} {resource.kind}" for resource, count in self.counts.items() if count]
        if self.members:
            lines.append(f"  the namespaces and credentials of {listed(self.members, 10)}")
        return lines

    async def run(self, step: Step) -> None:
        hub = self.hub
        # A hub that still ran would empty the members of a deleted placement. Without its rights, none can.
        step("Stopping the hub")
        await hub.delete_and_wait([obj for obj in self.parts if obj["kind"] in _STOP_THE_HUB], "Foreground")
        step("Cutting the members off")
        await for_each(self.members, lambda name: cut_off(hub, name))
        step("Deleting Fleet's objects and CRDs")
        crds = [obj for obj in self.parts if obj["kind"] == kinds.CRD.kind]
        await self._strip_finalizers()
        await hub.delete(crds)
        await hub.wait(self._crds_are_gone, "some CRDs are still being deleted; run `fleetctl uninstall` again")
        await hub.delete(obj for obj in self.parts if obj not in crds)

    async def _strip_finalizers(self) -> None:
        for resource in self.counts:
            await self.hub.strip_finalizers(await self.hub.all(resource))

    async def _crds_are_gone(self) -> bool:
        await self._strip_finalizers()  # An agent may have put one back.
        left = {Key.of(obj).name for obj in await self.hub.all(kinds.CRD)}
        return left.isdisjoint(Key.of(obj).name for obj in self.parts if obj["kind"] == kinds.CRD.kind)


async def _count_templates(hub: Cluster) -> int:
    if not await hub.existing(hub_file(NO_WORKLOADS)):
        return 0
    resources = filter(None, map(hub.catalog.preferred.get, _MAKE_PODS))
    found = [Key.of(obj) for resource in resources for obj in await hub.all(resource)]
    return sum(not PropagationRules().reserves(key.namespace) for key in found)
