"""Takes a member out of the fleet. What was placed on it keeps running."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.tokens import RENEWED
from fleet.setup.cluster import Cluster, Step
from fleet.setup.disowning import remove_applied_works
from fleet.setup.join import check_name
from fleet.setup.link import cluster_uid, link_of
from fleet.setup.objects import AGENT, AGENT_SECRET, DEPLOYMENT, member_objects
from fleet.setup.tokens import credentials_of, lasting_tokens


@dataclass(slots=True)
class Leave:
    """Looks first, so that the user can be asked. Either cluster is None if it is out of reach."""

    name: str
    hub: Cluster | None
    member: Cluster | None
    registered: Json | None
    credentials: list[Json]
    agent: list[Json]

    @classmethod
    async def prepare(cls, name: str, hub: Cluster | None, member: Cluster | None) -> Self:
        check_name(name)
        leave = cls(name, hub, member, None, [], [])
        if hub:
            leave.registered = await hub.client.find(kinds.MEMBER_CLUSTER, Key("", name))
            leave.credentials = await hub.existing(credentials_of(name)) + await lasting_tokens(hub, name)
        if member:
            await leave._refuse_mix_ups(member)
            parts = [*member_objects(secret=kinds.SECRET.new(AGENT_SECRET)), kinds.LEASE.new(AGENT)]
            parts.append(kinds.SECRET.new(RENEWED))
            leave.agent = await member.existing(obj for obj in parts if obj["kind"] != kinds.NAMESPACE.kind)
        return leave

    async def _refuse_mix_ups(self, member: Cluster) -> None:
        link = await link_of(member)
        claimed = cluster_uid(self.registered) if self.registered else ""
        is_another = claimed not in ("", member.uid)
        if member.serves(kinds.MEMBER_CLUSTER) and not link.name:
            raise FleetError(f"The cluster at {member.server} is a hub; choose the member with --member-context.")
        if not (link.name or claimed):
            applied = await member.client.list_all(kinds.APPLIED_WORK) if member.serves(kinds.APPLIED_WORK) else []
            if (served := is_served(self.name, applied)) is None and self.registered:
                raise FleetError(
                    f"Nothing shows that the cluster at {member.server} is the member {self.name}; check "
                    "--member-context, and if it is right run this with --hub-only, then with --member-only."
                )
            is_another = served is False
        if link.name not in ("", self.name) or is_another:
            raise FleetError(f"The cluster at {member.server} is not the member {self.name}; check --member-context.")
        if self.hub and link.hub_uid not in ("", self.hub.uid):
            raise FleetError(f"{self.name} has joined another hub than the one at {self.hub.server}; check --context.")

    def describe(self) -> list[str]:
        """Empty if nothing is left to remove."""
        on_hub = [str(ObjectId.of(obj)) for obj in self.credentials]
        if self.registered:
            on_hub.insert(0, f"MemberCluster {self.name}, with the namespace {names.member_namespace(self.name)}")
        lines = []
        for cluster, what in ((self.hub, on_hub), (self.member, [str(ObjectId.of(obj)) for obj in self.agent])):
            if cluster and what:
                role = "the hub" if cluster is self.hub else self.name
                lines += [f"From {role} at {cluster.server}:", *(f"  {each}" for each in what)]
        return lines

    async def run(self, step: Step, *, force: bool) -> None:
        if self.hub:
            await self._deregister(self.hub, step, force)
        if self.member:
            await self._remove_agent(self.member, step)

    async def _deregister(self, hub: Cluster, step: Step, force: bool) -> None:
        async def has_left() -> bool:
            return await hub.client.find(kinds.MEMBER_CLUSTER, Key("", self.name)) is None

        if self.registered and force:
            step(f"Removing {self.name} from the hub without its agent")
            await hub.delete([self.registered])
            await cut_off(hub, self.name)
        elif self.registered:
            step(f"Waiting for {self.name} to leave")
            await hub.delete([self.registered])
            await hub.wait(has_left, f"{self.name} has not left; if its agent or the hub is down, add --force")
        step("Revoking the agent's credentials")
        await hub.delete(self.credentials)

    async def _remove_agent(self, member: Cluster, step: Step) -> None:
        step("Stopping the agent")
        await member.delete_and_wait(self._parts(DEPLOYMENT.kind), "Foreground")
        # A member that is also a hub shares the CRD with that installation.
        with_crd = not member.serves(kinds.MEMBER_CLUSTER)
        if member.serves(kinds.APPLIED_WORK):
            if not self.registered and not await has_stopped(partial(member.client.find, kinds.LEASE, AGENT)):
                raise FleetError(
                    f"An agent that `join` did not install still runs on {self.name}; stop it and run this again."
                )
            # An agent that was started another way may hold no Lease.
            await member.delete(self._parts("ClusterRoleBinding"))
            step("Releasing the placed objects")
            await remove_applied_works(member, with_crd=with_crd)
        step("Removing the agent")
        await member.delete_and_wait([obj for obj in self.agent if with_crd or obj["kind"] != kinds.CRD.kind])

    def _parts(self, kind: str) -> list[Json]:
        return [obj for obj in self.agent if obj["kind"] == kind]


def is_served(name: str, applied_works: list[Json]) -> bool | None:
    """Whether a cluster that `join` did not set up is this member. None if nothing was placed on it."""
    homes = {obj["spec"].get("workNamespace") for obj in applied_works}
    return names.member_namespace(name) in homes if homes else None


async def has_stopped(read_lease: Callable[[], Awaitable[Json | None]]) -> bool:
    """Whether the Lease is given up or runs out. Its holder has the length of two Leases to stop."""
    last: Json = {}
    since = first = time.monotonic()
    while (spec := (await read_lease() or {}).get("spec") or {}).get("holderIdentity"):
        now, duration = time.monotonic(), spec.get("leaseDurationSeconds", 15)
        if spec != last:
            if now - first > 2 * duration:
                return False
            last, since = spec, now
        elif now - since > duration:
            break
        await asyncio.sleep(min(0.2, duration / 10))
    return True


async def cut_off(hub: Cluster, name: str) -> None:
    """Remove a member with no help from its agent or the hub process.

    The namespace goes first: an agent that sees its Works deleted asks whether it is closing, and then keeps all.
    """
    namespace = kinds.NAMESPACE.new(Key("", names.member_namespace(name)))
    await hub.delete([namespace])
    await hub.strip_finalizers(await hub.all(kinds.WORK, names.member_namespace(name)))
    if hub.serves(kinds.MEMBER_CLUSTER):
        await hub.delete([kinds.MEMBER_CLUSTER.new(Key("", name))])
        await hub.strip_finalizers(filter(None, [await hub.client.find(kinds.MEMBER_CLUSTER, Key("", name))]))
