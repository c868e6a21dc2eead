"""Profiles: sets of plugins with weights."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

from fleet.api.meta import Json
from fleet.scheduler.plugin import Plugin, Tier
from fleet.scheduler.plugins.affinity import ClusterAffinity
from fleet.scheduler.plugins.capacity import Capacity, LeastFree, MostFree
from fleet.scheduler.plugins.gangs import Gangs
from fleet.scheduler.plugins.groups import Groups
from fleet.scheduler.plugins.spread import TopologySpread
from fleet.scheduler.plugins.standing import ClusterEligibility, NamespaceAffinity, TaintToleration
from fleet.scheduler.plugins.tenancy import Tenancy
from fleet.scheduler.profile import Entry, Profile

ENTRY_POINT_GROUP = "fleet.scheduler.plugins"

_DEFAULT = (
    ClusterAffinity,
    ClusterEligibility,
    NamespaceAffinity,
    TaintToleration,
    Tenancy,
    Capacity,
    TopologySpread,
    Groups,
    Gangs,
)
_BUILT_IN: Mapping[str, type[Plugin]] = {each.name: each for each in (*_DEFAULT, LeastFree, MostFree)}
_MANDATORY = frozenset(each.name for each in (ClusterEligibility, Tenancy, Capacity, Groups, Gangs))

Registry = Mapping[str, type[Plugin] | EntryPoint]


def _of(*plugins: type[Plugin]) -> Profile:
    return Profile(tuple(Entry(plugin.name, plugin) for plugin in plugins))


BUILT_IN_PROFILES: Mapping[str, Profile] = {
    "default": _of(*_DEFAULT),
    "pack": _of(*_DEFAULT, LeastFree),
    "spread": _of(*_DEFAULT, MostFree),
}


@cache
def installed_plugins() -> Registry:
    """Reads the metadata of installed packages, once. A plugin is imported only when a profile names it."""
    return {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}


def compile_profile(profile: Json, installed: Registry) -> Profile:
    """A SchedulerProfile, on top of `default`. What is wrong with it goes into `error`."""
    name, spec = profile["metadata"]["name"], profile.get("spec") or {}
    registry = {**installed, **_BUILT_IN}
    entries = {entry.name: entry for entry in BUILT_IN_PROFILES["default"].entries}
    try:
        if name in BUILT_IN_PROFILES:
            raise ValueError(f'"{name}" is the name of a built-in profile; choose another')
        for raw in spec.get("plugins") or ():
            entries[raw["name"]] = _entry(raw, registry)
        for disabled in spec.get("disabled") or ():
            _require_known(disabled, registry)
            if disabled in _MANDATORY:
                raise ValueError(f'the plugin "{disabled}" cannot be disabled')
            entries.pop(disabled, None)
    except ValueError as error:
        return Profile((), error=str(error))
    return Profile(tuple(entries.values()), spec.get("reservationTTLSeconds"))


def _require_known(name: str, registry: Registry) -> None:
    if name not in registry:
        raise ValueError(
            f'the plugin "{name}" is not installed (there are {", ".join(sorted(registry))}); '
            "correct the name, or install its package on the hub"
        )


def _entry(raw: Json, registry: Registry) -> Entry:
    name, weight = raw["name"], raw.get("weight", 1)
    _require_known(name, registry)
    plugin = _load(name, registry[name])
    if name in _BUILT_IN and plugin.tier != Tier.PROFILE and weight != 1:
        raise ValueError(f'the plugin "{name}" takes no weight, as its score is never added to another')
    try:
        return Entry(name, plugin, weight, plugin.configure(raw.get("args") or {}), _BUILT_IN.get(name) is plugin)
    except Exception as error:
        problem = error if isinstance(error, ValueError) else repr(error)
        raise ValueError(f'the args of the plugin "{name}" are wrong: {problem}') from error


def _load(name: str, source: type[Plugin] | EntryPoint) -> type[Plugin]:
    try:
        plugin = source.load() if isinstance(source, EntryPoint) else source
    except (Exception, SystemExit) as error:
        raise ValueError(f'the plugin "{name}" cannot be imported: {error!r}') from error
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin)):
        raise ValueError(f'the entry point of the plugin "{name}" is not a subclass of fleet.scheduler.plugin.Plugin')
    return plugin
