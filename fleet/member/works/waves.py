"""Which waves of a placement may be applied. They span all of its Works."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from fleet.api.conditions import EARLIER_WAVE_FAILED, WAITING_FOR_WAVE
from fleet.member.objects.manifest import Manifest
from fleet.member.works.claims import Claims
from fleet.member.works.outcome import Outcome
from fleet.member.works.views import Work


class Hindrance(NamedTuple):
    reason: str
    message: str


class _Progress(NamedTuple):
    """Of one Work in one wave."""

    spec_version: tuple[str, int]
    hindrance: Hindrance | None
    is_waiting: bool


class Waves:
    def __init__(self, claims: Claims, wake: Callable[[str], None]) -> None:
        self._claims, self._wake = claims, wake
        self._progress: dict[str, dict[int, _Progress]] = {}

    def hindrance(self, work: Work, wave: int) -> Hindrance | None:
        """Why this wave must wait."""
        if not self._claims.is_settled(work.placement):
            return Hindrance(WAITING_FOR_WAVE, "Waiting for the rest of the placement to arrive.")
        for earlier, progress in self._all(work):
            if earlier < wave and (progress is None or progress.hindrance):
                return progress.hindrance if progress else Hindrance(WAITING_FOR_WAVE, f"Waiting for wave {earlier}.")
        return None

    def has_main_wave_started(self, work: Work) -> bool:
        """Until then the old pods run on, and may need what the new release drops. Later waves may need its room."""
        early = (progress for wave, progress in self._all(work) if wave <= 0) if work.has_waves else ()
        return all(progress and not progress.is_waiting for progress in early)

    def record(self, work: Work, wave: int, results: Iterable[tuple[Manifest, Outcome]]) -> None:
        found = [each for each in (_hindrance(wave, *result) for result in results) if each[0]]
        first = min(
            (each for each, _ in found if each), key=lambda each: each.reason != EARLIER_WAVE_FAILED, default=None
        )
        progress = _Progress(work.spec_version, first, any(is_waiting for _, is_waiting in found))
        known = {number: each for number, each in self._progress.get(work.name, {}).items() if number in work.waves}
        if known.get(wave) != progress:
            self._progress[work.name] = known | {wave: progress}
            for each in self._claims.with_siblings(work):
                self._wake(each.name)

    def forget(self, name: str) -> None:
        self._progress.pop(name, None)

    def _all(self, work: Work) -> list[tuple[int, _Progress | None]]:
        """Earliest first. None where a Work has yet to be looked at as it is now."""
        found = []
        for each in sorted(self._claims.with_siblings(work), key=lambda each: each.name):
            for wave in each.waves:
                progress = self._progress.get(each.name, {}).get(wave)
                found.append((wave, progress if progress and progress.spec_version == each.spec_version else None))
        return sorted(found, key=lambda pair: pair[0])


def _hindrance(wave: int, manifest: Manifest, outcome: Outcome) -> tuple[Hindrance | None, bool]:
    """What the object is to later waves, and whether it is waiting itself."""
    if outcome.reason in (WAITING_FOR_WAVE, EARLIER_WAVE_FAILED):
        return Hindrance(outcome.reason, outcome.message), True
    state = outcome.availability
    if state is None:
        has_failed, why = not outcome.patience, outcome.message
    elif not state.available or state.is_running:
        has_failed, why = state.has_failed, "It has yet to finish." if state.available else state.message
    else:
        return None, False
    reason = EARLIER_WAVE_FAILED if has_failed else WAITING_FOR_WAVE
    return Hindrance(reason, f"Waiting for {manifest.identity} of wave {wave}: {why}"), False
