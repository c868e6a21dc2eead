"""The conditions of profiles and groups. They tell people, and decide nothing."""

from fleet.api.conditions import FALSE, TRUE, Condition, read_conditions, stamped, write_conditions
from fleet.api.meta import Json, Key
from fleet.api.store import Whole
from fleet.hub.context import Hub
from fleet.runtime import clock
from fleet.runtime.informer import Informer
from fleet.scheduler.profiles import compile_profile, installed_plugins
from fleet.scheduler.violations import violations_of

_VIOLATIONS_SHOWN = 20


async def report_on_profile(hub: Hub, key: Key) -> None:
    if (cached := hub.profiles.get(key)) is None:
        return
    if error := compile_profile(cached.body, installed_plugins()).error:
        condition = Condition("Valid", FALSE, "InvalidProfile", f"{error[0].upper()}{error[1:]}.")
    else:
        condition = Condition("Valid", TRUE, "PluginsLoaded", "All of its plugins are installed and configured.")
    await _report(hub.profiles, cached, condition, {})


async def report_on_group(hub: Hub, key: Key) -> None:
    view = hub.state.scheduler_view
    cached, group = hub.groups.get(key), view.groups.get(key.name)
    if cached is None or group is None:
        return
    if violations := violations_of(group, view):
        named = "; ".join(map(str, violations[:_VIOLATIONS_SHOWN]))
        more = f"; and {rest} more" if (rest := len(violations) - _VIOLATIONS_SHOWN) > 0 else ""
        reason = "LimitExceeded" if violations[0].limit.max else "NotColocated"
        condition = Condition("Violated", TRUE, reason, f"{named}{more}")
    else:
        condition = Condition("Violated", FALSE, "WithinLimits", "No domain passes a limit.")
    await _report(hub.groups, cached, condition, {"members": len(view.group_members(group.name))})


async def _report(informer: Informer[Whole], cached: Whole, condition: Condition, fields: Json) -> None:
    conditions = stamped([condition], read_conditions(cached.status), cached.meta.generation, clock.now())
    if (status := fields | {"conditions": write_conditions(conditions)}) != cached.status:
        await informer.write_status(cached, status)
