"""Which of a Work's objects the hub has no say over, because of how they came to be in it or to leave it. Pure."""

from collections.abc import Iterable

from fleet.api import names, sparing
from fleet.api.keeping import Reason
from fleet.member.objects.manifest import Identity
from fleet.member.works.views import AppliedWork, Work


def is_broken(applied: AppliedWork, work: Work) -> bool:
    """Whether the Work is something other than a later version of the one that the AppliedWork last recorded."""
    seen, now = applied.history, work.history
    if seen is None or now is None:
        return False
    return (seen.uid, seen.lineage) != (now.uid, now.lineage) or now.generation < seen.generation


def spared_objects(applied: AppliedWork | None, work: Work) -> dict[Identity, Reason]:
    """The objects that stay when this Work lets them go: those that the AppliedWork has noted, brought up to date."""
    known, noted = (applied.may_own(), applied.spared()) if applied else (set(), {})
    spared = {each: reason for each, reason in noted.items() if each not in work.listed}
    spared |= _spared_by_hub(work, (known | work.reported()) - work.listed)
    if applied and is_broken(applied, work):
        spared |= dict.fromkeys((known | work.reported()) - work.listed, Reason.HISTORY_BROKEN)
    if work.strategy.reports_diff:
        # KubeFleet's agent keeps no record under ReportDiff, so what it applied earlier counts as compared too.
        spared |= {each: Reason.ONLY_COMPARED for each in work.listed if each not in known or each in noted}
    return spared


def spared_at_deletion(applied: AppliedWork, work: Work | None, siblings: Iterable[Work]) -> dict[Identity, Reason]:
    """The same for a Work that the hub has decided to delete, which is None if it has vanished since."""
    spared = spared_objects(applied, work) if work else applied.spared()
    if work:
        spared |= _spared_by_hub(work, applied.may_own() | work.listed)
        # The annotation may never have reached the object, as when the Work was deleted right after the edit.
        spared |= {each.identity: Reason.REQUESTED for each in work.manifests if each.asks_to_stay}
    history = work.history if work else applied.history
    # It makes way for Works of another lineage, so what they do not list was dropped across a break.
    if history and any(each.is_live and each.is_from_fleet and each.lineage != history.lineage for each in siblings):
        everything = applied.may_own() | (work.listed | work.reported() if work else set())
        spared |= dict.fromkeys(everything, Reason.HISTORY_BROKEN)
    return spared


def _spared_by_hub(work: Work, leaving: set[Identity]) -> dict[Identity, Reason]:
    marks = sparing.read_marks(work.meta.annotations.get(names.SPARE, ""))
    if sparing.EVERYTHING in marks:
        return dict.fromkeys(leaving, Reason.HISTORY_BROKEN)
    return {each: Reason.WANTED for each in leaving if marks and sparing.mark_of(*each) in marks}
