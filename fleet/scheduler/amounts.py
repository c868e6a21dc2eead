"""Amounts of resources, in whole billionths: as exact as quantities are, and far quicker than fractions."""

from collections.abc import Mapping
from fractions import Fraction
from functools import lru_cache
from sys import intern
from types import MappingProxyType

from fleet.api.meta import Json
from fleet.api.quantity import format_quantity, parse_quantity

Amounts = Mapping[str, int]

NOTHING: Amounts = MappingProxyType({})
UNIT = 10**9


def to_amount(quantity: str | int) -> int:
    """Raises ValueError."""
    value = parse_quantity(quantity)
    return value.numerator * UNIT // value.denominator


@lru_cache(maxsize=8192)
def amount_or_none(quantity: str | int) -> int | None:
    try:
        return to_amount(quantity)
    except ValueError:
        return None


def read_requests(raw: Json | None) -> Amounts:
    """Raises ValueError. A request of zero asks for nothing."""
    amounts = {intern(resource): to_amount(quantity) for resource, quantity in sorted((raw or {}).items())}
    if negative := [resource for resource, amount in amounts.items() if amount < 0]:
        raise ValueError(f"the request for {negative[0]} is negative")
    return {resource: amount for resource, amount in amounts.items() if amount} or NOTHING


def read_reported(raw: Json | None) -> Amounts:
    """What a member reports. A value that is no quantity counts as not reported."""
    amounts = ((resource, amount_or_none(quantity)) for resource, quantity in (raw or {}).items())
    return {intern(resource): amount for resource, amount in amounts if amount is not None}


def show(resource: str, amount: int) -> str:
    """For people: `5.5` CPUs and `1536Mi` of memory. The text is an exact quantity."""
    if amount % UNIT:
        whole, rest = divmod(abs(amount), UNIT)
        return f"{'-' if amount < 0 else ''}{whole}.{rest:09d}".rstrip("0")
    if resource in ("memory", "ephemeral-storage") or resource.startswith("hugepages-"):
        value = Fraction(amount // UNIT)
        return min(format_quantity(value, binary=True), format_quantity(value), key=len)
    return str(amount // UNIT)


def write_amounts(amounts: Amounts) -> dict[str, str]:
    return {resource: show(resource, amount) for resource, amount in amounts.items()}


def covers(granted: Amounts, wanted: Amounts) -> bool:
    return all(granted.get(resource, 0) >= amount for resource, amount in wanted.items())


def add_to(total: dict[str, int], amounts: Amounts) -> None:
    for resource, amount in amounts.items():
        total[resource] = total.get(resource, 0) + amount


def larger(first: Amounts, second: Amounts) -> Amounts:
    if not first:
        return second
    return {resource: max(first.get(resource, 0), second.get(resource, 0)) for resource in {*first, *second}}


def beyond(amounts: Amounts, base: Amounts) -> Amounts:
    """The part of `amounts` that `base` does not cover."""
    return {resource: rest for resource, amount in amounts.items() if (rest := amount - base.get(resource, 0)) > 0}
