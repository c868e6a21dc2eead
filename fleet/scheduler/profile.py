"""A scheduler profile that is ready to run. `profiles.py` makes one from a SchedulerProfile."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple


class Entry(NamedTuple):
    name: str
    plugin: type[Any]
    """A subclass of `Plugin`. Plugins read the view that holds the profiles, so the class cannot be named here."""
    weight: int = 1
    settings: Any = None
    built_in: bool = True


@dataclass(frozen=True, slots=True)
class Profile:
    entries: tuple[Entry, ...]
    reservation_ttl: int | None = None
    error: str = ""
    """Why it cannot be used."""

    def without(self, *plugins: str) -> "Profile":
        return replace(self, entries=tuple(entry for entry in self.entries if entry.name not in plugins))

    @property
    def has_installed_plugins(self) -> bool:
        return not all(entry.built_in for entry in self.entries)
