"""The member agent's process: its connections, caches and controllers."""

from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.members import MAX_NAME, is_member_name
from fleet.api.meta import Json, Key
from fleet.api.store import Whole
from fleet.member.membership.heartbeat import Heartbeat, Inventory
from fleet.member.membership.namespaces import Namespace
from fleet.member.membership.providers import Collector, load_providers
from fleet.member.membership.token import TokenKeeper
from fleet.member.membership.usage import RUNNING_PODS, Node, Pod
from fleet.member.memory import SmallPageClient, return_freed_memory
from fleet.member.objects.managed_fields import FIELD_MANAGER
from fleet.member.works.controller import WorkController
from fleet.member.works.influences import Autoscaler
from fleet.member.works.protection import crd_view
from fleet.member.works.views import AppliedWork, Work
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.discovery import require
from fleet.runtime.events import Events
from fleet.runtime.informer import Informer
from fleet.runtime.leader import Election
from fleet.runtime.manager import Manager

LEASE = Key(names.FLEET_NAMESPACE, "fleet-member")
_WORKS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class Settings:
    name: str
    member: Kubeconfig
    hub: Kubeconfig
    metrics_address: str
    probe_address: str
    leader_elect: bool
    lease_duration: float
    renew_deadline: float
    retry_period: float
    watch_timeout: float
    max_retry_delay: float
    renew_token_after: float
    providers: tuple[str, ...]


async def run(settings: Settings) -> None:
    _check_name(settings.name)
    providers = load_providers(settings.providers)
    async with AsyncExitStack() as stack:

        async def connect(kubeconfig: Kubeconfig, **options: float) -> Client:
            common = {"field_manager": FIELD_MANAGER, "watch_timeout": settings.watch_timeout}
            return await stack.enter_async_context(await SmallPageClient.connect(kubeconfig, **common, **options))

        # Each TLS connection holds buffers of several hundred kilobytes.
        member = await connect(settings.member, max_in_flight=20)
        # Heartbeats and tokens must not queue behind a thousand applies.
        prober = await connect(settings.member)
        keeper = TokenKeeper(prober, settings.name, settings.renew_token_after)
        hub = await connect(replace(settings.hub, newest_token=keeper.newest), max_in_flight=4, max_page=2)
        await require(member, [kinds.APPLIED_WORK], "install it with `kubectl apply -k member-manifests`")
        await require(hub, [kinds.INTERNAL_MEMBER_CLUSTER, kinds.WORK], "check that --hub-kubeconfig is the hub's")
        election = None
        if settings.leader_elect:
            election = Election(
                await connect(settings.member, timeout=settings.renew_deadline / 2),
                LEASE,
                duration=settings.lease_duration,
                renew_deadline=settings.renew_deadline,
                retry=settings.retry_period,
            )
        manager = Manager(election, metrics_address=settings.metrics_address, probe_address=settings.probe_address)
        manager.add_task(lambda: keeper.run(hub))
        manager.fence(member, hub, prober)
        _assemble(manager, settings, hub, member, prober, Collector(prober, providers))
        await manager.run()


def _check_name(name: str) -> None:
    if not is_member_name(name):
        raise FleetError(
            f"{name!r} cannot be a member's name; give --name as in its MemberCluster, "
            f"with at most {MAX_NAME} lower-case letters, digits and hyphens."
        )


def _assemble(
    manager: Manager, settings: Settings, hub: Client, member: Client, prober: Client, collector: Collector
) -> None:
    namespace, add = names.member_namespace(settings.name), manager.add_informer
    events = Events(hub, "fleet-member")
    inventory = Inventory(
        add(Informer(prober, kinds.NODE, Node.of)),
        add(Informer(prober, kinds.POD, Pod.of, field_selector=RUNNING_PODS)),
        add(Informer(prober, kinds.NAMESPACE, Namespace.of, metadata_only=True)),
    )
    clusters = add(Informer(hub, kinds.INTERNAL_MEMBER_CLUSTER, Whole.of, namespace=namespace))
    heartbeat = Heartbeat(Key(namespace, settings.name), clusters, inventory, collector, events)

    def read_work(obj: Json) -> Work:
        return Work.of(obj, works.get(Key(namespace, obj["metadata"]["name"])))

    works: Informer[Work] = add(Informer(hub, kinds.WORK, read_work, namespace=namespace))
    controller = WorkController(
        works,
        add(Informer(member, kinds.APPLIED_WORK, AppliedWork.of)),
        add(Informer(member, kinds.CRD, crd_view, metadata_only=True)),
        add(Informer(member, kinds.AUTOSCALER, Autoscaler.of)),
        clusters,
        events,
        namespace=namespace,
        max_retry_delay=settings.max_retry_delay,
        still_joined=heartbeat.still_joined,
        on_usage_change=heartbeat.expect_usage_change,
        on_keep=heartbeat.kept.watch,
    )

    def namespace_changed(old: Namespace | None, new: Namespace | None) -> None:
        if new and not old:
            controller.namespace_appeared(new.meta.name)

    inventory.namespaces.on_change(namespace_changed)
    manager.add_controller("membership", heartbeat.queue, lambda _: heartbeat.reconcile(controller), workers=1)
    manager.add_controller("work", controller.queue, controller.reconcile, workers=_WORKS_AT_ONCE)
    manager.add_task(controller.watches.run)
    manager.add_task(heartbeat.kept.run)
    manager.add_task(events.run)
    manager.add_task(return_freed_memory, on_standby=True)
