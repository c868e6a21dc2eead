"""A large Bundle has several parts, which reach the hub one by one. A revision takes those of one version. Pure."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from fleet.api import names
from fleet.api.wording import listed
from fleet.model.selection.inventory import Entry


class Assembly(NamedTuple):
    surplus: list[Entry]
    """Parts of an earlier, larger version, which `kubectl apply` does not prune."""
    incomplete: str


class _Part(NamedTuple):
    version: str
    number: int
    total: int


def assemble(bundles: Iterable[Entry]) -> Assembly:
    """The first part says which version is wanted."""
    wholes: dict[str, list[tuple[_Part, Entry]]] = defaultdict(list)
    for entry in bundles:
        if (part := _parse(entry.part)) and (name := entry.meta.labels.get(names.BUNDLE)):
            wholes[name].append((part, entry))
    surplus, incomplete = [], ""
    for name, parts in sorted(wholes.items()):
        first = next((part for part, _ in parts if part.number == 1), None)
        present = {part.number for part, _ in parts if first and part.version == first.version}
        if missing := [str(n) for n in range(1, (first.total if first else 1) + 1) if n not in present]:
            incomplete = (
                f"the Bundle {name} lacks part {listed(missing)} of its version; apply all parts, or delete all"
            )
        surplus += [entry for part, entry in parts if first and part.number > first.total]
    return Assembly(surplus, incomplete)


def _parse(text: str) -> _Part | None:
    version, *numbers = text.split("/")
    is_sound = len(numbers) == 2 and all(each.isdecimal() and len(each) < 5 for each in numbers)
    return _Part(version, *map(int, numbers)) if is_sound else None
