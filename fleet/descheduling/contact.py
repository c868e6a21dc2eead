"""Which clusters the hub hears from, and the brake that holds when it hears from too few. Pure."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from fleet.model.liveness import SILENT_PERIODS

_NAMES_SHOWN = 10


class Pulse(NamedTuple):
    """One cluster's heartbeats. Failover waits until the hub itself has listened in vain."""

    period: float
    last_heard: float
    """Its last heartbeat, or else when the hub began to listen."""
    last_heartbeat: float

    @property
    def lost_from(self) -> float:
        return self.last_heard + SILENT_PERIODS * self.period

    @property
    def late_from(self) -> float:
        return self.last_heard + SILENT_PERIODS / 2 * self.period


@dataclass(frozen=True, slots=True)
class Contact:
    pulses: Mapping[str, Pulse] = field(default_factory=dict)
    silent: Collection[str] = ()
    """As `Liveness` has it: they are no destination, and their copies do not serve."""
    lost: frozenset[str] = frozenset()
    """Those of them that have stayed silent for two heartbeats while the hub was listening."""
    brake: str = ""
    """Why no move may start."""
    wavering: bool = False
    """Most clusters are a heartbeat late. When all are cut off at once, one of them is still the first to be silent."""
    released: float = 0.0
    """When the brake last let go."""
    changes_at: float = math.inf

    def followed_by(self, pulses: Mapping[str, Pulse], silent: Collection[str], now: float) -> Self:
        lost = frozenset(name for name, pulse in pulses.items() if now >= pulse.lost_from)
        late = sum(now >= pulse.late_from for pulse in pulses.values())
        brake = _why_frozen(lost, len(pulses)) if _is_most(len(lost), len(pulses)) else ""
        return type(self)(
            pulses,
            silent,
            lost,
            brake,
            _is_most(late, len(pulses)),
            now if self.brake and not brake else self.released,
            min((pulse.lost_from for name, pulse in pulses.items() if name not in lost), default=math.inf),
        )

    def spared_until(self, cluster: str) -> float:
        """Clusters come back from an outage one by one, and the last must not be taken for dead."""
        return self.released + SILENT_PERIODS * self.pulses[cluster].period

    def has_returned(self, cluster: str, since: float) -> bool:
        pulse = self.pulses.get(cluster)
        return pulse is not None and cluster not in self.lost and pulse.last_heartbeat > since


def _is_most(count: int, total: int) -> bool:
    return count >= 2 and 2 * count > total


def _why_frozen(silent: Collection[str], total: int) -> str:
    names = ", ".join(sorted(silent)[:_NAMES_SHOWN]) + (", ..." if len(silent) > _NAMES_SHOWN else "")
    return f"{len(silent)} of {total} clusters are silent ({names}), so the hub is the likelier fault and nothing moves"
