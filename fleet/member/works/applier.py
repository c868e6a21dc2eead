"""The steps for one manifest: read, take over, compare, apply."""

import hashlib
from contextlib import suppress
from dataclasses import replace

import orjson
import structlog

from fleet.api import names
from fleet.api.directives import ON_IMMUTABLE_CHANGE, setting
from fleet.api.keeping import Reason, asks_to_stay
from fleet.api.meta import Json, Resource
from fleet.member.objects import kept, ownership
from fleet.member.objects.availability import BEING_DELETED, availability, job_ending
from fleet.member.objects.bodies import annotations_of, is_secret, with_metadata
from fleet.member.objects.comparison import MISSING_OBJECT, Difference, differences
from fleet.member.objects.desired import Apply, Desired, Patch, scrubbing_patch, without_ports_of
from fleet.member.objects.managed_fields import as_one_applier
from fleet.member.objects.manifest import JOB_KIND, Manifest
from fleet.member.objects.member_fields import TTL, withheld_ttl
from fleet.member.objects.redaction import scrubbed
from fleet.member.objects.refusals import in_words, is_about_immutable_field
from fleet.member.objects.warnings import Caution, unmatched_pointers
from fleet.member.works.claims import Standing
from fleet.member.works.diagnosis import diagnose
from fleet.member.works.finished_jobs import finished_message
from fleet.member.works.outcome import NO_CORRECTIONS, Outcome
from fleet.member.works.possession import Possession
from fleet.member.works.turn import NO_REVERTS, PREREQUISITE_PATIENCE, Member, Memo, Turn, waiting
from fleet.member.works.views import Work
from fleet.member.works.watches import version_of
from fleet.runtime import clock
from fleet.runtime.errors import (
    AlreadyExists,
    ApiError,
    Conflict,
    Invalid,
    NotFound,
    RequestFailed,
    Throttled,
    Unreachable,
    WriteFenced,
)

log = structlog.get_logger()

_ATTEMPTS = 5
_MAX_ERROR_LENGTH = 2000
_SIBLING_PATIENCE = 30.0


class _Ended(Exception):
    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome


