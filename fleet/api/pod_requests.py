"""What a pod asks of its node, as kube-scheduler counts it."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import Any

from fleet.api.meta import Json
from fleet.api.quantity import format_quantity, parse_quantity

Quantities = tuple[tuple[str, str], ...]


def requests_of(pod_spec: Json) -> Quantities:
    """Of a pod, or of a template, which nothing has checked or given its defaults."""
    inits = tuple((_requests(x), x.get("restartPolicy") == "Always") for x in _maps(pod_spec.get("initContainers")))
    containers = tuple(map(_requests, _maps(pod_spec.get("containers"))))
    of_pod = quantities_in(_resources(pod_spec).get("requests"))
    return _scheduled_requests(inits, containers, of_pod, quantities_in(pod_spec.get("overhead")))


def quantities_in(amounts: Any) -> Quantities:
    """CPU, memory and extended resources."""
    pairs = amounts.items() if isinstance(amounts, dict) else ()
    return tuple((name, str(each)) for name, each in pairs if name in ("cpu", "memory") or "/" in name)


def total_of(each: Iterable[Quantities]) -> dict[str, Fraction]:
    total = {"cpu": Fraction(), "memory": Fraction()}
    for amounts, count in Counter(each).items():
        for name, amount in amounts:
            with suppress(ValueError):
                total[name] = total.get(name, Fraction()) + count * parse_quantity(amount)
    return total


@lru_cache(maxsize=1024)  # Replicas ask for the same amounts, and need only one copy of them.
def _scheduled_requests(
    inits: tuple[tuple[Quantities, bool], ...],
    containers: tuple[Quantities, ...],
    of_pod: Quantities,
    overhead: Quantities,
) -> Quantities:
    """An init container that is marked True is a sidecar, and keeps running."""
    sidecars: list[Quantities] = []
    moments = []
    for requests, is_sidecar in inits:
        moments.append(total_of([*sidecars, requests]))
        sidecars += [requests] * is_sidecar
    moments.append(total_of([*sidecars, *containers]))
    peak = {name: max(each.get(name, Fraction()) for each in moments) for moment in moments for name in moment}
    peak |= {name: amount for name, amount in total_of([of_pod]).items() if name in dict(of_pod)}
    return (*((name, format_quantity(amount, binary=False)) for name, amount in peak.items()), *overhead)


def _requests(container: Json) -> Quantities:
    """A limit stands in for a request that is not given."""
    limits, requests = (dict(quantities_in(_resources(container).get(each))) for each in ("limits", "requests"))
    return tuple((limits | requests).items())


def _resources(holder: Json) -> Json:
    return resources if isinstance(resources := holder.get("resources"), dict) else {}


def _maps(items: Any) -> list[Json]:
    return [each for each in items if isinstance(each, dict)] if isinstance(items, list) else []
