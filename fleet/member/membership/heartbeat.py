"""Follows the InternalMemberCluster: joins, sends heartbeats, and leaves."""

import asyncio
import random
from dataclasses import dataclass, replace
from typing import Protocol

import structlog

from fleet.api.conditions import Condition, read_conditions
from fleet.api.kinds import EVENT, INTERNAL_MEMBER_CLUSTER
from fleet.api.members import heartbeat_period, member_agent
from fleet.api.meta import Json, Key, without_empty
from fleet.api.store import Whole
from fleet.api.times import format_time
from fleet.api.tokens import Claims
from fleet.member.membership import identity, report
from fleet.member.membership.kept import KeptObjects
from fleet.member.membership.namespaces import Namespace, namespace_map
from fleet.member.membership.providers import Collector
from fleet.member.membership.usage import Node, Pod, resource_usage
from fleet.runtime import clock
from fleet.runtime.errors import Conflict, Forbidden, Invalid, NotFound, RequestFailed
from fleet.runtime.events import Events
from fleet.runtime.informer import Informer
from fleet.runtime.queue import WorkQueue

log = structlog.get_logger()

_PROBE_TIMEOUT = 5.0
_MIN_GAP = 0.5
_MIN_GAP_FOR_PODS = 2.0
# Pods come and go for a while after their Work does.
_USAGE_WINDOW = 60.0


class Works(Protocol):
    async def join(self) -> None: ...
    async def pause(self) -> None: ...
    async def leave(self) -> None: ...


@dataclass(frozen=True, slots=True)
class Inventory:
    nodes: Informer[Node]
    pods: Informer[Pod]
    namespaces: Informer[Namespace]

    @property
    def cluster_uid(self) -> str:
        system = self.namespaces.get(Key("", "kube-system"))
        return system.meta.uid if system else ""

    def facts(self) -> report.Facts:
        usage = resource_usage(self.nodes.values(), self.pods.values())
        return report.Facts(len(self.nodes.values()), usage, *namespace_map(self.namespaces.values()))


