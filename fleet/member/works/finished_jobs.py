"""Remembers how Jobs ended, in their AppliedWork, so that one which has been cleaned up does not run again."""

from contextlib import suppress

import orjson

from fleet.api.canonical import canonical_json
from fleet.api.conditions import read_conditions
from fleet.api.meta import Key
from fleet.member.objects.availability import NOT_TRACKABLE, Availability, failure
from fleet.member.objects.manifest import JOB_KIND, Identity
from fleet.member.works.claims import Claims
from fleet.member.works.ledger import Ledger
from fleet.member.works.views import AppliedWork, Work

FINISHED_JOBS = "fleetctl.dev/finished-jobs"
"""On an AppliedWork: by `namespace/name`, the start of a Job's spec hash, then why it failed if it did."""
_HASH_LENGTH = 16


def finished_message(spec_hash: str) -> str:
    """For the Work's status, which is the record's second copy."""
    return f"The Job has finished, as of its manifest {spec_hash[:_HASH_LENGTH]}."


class FinishedJobs:
    def __init__(self, ledger: Ledger, claims: Claims) -> None:
        self._ledger, self._claims = ledger, claims

    def ending(self, work: Work, job: Identity, spec_hash: str) -> Availability | None:
        """The Job may have come from another Work, or be shared with one."""
        for name in (work.name, *(each.meta.name for each in self._ledger.all())):
            if (entry := self._read(name).get(str(job.key), "")).startswith(spec_hash[:_HASH_LENGTH]):
                return failure(entry[_HASH_LENGTH:]) if entry[_HASH_LENGTH:] else NOT_TRACKABLE
        # Someone may have deleted the AppliedWork.
        for reported in work.read_status().get("manifestConditions") or ():
            said = {each.type: each for each in read_conditions(reported)}
            if (
                Identity.from_wire(reported["identifier"]) == job
                and "Available" in said
                and said["Applied"].message == finished_message(spec_hash)
            ):
                return NOT_TRACKABLE if said["Available"].is_true else failure(said["Available"].message)
        return None

    async def hand_over(self, applied: AppliedWork, placement: Key | None) -> None:
        """Before an AppliedWork is deleted."""
        for key, entry in self._read(applied.meta.name).items():
            heir = self._claims.next_owner(Identity(*JOB_KIND, *key.partition("/")[::2]), placement)
            if heir and heir.name != applied.meta.name:
                async with self._ledger.lock(heir.name):
                    await self._ledger.record(heir, add=())
                    await self._write(heir.name, {key: entry} | self._read(heir.name))

    async def note(self, work: Work, job: Identity, spec_hash: str, ending: Availability) -> None:
        entry = spec_hash[:_HASH_LENGTH] + (ending.message if ending.has_failed else "")
        async with self._ledger.lock(work.name):
            await self._write(work.name, self._read(work.name) | {str(job.key): entry})

    async def forget_dropped(self, work: Work) -> None:
        """So that a Job which is taken out and put back runs again."""
        if self._read(work.name) and self._claims.is_settled(work.placement):
            listed = (each for sibling in self._claims.with_siblings(work) for each in sibling.listed)
            jobs = {str(each.key) for each in listed if each.group_kind == JOB_KIND}
            async with self._ledger.lock(work.name):
                await self._write(work.name, {key: each for key, each in self._read(work.name).items() if key in jobs})

    def _read(self, name: str) -> dict[str, str]:
        if (applied := self._ledger.get(name)) and (text := applied.meta.annotations.get(FINISHED_JOBS)):
            with suppress(ValueError, AttributeError):
                return {key: str(entry) for key, entry in orjson.loads(text).items()}
        return {}

    async def _write(self, name: str, entries: dict[str, str]) -> None:
        if applied := self._ledger.get(name):
            await self._ledger.annotate(applied, FINISHED_JOBS, canonical_json(entries).decode() if entries else None)
