"""Writes the outcomes of a pass to the Work and its AppliedWork, when they are worth a write."""

from collections.abc import Callable

from fleet.api.conditions import is_true, read_conditions
from fleet.member.works.ledger import Ledger
from fleet.member.works.outcome import Outcome
from fleet.member.works.pass_memory import PassMemory
from fleet.member.works.passes import Superseded
from fleet.member.works.status import applied_resources, work_status
from fleet.member.works.views import Work
from fleet.runtime import clock
from fleet.runtime.informer import Informer


class Reporter:
    def __init__(
        self,
        works: Informer[Work],
        ledger: Ledger,
        is_current: Callable[[Work], bool],
        on_available: Callable[[], None],
    ) -> None:
        """`on_available` is called when a Work that may run pods has become available."""
        self._works, self._ledger = works, ledger
        self._is_current, self._on_available = is_current, on_available

    async def report(self, work: Work, memory: PassMemory, outcomes: list[Outcome]) -> float | None:
        """Returns the seconds for which the report is held back, if it is. Raises Superseded."""
        if patience := max((each.patience for each in outcomes), default=0):
            memory.patient_since = memory.patient_since or clock.monotonic()
            if (left := memory.patient_since + patience - clock.monotonic()) > 0:
                return left
        else:
            memory.patient_since = None
        latest = self._works.get(work.meta.key)
        if latest is None or not self._is_current(work):
            raise Superseded
        has_news = memory.reported != (latest.spec_version, latest.status, outcomes)
        if has_news and (again := await self._write_status(latest, memory, outcomes)) is not None:
            return again
        await self._ledger.report(work.name, applied_resources(work, outcomes))
        return None

    async def _write_status(self, work: Work, memory: PassMemory, outcomes: list[Outcome]) -> float | None:
        old, now = work.read_status(), clock.now()
        status = work_status(work, outcomes, old, now)
        stored = work
        if status != old:
            if any(each.drifts or each.diffs or each.mirrored for each in outcomes):
                # An observation time has whole seconds, and must advance with each change.
                if memory.reported_at == int(now):
                    return 1 - now % 1
                memory.reported_at = int(now)
            stored = await self._works.write_status(work, status)
            was, is_ = (is_true(read_conditions(each), "Available", work.meta.generation) for each in (old, status))
            if is_ and not was and any(each.may_run_pods for each in work.listed):
                self._on_available()
        memory.reported = work.spec_version, stored.status, outcomes
        return None
