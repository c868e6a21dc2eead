"""The scheduler's controller. What it decides is in `fleet.scheduler`; this package wakes it and does its writes."""

from fleet.hub.context import Hub
from fleet.hub.scheduling.gangs import reconcile_gang
from fleet.hub.scheduling.placements import PlacementScheduler
from fleet.hub.scheduling.queue import Item, Kind, SchedulingQueue
from fleet.hub.scheduling.reports import report_on_group, report_on_profile
from fleet.hub.scheduling.reservations import reconcile_reservation
from fleet.hub.scheduling.wakeups import Wakeups
from fleet.runtime.manager import Manager


def register(hub: Hub, manager: Manager) -> None:
    queue = SchedulingQueue(hub.state.scheduler_view)
    wakeups = Wakeups(hub, queue)
    placements = PlacementScheduler(hub, queue)

    async def reconcile(item: Item) -> float | None:
        """Decisions are made one at a time, in the queue's order: before a branch's first `await`, or `alone`."""
        await queue.turn_of(item)
        if queue.must_give_way(item):
            return 0.02
        with queue.working_on(item):
            match item.kind:
                case Kind.PLACEMENT:
                    return await placements.reconcile(item.key)
                case Kind.GANG:
                    return await reconcile_gang(hub, item.key, queue)
                case Kind.RESERVATION:
                    return await reconcile_reservation(hub, item.key)
                case Kind.GROUP:
                    await report_on_group(hub, item.key)
                case Kind.PROFILE:
                    await report_on_profile(hub, item.key)
        return None

    manager.add_task(wakeups.start)
    # Enough that a small placement need not wait while large ones write their bindings.
    manager.add_controller("scheduler", queue.items, reconcile, workers=64)
