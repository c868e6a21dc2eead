"""The scheduler's consent, which every driver of a rollout needs before it gives a binding a revision."""

from contextlib import nullcontext
from dataclasses import replace

from fleet.api.meta import Json
from fleet.hub.state import Hub
from fleet.hub.views.binding import BOUND, SCHEDULED, Binding
from fleet.scheduler import binding as scheduled
from fleet.scheduler.late_check import why_not_bind, why_not_update

RECHECK_SECONDS = 1.0
"""A refusal can end through a change to another placement, so a driver that has met one asks again this often."""


def why_held(hub: Hub, binding: Binding) -> str | None:
    """Why the binding may not be bound or updated now. A loser of the late check is handed back to the scheduler."""
    view = hub.mirror.view
    placement, known = view.placements.get(binding.placement), view.binding(binding.placement, binding.meta.name)
    if placement is None or known is None or not placement.policy.extended:
        return None
    if binding.state != SCHEDULED:
        return why_not_update(replace(known, requests=binding.requests), placement.policy)
    if why := why_not_bind(replace(known, snapshot=binding.policy_snapshot), placement, view):
        hub.mirror.reconsider(placement.key)
    return why


async def advance(hub: Hub, binding: Binding, patch: Json) -> str | None:
    """Send the patch that binds or updates the binding, or else say why it is held.

    The check and the claim are one step, so of two bindings that want the same room only the first gets it.
    """
    if why := why_held(hub, binding):
        return why
    known = hub.mirror.view.binding(binding.placement, binding.meta.name)
    contended = known if known and known.state == SCHEDULED and (known.requests or known.groups) else None
    with hub.mirror.assuming(contended, _as_bound) if contended else nullcontext():
        await hub.bindings.patch(binding, patch)
    return None


def _as_bound(binding: scheduled.Binding | None) -> scheduled.Binding | None:
    return replace(binding, state=BOUND) if binding and binding.state == SCHEDULED else binding