class Heartbeat:
    """Beats once a period, and sooner when there is news that the scheduler is likely to be waiting for."""

    def __init__(
        self, key: Key, clusters: Informer[Whole], inventory: Inventory, collector: Collector, events: Events
    ) -> None:
        self.queue: WorkQueue[Key] = WorkQueue("membership")
        self._key, self._clusters, self._inventory = key, clusters, inventory
        self._collector, self._events = collector, events
        self.kept = KeptObjects(inventory.nodes.client, self._look_soon)
        self._reported_kept: Json | None = None
        self._membership = ""
        """The UID of the InternalMemberCluster that we last joined."""
        self._beat_for: tuple[str, int] | None = None
        self._reported: report.Facts | None = None
        self._last_beat = self._next_beat = self._follow_usage_until = 0.0
        self._next_refusal = 0.0
        self._sample_at: float | None = None
        clusters.on_change(self._cluster_changed)
        inventory.namespaces.on_change(lambda _old, _new: self._look_soon())
        inventory.nodes.on_change(self._node_changed)
        inventory.pods.on_change(self._pod_changed)

    async def still_joined(self) -> bool:
        """Asks the hub. Works are deleted too when a member's namespace is, and that must not empty the member."""
        try:
            cluster, closing = await asyncio.gather(self._clusters.refresh(self._key), self._namespace_is_closing())
        except Forbidden:
            return False
        if cluster is None or closing or self._is_refused(cluster):
            return False
        return _is_joined(cluster) and cluster.meta.uid == self._membership

    def _is_refused(self, cluster: Whole) -> bool:
        return identity.accepted_uid(cluster) not in ("", self._inventory.cluster_uid)

    async def _namespace_is_closing(self) -> bool:
        """The agent may not read its namespace, but one that is being deleted refuses even a dry run."""
        try:
            event = EVENT.new(self._key, involvedObject={"namespace": self._key.namespace})
            await self._clusters.client.create(EVENT, event, {"dryRun": "All"})
        except Forbidden as error:
            return any(cause.get("reason") == "NamespaceTerminating" for cause in error.details.get("causes") or ())
        except (Invalid, Conflict):
            pass
        return False

    def expect_usage_change(self, needs_sample: bool) -> None:
        """The scheduler counts a workload twice until it sees a sample from a later second than its availability."""
        self._follow_usage_until = clock.monotonic() + _USAGE_WINDOW
        if needs_sample:
            self._sample_at = int(clock.now()) + 1.0
        self._look_soon()

    def _cluster_changed(self, old: Whole | None, new: Whole | None) -> None:
        if not (old and new) or _instructions(old) != _instructions(new):
            self.queue.add(self._key)

    def _node_changed(self, old: Node | None, new: Node | None) -> None:
        if not (old and new) or replace(old, meta=new.meta) != new:
            self._look_soon()

    def _pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        if clock.monotonic() < self._follow_usage_until and (not (old and new) or old.requests != new.requests):
            self._look_soon(_MIN_GAP_FOR_PODS)

    def _look_soon(self, gap: float = _MIN_GAP) -> None:
        self.queue.add_after(self._key, max(0.05, self._last_beat + gap - clock.monotonic()))

    async def reconcile(self, works: Works) -> float | None:
        cluster = self._clusters.get(self._key)
        if cluster is not None and self._is_refused(cluster):
            await works.pause()
            return await self._report_refusal(cluster)
        if cluster is not None and cluster.spec.get("state") == "Leave":
            await self._leave(cluster, works)
            return None
        if cluster is None or not _is_joined(cluster):
            await works.pause()
            return None
        if self._membership not in ("", cluster.meta.uid):
            await works.pause()
        if self._membership != cluster.meta.uid and not identity.accepted_uid(cluster):
            # Claim the name before applying anything. The API server refuses the second of two such writes.
            await self._beat(cluster)
            if (
                (cluster := self._clusters.get(self._key)) is None
                or not _is_joined(cluster)
                or self._is_refused(cluster)
            ):
                return 0
        await works.join()
        self._membership = cluster.meta.uid
        if self._is_due(cluster):
            await self._beat(cluster)
        wait = self._next_beat - clock.monotonic()
        return wait if self._sample_at is None else min(wait, self._sample_at - clock.now())

    async def _report_refusal(self, cluster: Whole) -> float:
        self._beat_for = None
        if clock.monotonic() >= self._next_refusal:
            ours, accepted = self._inventory.cluster_uid, identity.accepted_uid(cluster)
            log.warning("Applying nothing: another cluster has this name", cluster_uid=ours, accepted=accepted)
            status = identity.as_refused(cluster.status, ours, self._clusters.client.server_time())
            await self._clusters.write_status(cluster, status)
            self._next_refusal = clock.monotonic() + heartbeat_period(cluster.spec)
        return self._next_refusal - clock.monotonic()

    def _is_due(self, cluster: Whole) -> bool:
        if self._beat_for != (cluster.meta.uid, cluster.meta.generation) or clock.monotonic() >= self._next_beat:
            return True
        if self._sample_at is not None and clock.now() >= self._sample_at:
            return True
        return self._inventory.facts() != self._reported or self.kept.report(self._reported_kept) != self._reported_kept

    async def _beat(self, cluster: Whole) -> None:
        started = clock.monotonic()
        health, (provided, conditions) = await asyncio.gather(self._probe(), self._collector.collect(clock.now()))
        cluster = self._clusters.get(self._key) or cluster
        if not _is_joined(cluster) or self._is_refused(cluster):
            return
        now, generation, facts = clock.now(), cluster.meta.generation, self._inventory.facts()
        # The hub judges a heartbeat's age by its own clock.
        heartbeat = self._clusters.client.server_time()
        status = report.with_agent(cluster.status, [report.JOINED, health], generation, now, heartbeat)
        status = identity.as_accepted(status, cluster, self._inventory.cluster_uid, heartbeat)
        # While the member does not answer, the watches are stale, and a fresh time would pass them off as current.
        if health.is_true:
            status = report.with_properties(status, facts, provided, conditions, generation, now)
        kept = self.kept.report(cluster.status.get("kept"))
        claims = Claims.of(self._clusters.client.credentials.token or "")
        expiry = claims and format_time(claims.expires)
        await self._write(cluster, without_empty(status | {"kept": kept, "tokenExpiresAt": expiry}))
        self._reported_kept = kept
        period = heartbeat_period(cluster.spec)
        self._beat_for, self._reported = (cluster.meta.uid, generation), facts
        self._last_beat, self._next_beat = clock.monotonic(), started + period * random.uniform(0.95, 1.05)
        if self._sample_at is not None and now >= self._sample_at:
            self._sample_at = None

    async def _probe(self) -> Condition:
        try:
            async with asyncio.timeout(_PROBE_TIMEOUT):
                await self._inventory.nodes.client.request_bytes("GET", "/readyz", accept="*/*")
        except (RequestFailed, TimeoutError) as error:
            return report.UNHEALTHY._replace(
                message=f"The member's API server is not ready: {str(error) or 'no answer'}"
            )
        return report.HEALTHY

    async def _leave(self, cluster: Whole, works: Works) -> None:
        try:
            await works.leave()
        except RequestFailed as error:
            if not isinstance(error, Conflict | NotFound):
                await self._report_only(cluster, report.FAILED_TO_LEAVE._replace(message=str(error)))
            raise
        await self._report_only(cluster, report.LEFT)

    async def _report_only(self, cluster: Whole, condition: Condition) -> None:
        status = report.with_agent(cluster.status, [condition], cluster.meta.generation, clock.now(), None)
        if status != cluster.status:
            await self._write(cluster, status)

    async def _write(self, cluster: Whole, status: Json) -> None:
        await self._clusters.write_status(cluster, status)
        before = {each.reason for each in read_conditions(member_agent(cluster.status))}
        for condition in read_conditions(member_agent(status)):
            if condition.reason not in before:
                good = condition.is_true or condition.reason == report.LEFT.reason
                record = self._events.normal if good else self._events.warning
                record(INTERNAL_MEMBER_CLUSTER, cluster.meta, condition.reason, condition.message)


def _instructions(cluster: Whole) -> object:
    return cluster.meta.generation, cluster.meta.deleted, identity.accepted_uid(cluster)


def _is_joined(cluster: Whole | None) -> bool:
    return cluster is not None and not cluster.meta.terminating and cluster.spec.get("state") == "Join"
