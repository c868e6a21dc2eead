"""Makes a cluster a hub."""

from dataclasses import replace

from fleet.api import kinds
from fleet.api.errors import FleetError
from fleet.api.meta import Json
from fleet.model.selection.rules import PropagationRules
from fleet.runtime.discovery import require
from fleet.setup.cluster import Cluster, Step, is_rolled_out
from fleet.setup.objects import (
    ADMIN_GROUPS,
    DEPLOYMENT,
    HUB,
    NO_WORKLOADS,
    HubOptions,
    container_of,
    hub_file,
    hub_objects,
)

_REVIEWS = "/apis/authentication.k8s.io/v1/selfsubjectreviews"


async def install(hub: Cluster, options: HubOptions, step: Step, *, wait: bool = True) -> None:
    step("Checking the cluster")
    if options.guard_rails:
        await _refuse_lockout(hub, options)
    running = await hub.client.find(DEPLOYMENT, HUB)
    if options.allow_workloads is None:
        options = replace(options, allow_workloads=await _allows_workloads(hub, installed=running is not None))
    if running and not options.image:
        options = replace(options, image=container_of(running)["image"])
    step("Applying the CRDs, the RBAC, the hub and the admission policies")
    await hub.delete(obj for name in options.left_out for obj in hub_file(name))
    await hub.apply(objects := hub_objects(options))
    await _renew_deleted_crds(hub, [each for each in objects if each["kind"] == kinds.CRD.kind], step)
    await require(hub.client, [kinds.MEMBER_CLUSTER, kinds.CLUSTER_SCOPED.placement], "run `fleetctl install` again")
    if wait:
        step("Waiting for the hub to run")
        await _wait_until_running(hub)


async def _renew_deleted_crds(hub: Cluster, crds: list[Json], step: Step) -> None:
    """A deleted CRD lingers until the hub lets go of its objects, and the hub starts only while it has every CRD."""

    async def all_stay() -> bool:
        present = {each["metadata"]["name"]: each["metadata"] for each in await hub.all(kinds.CRD)}
        await hub.apply(each for each in crds if each["metadata"]["name"] not in present)
        found = [present.get(each["metadata"]["name"]) for each in crds]
        return all(each and "deletionTimestamp" not in each for each in found)

    if not await all_stay():
        step("Waiting for the CRDs that were deleted to go, to create them again")
        await hub.wait(all_stay, "some of Fleet's CRDs are still being deleted; see that the hub runs, then try again")


async def _refuse_lockout(hub: Cluster, options: HubOptions) -> None:
    review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
    user = (await hub.client.request("POST", _REVIEWS, review))["status"]["userInfo"]
    name, groups = user["username"], set(user.get("groups") or ())
    if name not in options.admin_users and groups.isdisjoint((*ADMIN_GROUPS, *options.admin_groups)):
        raise FleetError(
            f"The guard rails would keep you from upgrading Fleet and joining members, as {name} is not in "
            f"{' or '.join(ADMIN_GROUPS)}; add --admin-user {name}, --admin-group GROUP or --no-guard-rails."
        )


async def _allows_workloads(hub: Cluster, *, installed: bool) -> bool:
    """An earlier choice stands. On a cluster that runs other software, the default would break it."""
    if installed and await hub.existing(hub_file(NO_WORKLOADS)):
        return False
    if installed and "--enable-workload" in container_of(await hub.client.get(DEPLOYMENT, HUB)).get("args", ()):
        return True
    in_use = {pod["metadata"]["namespace"] for pod in await hub.all(kinds.POD)}
    if others := sorted(name for name in in_use if not PropagationRules().reserves(name)):
        raise FleetError(
            f"This cluster runs pods in {', '.join(others[:5])}, and by default a hub refuses new ones; "
            "choose with --allow-workloads or --deny-workloads."
        )
    return False


async def _wait_until_running(hub: Cluster) -> None:
    """A Lease that is renewed after the rollout proves more than ready pods do."""

    async def lease() -> Json:
        spec: Json = (await hub.client.find(kinds.LEASE, HUB) or {}).get("spec") or {}
        return spec

    async def rolled_out() -> bool:
        return is_rolled_out(await hub.client.get(DEPLOYMENT, HUB))

    async def renewed() -> bool:
        now = await lease()
        return bool(now.get("holderIdentity")) and now.get("renewTime") != before.get("renewTime")

    advice = f"the hub does not run; check --image, and see `kubectl -n {HUB.namespace} describe pods`"
    await hub.wait(rolled_out, advice)
    before = await lease()
    await hub.wait(renewed, advice)
