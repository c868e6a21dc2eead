"""The writes to bindings that any controller may make. None of them changes what runs on a cluster."""

from collections.abc import Mapping

from fleet.api import names
from fleet.api.meta import Json
from fleet.hub.informers import Informers, TwinInformers
from fleet.model.views.binding import Binding
from fleet.scheduler import binding as scheduled


class BindingBookkeeping:
    """Binding, updating and deleting one that has run are left to `fleet.hub.delivery`."""

    def __init__(self, informers: Informers) -> None:
        self._bindings = TwinInformers(informers, lambda family: family.binding, Binding.of)
        self.write_status = self._bindings.write_status
        self.add_finalizers, self.remove_finalizers = self._bindings.add_finalizers, self._bindings.remove_finalizers

    async def create(self, binding: scheduled.Binding) -> None:
        await self._bindings.of(binding.key).create(binding.to_wire())

    async def reschedule(self, binding: Binding, before: scheduled.Binding, after: scheduled.Binding) -> None:
        """Writes the scheduler's own fields."""
        patch = after.patch_from(before)
        if binding.is_restored:  # The edit raises its generation, which was the only sign of that.
            patch.setdefault("metadata", {}).setdefault("annotations", {})[names.RESTORED] = "true"
        await self._bindings.patch(binding, patch)

    async def withdraw(self, binding: Binding) -> None:
        """Deletes a binding unless it has run."""
        if not binding.has_run:
            await self._bindings.delete(binding)

    async def annotate(self, binding: Binding, annotations: Mapping[str, str | None]) -> None:
        patch: Json = {"metadata": {"annotations": dict(annotations)}}
        await self._bindings.patch(binding, patch)
