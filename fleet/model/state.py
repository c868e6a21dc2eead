"""All that is known of a fleet, for the hub and for fleetctl alike."""

from collections.abc import Callable

from fleet.model.arrivals import Arrivals
from fleet.model.health import Health, health_of
from fleet.model.liveness import Liveness
from fleet.model.objects import FleetObjects, Supplier
from fleet.model.overrides.releases import Releases
from fleet.model.quota.charges import FleetCharges
from fleet.model.scheduler_cache import SchedulerCache
from fleet.model.views.binding import Binding
from fleet.scheduler.reservation import DEFAULT_TTL
from fleet.scheduler.view import FleetView


class FleetState(FleetObjects):
    """The cached objects, and what is kept in step with them. It has no way to write: its supplier fills it."""

    def __init__(
        self,
        supplier: Supplier,
        clock: Callable[[], float],
        reservation_ttl: float = DEFAULT_TTL,
        *,
        scheduler_view: FleetView | None = None,
    ) -> None:
        """`clock` only stamps what arrives. Every question takes its own `now`.

        A caller that brings its own `scheduler_view` keeps it in step itself.
        """
        super().__init__(supplier)
        self.liveness = Liveness(self.clusters, self.internal_clusters, clock)
        self.arrivals = Arrivals(self, clock)
        self.releases = Releases(self)
        self.scheduler_cache = SchedulerCache(self, reservation_ttl, follows=scheduler_view is None)
        self.scheduler_view = scheduler_view or self.scheduler_cache.view
        self.scheduler_view.charges = self.charges = FleetCharges(self, self.releases, self.scheduler_view)
        self.is_partial = False
        """Its reader may not see the clusters or the snapshots, and must take the hub's word."""

    def health(self, binding: Binding, now: float) -> Health:
        return health_of(binding, silent=self.liveness.is_silent(binding.cluster, now))
