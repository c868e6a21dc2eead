"""Whose an object is that exists, and that this Work does not own."""

from fleet.api import names
from fleet.api.meta import Json
from fleet.member.objects import kept, ownership
from fleet.member.objects.bodies import annotations_of
from fleet.member.objects.desired import Desired
from fleet.member.objects.manifest import NAMESPACE_KIND, Manifest
from fleet.member.objects.warnings import Caution
from fleet.member.works.outcome import Outcome
from fleet.member.works.turn import PREREQUISITE_PATIENCE, Member
from fleet.member.works.views import Work


class Possession:
    def __init__(self, member: Member, work: Work, manifest: Manifest, desired: Desired, *, was_ours: bool) -> None:
        self._member, self._work, self._manifest = member, work, manifest
        self._desired, self._was_ours = desired, was_ours

    def is_returning(self, live: Json) -> bool:
        """Whether this placement had the object before, and never gave it up for good."""
        work = self._work
        if work.is_read_only:
            return False
        if kept.kept_from(live) == work.source or (self._was_ours and names.SPEC_HASH in annotations_of(live)):
            return True
        # It is moving here from a sibling that was deleted by accident.
        earlier = (self._member.ledger.get(each["name"]) for each in ownership.owners_of(live))
        return work.is_from_fleet and any(each and each.binding and each.binding == work.binding for each in earlier)

    def is_reserved(self, live: Json) -> bool:
        """One that this placement created, such as kube-flannel, is its own."""
        identity = self._manifest.identity
        is_reserved = identity.group_kind == NAMESPACE_KIND and names.is_reserved(identity.name)
        return is_reserved and not self.is_returning(live)

    def untouched(self, live: Json) -> Outcome:
        wanted, present = (each["metadata"].get("labels") or {} for each in (self._desired.manifest, live))
        warning = Caution(
            "ReservedNamespace", "Fleet does not take this namespace over, so it lacks the manifest's labels."
        )
        return Outcome("Applied", warning=None if wanted.items() <= present.items() else warning)

    def as_shared(self, live: Json) -> Outcome | None:
        """The first placement goes on owning the object, and hands it to the next when it lets go."""
        identity, owners = self._manifest.identity, filter(ownership.is_applied_work, ownership.owners_of(live))
        rival = self._member.claims.rival((each["name"] for each in owners), identity, self._work)
        if rival is None or self._work.strategy.reports_diff or self._work.strategy.when_to_take_over == "Never":
            return None
        theirs = next(each for each in rival.manifests if each.identity == identity)
        if theirs.parse() != self._desired.manifest:
            why = "with different content, and only equal objects are shared"
        elif self._desired.was_applied_to(live):
            return Outcome("Applied")
        else:
            why = "and has not applied it"
        message = f"Cannot take the object over: the placement {rival.placement} owns it, {why}."
        return Outcome("FailedToTakeOver", message, contested=True, patience=PREREQUISITE_PATIENCE)
