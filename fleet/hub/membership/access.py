"""What a member gets on the hub: a namespace, and rights in it alone."""

from dataclasses import dataclass
from typing import Self

from fleet.api import kinds, names
from fleet.api.meta import Json, Key, Meta, without_empty
from fleet.hub.context import Hub
from fleet.hub.membership.health_rules import HealthRules
from fleet.model.views.cluster import InternalMemberCluster, MemberCluster
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager

FIELD_MANAGER = {"fieldManager": "member-cluster-controller"}
_RBAC = "rbac.authorization.k8s.io"
_RULES = [
    *(
        {"apiGroups": [group], "resources": ["*"], "verbs": ["*"]}
        for group in (kinds.CLUSTER_GROUP, kinds.PLACEMENT_GROUP, "networking.fleet.azure.com")
    ),
    {"apiGroups": [""], "resources": ["events"], "verbs": ["get", "list", "update", "patch", "watch", "create"]},
]


@dataclass(slots=True)
class _Grant:
    """A Role or a RoleBinding. Its content is kept only in a member's namespace."""

    meta: Meta
    content: Json

    @classmethod
    def of(cls, obj: Json) -> Self:
        meta = Meta.of(obj)
        fields = ("rules", "subjects", "roleRef") if names.cluster_of_namespace(meta.namespace) else ()
        return cls(meta, {name: obj.get(name) for name in fields})


class Access:
    def __init__(self, hub: Hub, manager: Manager, health_rules: HealthRules) -> None:
        self._hub, self._health_rules = hub, health_rules
        self.roles = manager.add_informer(Informer(hub.client, kinds.ROLE, _Grant.of))
        self.role_bindings = manager.add_informer(Informer(hub.client, kinds.ROLE_BINDING, _Grant.of))
        self.internals = hub.internal_clusters

    def internal(self, cluster: str) -> InternalMemberCluster | None:
        return self.internals.get(Key(names.member_namespace(cluster), cluster))

    async def grant(self, cluster: MemberCluster) -> InternalMemberCluster:
        """Create or repair the four objects."""
        await self._namespace(cluster)
        await self._role(cluster)
        await self._role_binding(cluster)
        return await self.set_state(cluster, "Join")

    async def set_state(self, cluster: MemberCluster, state: str) -> InternalMemberCluster:
        name = cluster.meta.name
        internal = self.internal(name)
        rules = self._health_rules.in_force((internal and internal.spec.get("healthRules")) or [])
        spec = without_empty({"state": state, "heartbeatPeriodSeconds": cluster.heartbeat_period, "healthRules": rules})
        accepted = cluster.meta.annotations.get(names.CLUSTER_UID)
        annotated = {"annotations": {names.CLUSTER_UID: accepted}}
        if internal is None:
            metadata = _owned(cluster) | (annotated if accepted else {})
            body = self.internals.resource.new(_key(cluster, name), metadata=metadata, spec=spec)
            internal = await self.internals.create(body, FIELD_MANAGER)
            self._record(cluster, "InternalMemberClusterCreated")
        elif internal.spec != spec:
            internal = await self.internals.patch(internal, {"spec": {"healthRules": None} | spec}, FIELD_MANAGER)
            self._record(cluster, "InternalMemberClusterSpecUpdated")
        if internal.meta.annotations.get(names.CLUSTER_UID) != accepted:
            internal = await self.internals.patch(internal, {"metadata": annotated}, FIELD_MANAGER)
        return internal

    async def _namespace(self, cluster: MemberCluster) -> None:
        namespaces, key = self._hub.namespaces, Key("", names.member_namespace(cluster.meta.name))
        labelled = {"labels": {names.IS_FLEET_RESOURCE: "true"}}
        if (namespace := namespaces.get(key)) is None:
            await namespaces.create(kinds.NAMESPACE.new(key, metadata=labelled | _owned(cluster)), FIELD_MANAGER)
            self._record(cluster, "NamespaceCreated")
        elif not namespace.meta.labels.get(names.IS_FLEET_RESOURCE):
            await namespaces.patch(namespace, {"metadata": labelled}, FIELD_MANAGER)
            self._record(cluster, "NamespacePatched")

    async def _role(self, cluster: MemberCluster) -> None:
        await self._ensure(self.roles, cluster, f"fleet-role-{cluster.meta.name}", {"rules": _RULES})

    async def _role_binding(self, cluster: MemberCluster) -> None:
        name, subject = f"fleet-rolebinding-{cluster.meta.name}", without_empty(cluster.identity)
        if subject.get("kind") in ("User", "Group"):
            subject.setdefault("apiGroup", _RBAC)
        role = {"apiGroup": _RBAC, "kind": "Role", "name": f"fleet-role-{cluster.meta.name}"}
        existing = self.role_bindings.get(_key(cluster, name))
        if existing is not None and existing.content["roleRef"] != role:  # It cannot be changed in place.
            await self.role_bindings.delete(existing)
        await self._ensure(self.role_bindings, cluster, name, {"subjects": [subject], "roleRef": role})

    async def _ensure(self, grants: Informer[_Grant], cluster: MemberCluster, name: str, content: Json) -> None:
        key = _key(cluster, name)
        if (existing := grants.get(key)) is None:
            await grants.create(grants.resource.new(key, metadata=_owned(cluster), **content), FIELD_MANAGER)
            self._record(cluster, f"{grants.resource.kind}Created")
        elif any(existing.content[field] != value for field, value in content.items()):
            await grants.patch(existing, content, FIELD_MANAGER)
            self._record(cluster, f"{grants.resource.kind}Updated")

    def _record(self, cluster: MemberCluster, reason: str) -> None:
        self._hub.events.normal(kinds.MEMBER_CLUSTER, cluster.meta, reason, names.member_namespace(cluster.meta.name))


def _key(cluster: MemberCluster, name: str) -> Key:
    return Key(names.member_namespace(cluster.meta.name), name)


def _owned(cluster: MemberCluster) -> Json:
    return {"ownerReferences": [cluster.meta.owner_reference(kinds.MEMBER_CLUSTER, controller=True)]}