class Applier:
    def __init__(
        self,
        member: Member,
        work: Work,
        owner: Json,
        manifest: Manifest,
        resource: Resource,
        turn: Turn,
    ) -> None:
        self._member, self._client = member, member.client.writing_as(work.writer) if work.writer else member.client
        self._work, self._strategy, self._owner = work, work.strategy, owner
        self._manifest, self._resource, self._key = manifest, resource, manifest.identity.key
        facts = {"may_be_new": turn.may_be_new, "autoscaled": turn.influence.autoscaled}
        self._turn, self._desired = turn, Desired(manifest.parse(), owner, work.strategy, **facts)
        self._possession = Possession(member, work, manifest, self._desired, was_ours=turn.was_ours)
        self._live: Json | None = None
        self._wrote = False
        self._before_update: Json | None = None
        self._failure = ""
        """The reason to give if the request that is under way fails."""

    async def run(self, standing: Memo | None) -> Memo:
        """`standing` is the last memo, if it holds still should only the object's status have changed."""
        outcome = await self._attempts(standing)
        if outcome.applied and self._live:
            outcome = await self._with_ending_recorded(outcome, self._live)
        live, turn = self._live, self._turn
        outcome = replace(outcome, plural=self._resource.plural)
        hindrance = turn.hindrance if turn.hindrance and outcome.reason == turn.hindrance.reason else None
        memo = Memo(self._manifest, 0, b"", outcome, influence=turn.influence, hindrance=hindrance)
        if live is None:
            return memo
        self._member.watches.saw(self._resource, live)
        outcome = replace(
            outcome, uid=live["metadata"].get("uid", ""), generation=live["metadata"].get("generation", 0)
        )
        corrections, reverts = (standing.corrections, standing.reverts) if standing else (NO_CORRECTIONS, NO_REVERTS)
        if standing and self._wrote:
            corrections = corrections.after_another(clock.monotonic())
            reverts = reverts.after(self._before_update, live) if self._before_update else reverts
            log.info("Undid a change on the member", work=self._work.name, object=str(self._manifest.identity))
        diagnosis = None
        if outcome.applied:
            mirrors = self._work.mirrors_status and "status" in live
            mirrored = {field: live[field] for field in ("apiVersion", "kind", "status")} if mirrors else None
            state = availability(live, turn.influence.health_rule)
            if not state.available:
                last = standing.diagnosis if standing else None
                diagnosis = await diagnose(self._client, live, last, is_new=turn.may_be_new)
            if diagnosis and diagnosis.trouble:
                state = state._replace(message=f"{state.message} {diagnosis.trouble}")
            warning = reverts.warning or outcome.warning or unmatched_pointers(self._desired.manifest, live)
            stuck = diagnosis.unschedulable if diagnosis else None
            outcome = replace(outcome, availability=state, mirrored=mirrored, warning=warning, unschedulable=stuck)
        memo = replace(memo, version=version_of(live), content=_content_digest(live), outcome=outcome)
        return replace(memo, corrections=corrections, diagnosis=diagnosis, reverts=reverts)

    async def _with_ending_recorded(self, outcome: Outcome, live: Json) -> Outcome:
        if (ending := job_ending(live)) is None:
            return outcome
        await self._member.jobs.note(self._work, self._manifest.identity, self._desired.hash, ending)
        outcome, ttl = (
            replace(outcome, message=finished_message(self._desired.hash)),
            withheld_ttl(self._desired.manifest),
        )
        if ttl not in (None, live["spec"].get(TTL)) and ownership.is_owned(live, self._owner):
            patch = {"metadata": {"uid": live["metadata"]["uid"]}, "spec": {TTL: ttl}}
            try:
                self._live = await self._client.patch(self._resource, self._key, patch)
            except ApiError as error:
                warning = Caution("CleanupRefused", f"Cannot give the finished Job its TTL: {self._text(error)}")
                return replace(outcome, retry=True, warning=None if isinstance(error, NotFound | Conflict) else warning)
        return outcome

    async def _attempts(self, standing: Memo | None) -> Outcome:
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                # A watch may lag. A create would find that out, and a report of differences would not.
                unseen = self._member.watches.version(self._resource, self._key) == 0
                if attempt > 1 or not unseen or self._strategy.reports_diff:
                    self._failure = "FailedToFindObjInMemberCluster"
                    self._live = await self._client.find(self._resource, self._key)
                if standing and self._live and standing.content == _content_digest(self._live):
                    return standing.outcome
                return await self._steps()
            except _Ended as ended:
                return ended.outcome
            except WriteFenced:
                raise
            except RequestFailed as error:
                if attempt == _ATTEMPTS or not self._lost_a_race(error):
                    return self._failed(error)
        raise AssertionError("the last attempt returns")

    async def _steps(self) -> Outcome:
        live = self._live
        if not self._strategy.reports_diff:
            if outcome := await self._as_finished_job(live):
                return outcome
            if self._turn.hindrance and not (live and self._desired.was_applied_to(live)):
                return waiting(self._turn.hindrance)
        if live is None:
            if self._strategy.reports_diff:
                return Outcome("FoundDiff", "The object does not exist on the member.", diffs=MISSING_OBJECT)
            return await self._create()
        if not ownership.is_owned(live, self._owner):
            if self._possession.is_reserved(live):
                return (
                    await self._report_diff(live) if self._strategy.reports_diff else self._possession.untouched(live)
                )
            if outcome := self._possession.as_shared(live):
                return outcome
            live = await self._take_over(live)
        if ownership.is_owned(live, self._owner) and (patch := scrubbing_patch(live)):
            self._failure = "ManifestApplyFailed"
            live = self._live = await self._client.patch(self._resource, self._key, patch)
        if self._strategy.reports_diff:
            return await self._report_diff(live)
        if not ownership.is_owned(live, self._owner):
            return Outcome("NotTakenOver", "The object already exists, and whenToTakeOver is Never.", contested=True)
        checked = self._strategy.when_to_apply == "IfNotDrifted" and self._desired.was_applied_to(live)
        if checked:
            await self._stop_at_drift(live)
        self._check_owners(ownership.other_owners(live, self._owner))
        if not self._desired.needs_update(live, known_to_match=checked):
            return self._applied(live)
        self._failure = "ManifestApplyFailed"
        if self._is_second_try(live):
            return await self._replace(live, "The Job has failed")
        keys = await self._member.schemas.merge_keys(self._resource) if self._desired.merges_lists() else None
        try:
            return self._applied(await self._write(live, self._desired.update(live, keys)))
        except Invalid as error:
            if not is_about_immutable_field(error):
                raise
            return await self._recreate(self._live or live, error)

    async def _as_finished_job(self, live: Json | None) -> Outcome | None:
        identity, jobs = self._manifest.identity, self._member.jobs
        if identity.group_kind != JOB_KIND or (live and "deletionTimestamp" not in live["metadata"]):
            return None
        if (ending := jobs.ending(self._work, identity, self._desired.hash)) is None:
            return None
        await jobs.note(self._work, identity, self._desired.hash, ending)
        self._live = None
        return Outcome("Applied", finished_message(self._desired.hash), availability=ending)

    def _is_second_try(self, live: Json) -> bool:
        """A failed Job stays failed whatever is patched, even if that is the limit that it ran into."""
        ending, may = job_ending(live), setting(self._desired.manifest, names.RECREATE) in (None, ON_IMMUTABLE_CHANGE)
        return (
            bool(ending and ending.has_failed)
            and may
            and annotations_of(live).get(names.SPEC_HASH) != self._desired.hash
        )

    async def _recreate(self, live: Json, refusal: Invalid) -> Outcome:
        why, asked = self._text(refusal), setting(self._desired.manifest, names.RECREATE)
        if self._desired.was_applied_to(live):  # Something on the member has changed it, and would again.
            return _refused(why)
        if asked != ON_IMMUTABLE_CHANGE and (asked or not job_ending(live)):
            return _refused(
                f"{why}. To have it deleted and created again, annotate it {names.RECREATE}: {ON_IMMUTABLE_CHANGE}"
            )
        return await self._replace(live, why)

    async def _replace(self, live: Json, why: str) -> Outcome:
        if "deletionTimestamp" in live["metadata"]:
            return replace(_refused(BEING_DELETED), patience=PREREQUISITE_PATIENCE)
        with suppress(AlreadyExists):  # The server validates an object before it finds that the name is taken.
            await self._client.create(self._resource, without_ports_of(live, self._desired.body()), {"dryRun": "All"})
        stays = asks_to_stay(self._desired.manifest)
        if reason := (Reason.REQUESTED if stays else await self._turn.make_way(self._resource, live)):
            return _refused(f"{why}. It is not created again, because Fleet keeps it ({reason})")
        self._live = self._before_update = None
        return await self._create()

    async def _create(self) -> Outcome:
        self._check_owners([])
        self._failure = "ManifestApplyFailed"
        if not await self._member.ledger.prepare_to_own(self._work, self._owner):
            return self._without_owner()
        self._live = await self._client.create(self._resource, self._desired.body())
        self._wrote = True
        return self._applied(self._live)

    async def _take_over(self, live: Json) -> Json:
        owners, standings = [], set()
        for owner in ownership.owners_of(live):
            standing = None
            if ownership.is_applied_work(owner):
                standings.add(
                    standing := self._member.claims.standing(owner["name"], self._manifest.identity, self._work)
                )
            if standing not in (Standing.GONE, Standing.YIELDS):
                owners.append(owner)
        # An object that passes from one Work to another is Fleet's already, so the rules for strangers do not apply.
        inherited = standings == {Standing.YIELDS} and not self._strategy.reports_diff
        if Standing.UNDECIDED in standings and not self._work.is_read_only:
            message = "Cannot take the object over yet: it is moving here from another part of this placement."
            raise _Ended(Outcome("FailedToTakeOver", message, contested=True, patience=_SIBLING_PATIENCE))
        returning = self._possession.is_returning(live)
        if self._strategy.when_to_take_over == "Never" and not (inherited or returning):
            return live
        if live["metadata"].get("deletionTimestamp"):
            message = "The object is being deleted on the member; Fleet waits until it is gone."
            raise _Ended(Outcome("FailedToTakeOver", message))
        self._failure = "FailedToTakeOver"
        if not inherited:
            await self._check_takeover(live, owners, returning)
        # The garbage collector may just have released the object from our AppliedWork, whose deletion we have not seen.
        ledger = self._member.ledger
        if not (await ledger.confirm_owner(self._owner) and await ledger.prepare_to_own(self._work, self._owner)):
            raise _Ended(self._without_owner())
        patch = ownership.owners_patch(live, [*owners, self._owner])
        if kept.kept_from(live):
            patch = kept.unmarking(patch)
        self._live = await self._client.patch(self._resource, self._key, patch)
        log.info("Took an object over", work=self._work.name, object=str(self._manifest.identity))
        return self._live

    def _without_owner(self) -> Outcome:
        message = f"The AppliedWork {self._work.name} is being deleted on the member."
        return Outcome(self._failure, message, retry=True, patience=PREREQUISITE_PATIENCE)

    async def _check_takeover(self, live: Json, owners: list[Json], returning: bool) -> None:
        if why := ownership.objection(owners, allow_co_ownership=self._strategy.allow_co_ownership):
            raise _Ended(Outcome("FailedToTakeOver", f"Cannot take the object over: {why}.", contested=True))
        compares = self._strategy.when_to_take_over == "IfNoDiff" and not returning
        if compares and (found := (await self._compare(live))[0]):
            message = "Cannot take the object over: it differs from the manifest, and whenToTakeOver is IfNoDiff."
            raise _Ended(Outcome("FailedToTakeOver", message, diffs=found))

    async def _report_diff(self, live: Json) -> Outcome:
        self._failure = "FailedToReportDiff"
        found, degraded = await self._compare(live)
        if not found:
            return Outcome("NoDiffFound")
        reason = "FoundDiffInDegradedMode" if degraded else "FoundDiff"
        return Outcome(reason, f"The object differs from the manifest.{degraded}", diffs=found)

    async def _stop_at_drift(self, live: Json) -> None:
        self._failure = "FailedToRunDriftDetection"
        found, degraded = await self._compare(live)
        if found:
            message = f"The object was changed on the member, and whenToApply is IfNotDrifted.{degraded}"
            raise _Ended(Outcome("FoundDriftsInDegradedMode" if degraded else "FoundDrifts", message, drifts=found))

    async def _compare(self, live: Json) -> tuple[tuple[Difference, ...], str]:
        """The differences, and an explanation if they are of all fields because the dry run was refused."""
        plain = self._desired.wanted_of(live)
        if self._strategy.comparison == "FullComparison":
            return self._desired.all_differences(kept.without_marks(live)), ""
        if self._desired.is_intact(live):
            return (), ""
        try:
            # The version makes both sides describe the same moment.
            body = with_metadata(plain, resourceVersion=live["metadata"].get("resourceVersion"))
            expected = await self._client.apply(self._resource, body, force=True, dry_run=True)
        except ApiError as error:
            if error.code != 422:
                raise
            return differences(
                plain, plain, live
            ), f" All fields were compared, as a dry run failed: {self._text(error)}"
        return differences(plain, expected, live), ""

    def _check_owners(self, others: list[Json]) -> None:
        owners = [*others, *ownership.owners_of(self._desired.manifest)]
        if why := ownership.objection(owners, allow_co_ownership=self._strategy.allow_co_ownership):
            raise _Ended(Outcome("ManifestApplyFailed", f"Cannot apply the object: {why}."))

    async def _write(self, live: Json, request: Patch | Apply | None) -> Json:
        before, self._before_update = version_of(live), live
        if isinstance(request, Patch):
            live = self._live = await self._client.patch(self._resource, self._key, request.body)
        elif isinstance(request, Apply):
            if request.first:
                live = self._live = await self._client.patch(self._resource, self._key, request.first)
            if entries := as_one_applier(live):
                patch = {"metadata": {"managedFields": entries, "resourceVersion": live["metadata"]["resourceVersion"]}}
                live = self._live = await self._client.patch(self._resource, self._key, patch)
            body = with_metadata(request.body, resourceVersion=live["metadata"].get("resourceVersion"))
            live = self._live = await self._client.apply(self._resource, body, force=request.force)
        self._wrote = version_of(live) != before
        return live

    def _applied(self, live: Json) -> Outcome:
        full = self._strategy.comparison == "FullComparison"
        return Outcome("Applied", drifts=self._desired.all_differences(live) if full else ())

    def _lost_a_race(self, error: RequestFailed) -> bool:
        if isinstance(error, Conflict):
            return not any(cause.get("reason") == "FieldManagerConflict" for cause in error.details.get("causes") or ())
        return isinstance(error, NotFound) and self._live is not None

    def _failed(self, error: RequestFailed) -> Outcome:
        if isinstance(error, NotFound) and error.details.get("kind") != "namespaces":
            self._member.kinds.invalidate()
        # A namespace that another Work is about to create, or a hiccup of the API server.
        passing = isinstance(error, NotFound | Unreachable | Throttled) or getattr(error, "code", 0) >= 500
        patience = PREREQUISITE_PATIENCE if passing or self._lost_a_race(error) else 0
        return Outcome(self._failure, self._text(error), retry=True, patience=patience)

    def _text(self, error: RequestFailed) -> str:
        text = in_words(error)
        if is_secret(self._desired.manifest):
            text = scrubbed(text, [self._desired.manifest, self._live or {}])
        if len(text) <= _MAX_ERROR_LENGTH:
            return text
        # The cause may follow a value that the server quotes.
        return f"{text[: _MAX_ERROR_LENGTH // 2]} ... {text[-_MAX_ERROR_LENGTH // 2 :]}"


def _refused(message: str) -> Outcome:
    return Outcome("ManifestApplyFailed", message, retry=True)


def _content_digest(live: Json) -> bytes:
    content = with_metadata(live, resourceVersion=None, managedFields=None) | {"status": None}
    return hashlib.blake2b(orjson.dumps(content), digest_size=16).digest()
