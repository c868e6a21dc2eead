"""The steps for one manifest: read, take over, compare, apply."""

import hashlib
from dataclasses import dataclass, replace

import orjson
import structlog

from fleet.api import names
from fleet.api.meta import Json, Resource
from fleet.member.objects import kept, ownership
from fleet.member.objects.availability import availability
from fleet.member.objects.comparison import MISSING_OBJECT, Difference, differences
from fleet.member.objects.desired import Apply, Desired, Patch, scrubbing_patch
from fleet.member.objects.managed_fields import as_one_applier
from fleet.member.objects.manifest import Manifest, annotations_of, is_secret, with_metadata
from fleet.member.objects.redaction import scrubbed
from fleet.member.works.claims import Claims, Standing
from fleet.member.works.cluster import Kinds, Watches, version_of
from fleet.member.works.diagnosis import Diagnosis, diagnose
from fleet.member.works.ledger import Ledger
from fleet.member.works.outcome import NO_CORRECTIONS, Corrections, Outcome
from fleet.member.works.views import Work
from fleet.runtime import clock
from fleet.runtime.client import Client
from fleet.runtime.errors import ApiError, Conflict, NotFound, RequestFailed, Throttled, Unreachable, WriteFenced

log = structlog.get_logger()

_ATTEMPTS = 5
_MAX_ERROR_LENGTH = 2000
PREREQUISITE_PATIENCE = 3.0
_SIBLING_PATIENCE = 30.0


@dataclass(frozen=True, slots=True)
class Member:
    """What every step needs of the cluster."""

    client: Client
    kinds: Kinds
    watches: Watches
    claims: Claims
    ledger: Ledger


@dataclass(frozen=True, slots=True)
class Memo:
    """An outcome, which stands for as long as the manifest and the live object stay as they were."""

    manifest: Manifest
    version: int | None
    content: bytes
    outcome: Outcome
    corrections: Corrections = NO_CORRECTIONS
    diagnosis: Diagnosis | None = None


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
        *,
        may_be_new: bool,
        was_ours: bool,
    ) -> None:
        self._member, self._client = member, member.client
        self._work, self._strategy, self._owner = work, work.strategy, owner
        self._manifest, self._resource, self._key = manifest, resource, manifest.identity.key
        self._desired = Desired(manifest.parse(), owner, work.strategy, may_be_new=may_be_new)
        self._may_be_new, self._was_ours = may_be_new, was_ours
        self._live: Json | None = None
        self._wrote = False
        self._failure = ""
        """The reason to give if the request that is under way fails."""

    async def run(self, standing: Memo | None) -> Memo:
        """`standing` is the last memo, if it holds still should only the object's status have changed."""
        outcome = await self._attempts(standing)
        live = self._live
        outcome = replace(outcome, plural=self._resource.plural)
        if live is None:
            return Memo(self._manifest, 0, b"", outcome)
        self._member.watches.saw(self._resource, live)
        outcome = replace(
            outcome, uid=live["metadata"].get("uid", ""), generation=live["metadata"].get("generation", 0)
        )
        diagnosis = None
        if outcome.applied:
            mirrors = self._work.mirrors_status and "status" in live
            mirrored = {field: live[field] for field in ("apiVersion", "kind", "status")} if mirrors else None
            state = availability(live)
            if not state.available:
                last = standing.diagnosis if standing else None
                diagnosis = await diagnose(self._client, live, last, is_new=self._may_be_new)
            if diagnosis and diagnosis.trouble:
                state = state._replace(message=f"{state.message} {diagnosis.trouble}")
            outcome = replace(outcome, availability=state, mirrored=mirrored)
        corrections = standing.corrections if standing else NO_CORRECTIONS
        if standing and self._wrote:
            corrections = corrections.after_another(clock.monotonic())
            log.info("Undid a change on the member", work=self._work.name, object=str(self._manifest.identity))
        return Memo(self._manifest, version_of(live), _content_digest(live), outcome, corrections, diagnosis)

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
        if live is None:
            if self._strategy.reports_diff:
                return Outcome("FoundDiff", "The object does not exist on the member.", diffs=MISSING_OBJECT)
            return await self._create()
        if not ownership.is_owned(live, self._owner):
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
        return self._applied(await self._write(live, self._desired.update(live, known_to_match=checked)))

    async def _create(self) -> Outcome:
        self._check_owners([])
        self._failure = "ManifestApplyFailed"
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
            message = "Cannot take the object over yet: it is moving here from another Work of this placement."
            raise _Ended(Outcome("FailedToTakeOver", message, contested=True, patience=_SIBLING_PATIENCE))
        returning = self._is_returning(live)
        if self._strategy.when_to_take_over == "Never" and not (inherited or returning):
            return live
        if live["metadata"].get("deletionTimestamp"):
            message = "The object is being deleted on the member; Fleet waits until it is gone."
            raise _Ended(Outcome("FailedToTakeOver", message))
        self._failure = "FailedToTakeOver"
        if not inherited:
            await self._check_takeover(live, owners, returning)
        # The garbage collector may just have released the object from our AppliedWork, whose deletion we have not seen.
        if not await self._member.ledger.confirm_owner(self._owner):
            message = f"The AppliedWork {self._work.name} is being deleted on the member."
            raise _Ended(Outcome("FailedToTakeOver", message, retry=True, patience=PREREQUISITE_PATIENCE))
        patch = ownership.owners_patch(live, [*owners, self._owner])
        if kept.kept_from(live):
            patch = kept.unmarking(patch)
        self._live = await self._client.patch(self._resource, self._key, patch)
        log.info("Took an object over", work=self._work.name, object=str(self._manifest.identity))
        return self._live

    def _is_returning(self, live: Json) -> bool:
        """Whether this placement had the object before, and never gave it up for good."""
        work = self._work
        if work.is_read_only:
            return False
        if kept.kept_from(live) == work.source or (self._was_ours and names.SPEC_HASH in annotations_of(live)):
            return True
        # It is moving here from a sibling that was deleted by accident.
        earlier = (self._member.ledger.get(each["name"]) for each in ownership.owners_of(live))
        return work.is_from_fleet and any(each and each.binding and each.binding == work.binding for each in earlier)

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
        plain = self._desired.plain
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
        self._failure, before = "ManifestApplyFailed", version_of(live)
        if isinstance(request, Patch):
            live = self._live = await self._client.patch(self._resource, self._key, request.body)
        elif isinstance(request, Apply):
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
        text = str(error)
        if is_secret(self._desired.manifest):
            text = scrubbed(text, [self._desired.manifest, self._live or {}])
        if len(text) <= _MAX_ERROR_LENGTH:
            return text
        # The cause, such as "field is immutable", follows the value that the server quotes.
        return f"{text[: _MAX_ERROR_LENGTH // 2]} ... {text[-_MAX_ERROR_LENGTH // 2 :]}"


def _content_digest(live: Json) -> bytes:
    content = with_metadata(live, resourceVersion=None, managedFields=None) | {"status": None}
    return hashlib.blake2b(orjson.dumps(content), digest_size=16).digest()
