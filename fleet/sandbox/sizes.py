"""Reads `--size member-3:cpu=32,gpus=4`."""

from collections.abc import Iterable

from fleet.api.errors import FleetError
from fleet.api.quantity import parse_quantity
from fleet.sandbox.options import Member

_LIMITS = {"nodes": 1000, "gpus": 1000}
_KEYS = ("nodes", "cpu", "memory", "gpus")


def resized(members: Iterable[Member], sizes: Iterable[str]) -> tuple[Member, ...]:
    by_name = {member.name: member for member in members}
    for size in sizes:
        name, colon, settings = size.partition(":")
        try:
            if not colon:
                raise ValueError("write it like member-1:cpu=32,gpus=4")
            if name not in by_name:
                raise ValueError(f"there is no {name}; choose from {', '.join(by_name) or 'none'}, or raise --members")
            by_name[name] = by_name[name].model_copy(update=dict(map(_setting, settings.split(","))))
        except ValueError as error:
            raise FleetError(f"Cannot use --size {size}: {error}.") from None
    return tuple(by_name.values())


def _setting(text: str) -> tuple[str, str | int]:
    key, _, value = (part.strip() for part in text.partition("="))
    if key not in _KEYS:
        raise ValueError(f"{key!r} is not a size; choose from {', '.join(_KEYS)}")
    if limit := _LIMITS.get(key):
        if not value.isdecimal() or int(value) > limit:
            raise ValueError(f"{key} must be a whole number from 0 to {limit}")
        return key, int(value)
    if parse_quantity(value) <= 0:
        raise ValueError(f"{key} must be more than 0")
    return key, value
