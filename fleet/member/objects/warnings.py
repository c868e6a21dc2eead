"""What a user should know of an object that is applied all the same. Pure."""

from typing import NamedTuple

from fleet.api import names
from fleet.api.directives import member_fields, resolve
from fleet.api.meta import Json
from fleet.member.objects.comparison import differences
from fleet.member.objects.managed_fields import FIELD_MANAGER

_REVERTS_WORTH_A_WARNING = 3


class Caution(NamedTuple):
    reason: str
    message: str


class Reverts(NamedTuple):
    """How often one field has been put back since the manifest last changed."""

    path: str = ""
    writer: str = ""
    times: int = 0

    def after(self, edited: Json, reverted: Json) -> "Reverts":
        path = next((each.path for each in differences(reverted, reverted, edited)), "")
        entries = [
            each
            for each in edited["metadata"].get("managedFields") or ()
            if each.get("manager") != FIELD_MANAGER and each.get("subresource") != "status"
        ]
        # The revert has taken the field from whoever had it, so their entry is not as it was.
        losers = [each for each in entries if each not in (reverted["metadata"].get("managedFields") or ())] or entries
        writer = max(losers, key=lambda each: each.get("time") or "").get("manager", "") if losers else ""
        return Reverts(path, writer, self.times + 1 if path == self.path else 1)

    @property
    def warning(self) -> Caution | None:
        if self.times < _REVERTS_WORTH_A_WARNING or not self.path:
            return None
        advice = f"If that field is the member's, name it in the annotation {names.MEMBER_FIELDS}."
        who = self.writer or "Another writer"
        return Caution(
            "RepeatedReverts", f"{who} has changed {self.path} again and again, and Fleet has put it back. {advice}"
        )


def unmatched_pointers(manifest: Json, live: Json) -> Caution | None:
    pointers = member_fields(manifest).items()
    if unmatched := [text for text, pointer in pointers if not resolve(manifest, pointer) + resolve(live, pointer)]:
        message = f"{', '.join(unmatched)} in {names.MEMBER_FIELDS} matches nothing in the manifest or on the member."
        return Caution("PointerMatchesNothing", message)
    return None
