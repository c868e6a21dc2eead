"""Puts the hub together."""

from fleet.hub import scheduling
from fleet.hub.about import publish_about
from fleet.hub.context import Hub
from fleet.hub.decisions import Decisions
from fleet.hub.delivery.controller import DeliveryController
from fleet.hub.descheduling.controller import Descheduler
from fleet.hub.evictions import EvictionUpkeep
from fleet.hub.informers import Informers
from fleet.hub.membership.controller import MembershipController
from fleet.hub.membership.profiles import ProfileExport
from fleet.hub.metrics import StateMetrics
from fleet.hub.overrides.controller import OverrideController
from fleet.hub.placement.controller import PlacementController
from fleet.hub.revisions import Revisions
from fleet.hub.selection.live import LiveSelections
from fleet.hub.selection.watches import Watches
from fleet.hub.settings import Settings
from fleet.hub.staged.controller import RunController
from fleet.hub.status.controller import StatusController
from fleet.hub.tenants import TenantController
from fleet.hub.works.aggregation import Aggregation
from fleet.hub.works.controller import WorkController
from fleet.hub.works.orphans import OrphanedWorks
from fleet.hub.works.renderer import Renderer
from fleet.hub.works.report_back import ReportBack
from fleet.hub.works.sync import WorkSync
from fleet.hub.works.unclaimed import UnclaimedWorks
from fleet.runtime.client import Client
from fleet.runtime.discovery import require
from fleet.runtime.manager import Manager

LEASE_NAME = "fleet-hub"


async def run_hub(client: Client, manager: Manager, settings: Settings) -> None:
    """Run until cancelled."""
    informers = Informers(client, manager)
    hub = Hub(client, manager, informers, settings)
    watches = Watches(client, manager, settings.propagation)
    revisions = Revisions(hub, LiveSelections(hub, watches))

    MembershipController(hub, manager)
    ProfileExport(hub, manager, watches)
    PlacementController(hub, manager, revisions)
    OverrideController(hub, manager)
    scheduling.register(hub, manager)
    DeliveryController(hub, manager, informers)
    RunController(hub, manager, revisions)
    EvictionUpkeep(hub, manager)
    Descheduler(hub, manager)
    WorkController(hub, manager, WorkSync(hub, Renderer(hub, watches)))
    UnclaimedWorks(hub, manager)
    OrphanedWorks(hub, manager)
    ReportBack(hub, manager, watches)
    Aggregation(hub, manager, watches)
    Decisions(hub, manager, watches)
    TenantController(hub, manager)
    StatusController(hub, manager)
    StateMetrics(hub, manager)
    publish_about(hub, manager)

    await require(client, manager.resources, "install Fleet's CRDs with `kubectl apply --server-side -k apis/crds`")
    manager.fence(client)
    await manager.run()
