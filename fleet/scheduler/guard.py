"""Keeps the faults of an installed plugin to the cycle that they happen in."""

import math
import traceback
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any

from fleet.api.errors import FleetError
from fleet.scheduler.plugin import Cluster, Cycle, Plugin, Refusal, Wait


class PluginError(FleetError):
    def __init__(self, plugin: str, point: str, problem: str) -> None:
        super().__init__(f'The scheduler plugin "{plugin}" failed in {point} ({problem}); fix it or its profile.')


def guarded(name: str, point: str, call: Callable[..., Any], *args: object, returns: Any = object) -> Any:
    try:
        answer = call(*args)
    except (Exception, SystemExit) as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(frame.filename).name}:{frame.lineno}"
        raise PluginError(name, point, f"{type(error).__name__} at {where}: {error}") from error
    if not isinstance(answer, returns) or (isinstance(answer, float) and not math.isfinite(answer)):
        raise PluginError(name, point, f"it returned {answer!r:.80}")
    return answer


class Guard(Plugin):
    """Turns what the plugin raises, or an answer of the wrong type, into a PluginError that names it."""

    def __init__(self, name: str, plugin: type[Plugin], cycle: Cycle, settings: Any) -> None:
        super().__init__(cycle, settings)
        self._name = name
        self._plugin = guarded(name, "__init__", plugin, cycle, settings)

    def _call(self, point: str, returns: Any, *args: object) -> Any:
        return guarded(self._name, point, getattr(self._plugin, point), *args, returns=returns)

    def pre_filter(self) -> Wait | None:
        return _checked(self._name, "pre_filter", self._call("pre_filter", Wait | None))

    def filter(self, cluster: Cluster) -> Refusal | None:
        return self._call("filter", Refusal | None, cluster) or None

    def explain(self, cluster: Cluster) -> str:
        return str(self._call("explain", str, cluster))

    def score(self, cluster: Cluster) -> float:
        return float(self._call("score", int | float, cluster))

    def domain(self, cluster: Cluster) -> Hashable:
        domain: Hashable = self._call("domain", object, cluster)
        guarded(self._name, "domain", hash, domain)
        return domain

    def reserve(self, cluster: Cluster) -> Refusal | None:
        return self._call("reserve", Refusal | None, cluster) or None

    def unreserve(self, cluster: Cluster) -> None:
        self._call("unreserve", object, cluster)

    def permit(self, clusters: Sequence[Cluster]) -> Wait | None:
        return _checked(self._name, "permit", self._call("permit", Wait | None, clusters))


def _checked(name: str, point: str, wait: Wait | None) -> Wait | None:
    if wait is None:
        return None
    # At least a second, so that a plugin cannot make the scheduler spin.
    delay = None if wait.retry_after is None else guarded(name, point, max, 1.0, wait.retry_after)
    return Wait(str(wait.reason), delay)
