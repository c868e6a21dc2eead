"""Property providers: plugins that add to what a member reports about itself."""

import asyncio
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import entry_points
from typing import Protocol

from fleet.api.conditions import FALSE, TRUE, Condition
from fleet.api.errors import FleetError
from fleet.runtime.client import Client

ENTRY_POINT_GROUP = "fleet.member.providers"
_STARTED, _COLLECTED = "ClusterPropertyProviderStarted", "ClusterPropertyCollectionSucceeded"


class PropertyProvider(Protocol):
    """An entry point names a callable with no arguments that returns one of these."""

    async def start(self, member: Client) -> None:
        """Called before the first collection, and again at each heartbeat until it succeeds."""

    async def collect(self) -> Mapping[str, str]:
        """Property values by name. Called at each heartbeat; must not block the event loop."""


class KubernetesProperties:
    """What every cluster can say of itself."""

    async def start(self, member: Client) -> None:
        self._member = member

    async def collect(self) -> Mapping[str, str]:
        properties = {"k8s.io/k8s-version": (await self._member.request("GET", "/version"))["gitVersion"]}
        if authority := self._member.credentials.ca_pem:
            properties["k8s.io/cluster-certificate-authority-data"] = authority
        return properties


def load_providers(wanted: Iterable[str]) -> dict[str, PropertyProvider]:
    providers: dict[str, PropertyProvider] = {"built-in": KubernetesProperties()}
    for name in wanted:
        if name == "none":
            continue
        installed = entry_points(group=ENTRY_POINT_GROUP)
        if name not in installed.names:
            others = f"it has {', '.join(sorted(installed.names))}" if installed else "it has none"
            raise FleetError(
                f"The property provider {name} is not installed ({others}); "
                "install its package, or drop --property-provider to report the built-in properties."
            )
        try:
            factory: Callable[[], PropertyProvider] = installed[name].load()
            providers[name] = factory()
        except Exception as error:
            raise FleetError(f"The property provider {name} does not load ({error!r}); reinstall it.") from error
    return providers


class Collector:
    """Asks all providers at once. One that fails or hangs keeps its last values, and stops no other."""

    def __init__(self, member: Client, providers: Mapping[str, PropertyProvider], timeout: float = 10) -> None:
        self._member, self._providers, self._timeout = member, providers, timeout
        self._started: set[str] = set()
        self._values: dict[str, dict[str, tuple[str, float]]] = {name: {} for name in providers}

    async def collect(self, now: float) -> tuple[dict[str, tuple[str, float]], list[Condition]]:
        """Each property's value with the time when it was observed, and the conditions."""
        failures = [each for each in await asyncio.gather(*(self._ask(name, now) for name in self._providers)) if each]
        conditions = {
            _STARTED: Condition(_STARTED, TRUE, "Started", "The property providers have started."),
            _COLLECTED: Condition(_COLLECTED, TRUE, "PropertiesCollected", "All properties are up to date."),
        } | {failure.type: failure for failure in failures}
        values = {name: value for each in self._values.values() for name, value in each.items()}
        return values, list(conditions.values())

    async def _ask(self, name: str, now: float) -> Condition | None:
        provider = self._providers[name]
        try:
            async with asyncio.timeout(self._timeout):
                if name not in self._started:
                    await provider.start(self._member)
                    self._started.add(name)
                self._values[name] = {str(key): (str(value), now) for key, value in (await provider.collect()).items()}
        except Exception as error:
            type_, reason = (_COLLECTED, "FailedToCollect") if name in self._started else (_STARTED, "FailedToStart")
            if isinstance(error, TimeoutError):
                return Condition(type_, FALSE, "TimedOut", f"The provider {name} took over {self._timeout:g} s.")
            return Condition(type_, FALSE, reason, f"The provider {name} failed: {error}")
        return None
