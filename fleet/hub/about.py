"""What the leading hub tells fleetctl about itself, in annotations of its namespace."""

from fleet.api.meta import Key
from fleet.api.names import HUB_VERSION
from fleet.api.release import installed_version
from fleet.hub.context import Hub
from fleet.model.selection.published import ANNOTATION, HOME, write_rules
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


def publish_about(hub: Hub, manager: Manager) -> None:
    queue = WorkQueue[Key]("about")
    wanted = {HUB_VERSION: installed_version(), ANNOTATION: write_rules(hub.settings.propagation)}

    async def reconcile(key: Key) -> None:
        if (home := hub.namespaces.get(key)) and {name: home.meta.annotations.get(name) for name in wanted} != wanted:
            await hub.namespaces.patch(home, {"metadata": {"annotations": wanted}})

    hub.namespaces.on_change(lambda _, new: queue.add(HOME) if new and new.meta.key == HOME else None)
    manager.add_controller("about", queue, reconcile, workers=1)
