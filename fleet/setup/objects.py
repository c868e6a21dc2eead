"""The objects that `install` and `join` apply: the shipped manifests, with the user's choices. Pure."""

from dataclasses import dataclass

import orjson
import yaml

from fleet.api import kinds, names
from fleet.api.canonical import json_hash
from fleet.api.meta import Json, Key, Resource
from fleet.api.names import FLEET_NAMESPACE
from fleet.api.secrets import encoded
from fleet.api.tokens import agent_account
from fleet.manifests.shipped import read, shipped
from fleet.setup.hub_address import HubAddress

DEPLOYMENT = Resource("apps", "v1", "Deployment", "deployments", True)
HUB = Key(FLEET_NAMESPACE, "fleet-hub")
AGENT = Key(FLEET_NAMESPACE, "fleet-member")
"""Each names a Deployment, its ServiceAccount and its Lease."""
AGENT_SECRET = Key(FLEET_NAMESPACE, "fleet-hub-kubeconfig")
GUARD_RAILS, NO_WORKLOADS = "guard-rails.yaml", "no-workloads.yaml"
ADMIN_GROUPS = ("system:masters", "kubeadm:cluster-admins")

AUTHORITY_GIVEN = "fleetctl.dev/hub-authority-given"
"""On an agent's Secret: the user chose the certificate authority in it."""
_SECRET_HASH = "fleetctl.dev/secret-hash"
_KIND_ORDER = (kinds.NAMESPACE.kind, kinds.CRD.kind)


@dataclass(frozen=True, slots=True)
class HubOptions:
    image: str = ""
    allow_workloads: bool | None = None
    """None keeps workloads off the hub, unless it already runs some: then the user has to choose."""
    guard_rails: bool = True
    admin_users: tuple[str, ...] = ()
    admin_groups: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()

    @property
    def left_out(self) -> list[str]:
        return [GUARD_RAILS] * (not self.guard_rails) + [NO_WORKLOADS] * bool(self.allow_workloads)


def hub_file(name: str) -> list[Json]:
    return list(read(shipped(f"hub-manifests/{name}")))


def hub_objects(options: HubOptions) -> list[Json]:
    """In the order in which to apply them."""
    objects = list(read(shipped("hub-manifests"), without=options.left_out))
    guard_rails = {obj["metadata"]["name"] for obj in hub_file(GUARD_RAILS)}
    for obj in objects:
        if obj["kind"] == DEPLOYMENT.kind:
            flags = ["--enable-workload"] * bool(options.allow_workloads) + list(options.flags)
            _customize(obj, options.image, flags)
        elif obj["kind"] == "ValidatingAdmissionPolicy" and obj["metadata"]["name"] in guard_rails:
            _exempt(obj["spec"], options)
    return _ordered(objects)


def member_objects(image: str = "", flags: tuple[str, ...] = (), secret: Json | None = None) -> list[Json]:
    """Pods are replaced when the Secret changes."""
    objects = [*read(shipped("member-manifests")), *filter(None, [secret])]
    for obj in objects:
        if obj["kind"] == DEPLOYMENT.kind:
            _customize(obj, image, list(flags))
            # A running agent reads its kubeconfig again only after a 401, which a wrong address never gives.
            secret_hash = json_hash((secret or {}).get("data"))
            obj["spec"]["template"]["metadata"]["annotations"] = {_SECRET_HASH: secret_hash}
    return _ordered(objects)


def container_of(deployment: Json) -> Json:
    container: Json = deployment["spec"]["template"]["spec"]["containers"][0]
    return container


def agent_identity(member: str) -> Json:
    return {"kind": "ServiceAccount", "apiGroup": "", **agent_account(member)._asdict()}


def agent_secret(member: str, hub_uid: str, address: HubAddress, token: str) -> Json:
    kubeconfig = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "hub",
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": member}}],
        "clusters": [{"name": "hub", "cluster": address.to_entry()}],
        "users": [{"name": member, "user": {"token": token}}],
    }
    data = {"name": encoded(member), "kubeconfig": encoded(yaml.safe_dump(kubeconfig, sort_keys=False))}
    annotations = {names.CLUSTER_UID: hub_uid} | ({AUTHORITY_GIVEN: "true"} if address.is_authority_given else {})
    return kinds.SECRET.new(AGENT_SECRET, metadata={"annotations": annotations}, data=data)


def _customize(deployment: Json, image: str, flags: list[str]) -> None:
    container = container_of(deployment)
    container["image"] = image or container["image"]
    container["args"] += flags


def _exempt(policy: Json, options: HubOptions) -> None:
    if options.admin_users or options.admin_groups:
        users, groups = (orjson.dumps(each).decode() for each in (options.admin_users, options.admin_groups))
        tests = [f"request.userInfo.username in {users}"] * bool(options.admin_users)
        tests += [f"request.userInfo.groups.exists(group, group in {groups})"] * bool(options.admin_groups)
        condition = {"name": "not-named-at-install", "expression": f"!({' || '.join(tests)})"}
        policy["matchConditions"] = [*policy.get("matchConditions", ()), condition]


def _ordered(objects: list[Json]) -> list[Json]:
    """Policies come last, because the guard rails could refuse the rest."""

    def rank(obj: Json) -> int:
        kind: str = obj["kind"]
        if kind in _KIND_ORDER:
            return _KIND_ORDER.index(kind)
        return len(_KIND_ORDER) + (kind == DEPLOYMENT.kind) + 2 * kind.startswith("ValidatingAdmission")

    return sorted(objects, key=rank)
