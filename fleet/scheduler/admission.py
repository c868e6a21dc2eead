"""Takes a gang from Waiting to Admitted to released, and back."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from fleet.api.steps import Steps, at_once
from fleet.scheduler.amounts import larger
from fleet.scheduler.binding import SCHEDULED, Binding, Change
from fleet.scheduler.booking import has_unrecorded_claim
from fleet.scheduler.cluster import Cluster
from fleet.scheduler.cycle import schedule
from fleet.scheduler.gang import ADMITTED, WAITING, Admission, Gang, Pick
from fleet.scheduler.late_check import gang_objection
from fleet.scheduler.outcome import Outcome
from fleet.scheduler.policy import PICK_ALL, PICK_FIXED, PICK_N, Placement
from fleet.scheduler.view import FleetView

# Backtracking stops after this many extra cycles, or after they have looked at this many clusters in all.
_MAX_RETRIES = 1000
_MAX_CLUSTER_VISITS = 40_000
_MISFITS_SHOWN = 5
_UNSETTLED_SECONDS = 1.0


class _NoPlace(Enum):
    NOT_YET = auto()
    """A cycle has found nothing new."""
    LEFT_OUT = auto()


_Options = Iterator[Outcome | _NoPlace]


@dataclass(slots=True)
class GangStep:
    gang: Gang
    """As it should be now. A gang that waits is `Waiting` here; whether it has timed out is for the caller to say."""
    misfits: dict[str, str] = field(default_factory=dict)
    """By placement, why a member does not fit even alone."""
    outcomes: list[Outcome] = field(default_factory=list)
    """The cycles behind a new admission, to abandon if it cannot be recorded."""
    retry_after: float | None = None


def advance(gang: Gang, fleet: FleetView, now: float) -> GangStep:
    return at_once(advancing(gang, fleet, now))


def advancing(gang: Gang, fleet: FleetView, now: float) -> Steps[GangStep]:
    """The gang's next state. If the room is taken between two steps, a later call withdraws the admission."""
    members = sorted(fleet.gang_members(gang.name), key=lambda member: member.rank)
    if fleet.is_displaced(gang):
        return replace(_waiting(gang, "A placement of a higher priority displaces it."), retry_after=_UNSETTLED_SECONDS)
    if gang.phase != ADMITTED:
        return (yield from _attempt(gang, members, fleet, now))
    if fleet.is_deserted(gang):
        return _waiting(gang, "All of its members are gone.")
    complete = gang.released or all(_is_made(each, fleet) for each in gang.record)
    if problem := next(filter(None, (_why_stale(each, fleet) for each in gang.pending)), None):
        return _waiting(gang, f"Its admission was withdrawn: {problem}.")
    if complete and (problem := gang_objection(gang, fleet)):
        return _waiting(gang, f"Its admission was withdrawn: {problem}.")
    return GangStep(replace(gang, released=complete))


def _waiting(gang: Gang, message: str, misfits: dict[str, str] | None = None) -> GangStep:
    return GangStep(replace(gang, phase=WAITING, record=(), released=False, message=message), misfits or {})


def _is_made(admission: Admission, fleet: FleetView) -> bool:
    bindings = fleet.bindings_of(admission.placement)
    made = {each.cluster for each in bindings if each.uid and each.snapshot == admission.snapshot and not each.released}
    return all(pick.cluster in made for pick in admission.picks)


def _why_stale(admission: Admission, fleet: FleetView) -> str | None:
    member = fleet.placements.get(admission.placement)
    if member is None or member.uid != admission.uid:
        return f"{admission.placement} was deleted"
    if member.snapshot != admission.snapshot or (member.policy.type == PICK_N and member.count != len(admission.picks)):
        return f"the policy of {admission.placement} changed"
    return next((f"{pick.cluster} left the fleet" for pick in admission.picks if not fleet.is_live(pick.cluster)), None)


def _attempt(gang: Gang, members: list[Placement], fleet: FleetView, now: float) -> Steps[GangStep]:
    # What a withdrawn admission left would be taken for decided, and a held binding may yet leave a reservation.
    if any(_is_unsettled(each, member, fleet) for member in members for each in fleet.bindings_of(member.key)):
        return replace(_waiting(gang, gang.message), retry_after=_UNSETTLED_SECONDS)
    if len(members) < gang.min_members:
        present = f": {', '.join(str(member.key) for member in members[:20])}" if members else ""
        return _waiting(gang, f"It has {len(members)} of the {gang.min_members} members that it needs{present}.")
    search, clusters, tenants = _Search(fleet, now, gang.min_members), dict(fleet.clusters), _limits(fleet)
    fitting, misfits = yield from search.screen(members)
    found = (yield from search.place(fitting)) if len(fitting) >= gang.min_members else None
    if found is None:
        step = _waiting(gang, _why_not(gang, len(fitting), misfits, search), misfits)
        step.retry_after = search.retry_after
        return step
    picked = {name for _, outcome in found for name in outcome.selected}
    if tenants != _limits(fleet) or any(_terms(clusters.get(x)) != _terms(fleet.clusters.get(x)) for x in picked):
        for _, outcome in found:
            outcome.abandon()
        return replace(_waiting(gang, "The fleet changed during the search."), retry_after=_UNSETTLED_SECONDS)
    record = tuple(_admission(member, outcome) for member, outcome in found)
    message = f"{len(record)} members were admitted together." if record[1:] else "Its one member was admitted."
    return GangStep(replace(gang, phase=ADMITTED, record=record, message=message), outcomes=[each for _, each in found])


def _limits(fleet: FleetView) -> object:
    return {name: (each.clusters, each.tolerations) for name, each in fleet.tenants.items()}


def _terms(cluster: Cluster | None) -> object:
    """What no later check looks at again."""
    return cluster and (cluster.labels, cluster.taints)


def _is_unsettled(binding: Binding, member: Placement, fleet: FleetView) -> bool:
    if binding.held or has_unrecorded_claim(binding, fleet):
        return True
    return not binding.deleting and binding.state == SCHEDULED and binding.snapshot == member.snapshot


def _admission(member: Placement, outcome: Outcome) -> Admission:
    staying = [binding for binding in outcome.selected.values() if not binding.marked]
    picks = tuple(Pick(binding.cluster, binding.score, binding.claimed) for binding in staying)
    return Admission(member.key, member.uid, member.snapshot, member.policy.requests, picks)


def _why_not(gang: Gang, fitting: int, misfits: dict[str, str], search: "_Search") -> str:
    if fitting < gang.min_members:
        details = " ".join(f"{name}: {why}" for name, why in list(misfits.items())[:_MISFITS_SHOWN])
        return f"Only {fitting} of the {gang.min_members} members that it needs can be placed. {details}"
    verdict = "no way was found to place" if search.retries <= 0 else "there is no room for"
    return f"Its members fit one at a time, but {verdict} {gang.min_members} together. {search.obstacle}"


class _Search:
    """Depth first over the members, the most constrained first. Only during a cycle does the view show their picks."""

    def __init__(self, fleet: FleetView, now: float, quorum: int) -> None:
        self._fleet, self._now, self._quorum = fleet, now, quorum
        self.retries = min(_MAX_RETRIES, _MAX_CLUSTER_VISITS // max(len(fleet.clusters), 1))
        self.retry_after: float | None = None
        self.obstacle = ""
        """The first member that found no room beside the others, and why."""

    def screen(self, members: list[Placement]) -> Steps[tuple[list[Placement], dict[str, str]]]:
        """The members that fit alone, in the order to try them, and why the others do not."""
        slack, misfits = {}, {}
        for member in members:
            yield
            outcome = self._trial(member, frozenset(), [])
            outcome.abandon()
            if not _is_met(member, outcome):
                misfits[str(member.key)] = outcome.message if not outcome.fulfilled else "No cluster fits."
            elif member.policy.type == PICK_ALL:
                slack[member.key] = len(self._fleet.clusters)
            else:
                slack[member.key] = len(outcome.framework.outscored) if outcome.framework else 0
        fitting = [member for member in members if member.key in slack]
        # Of equally free members the largest goes first, as in packing bins.
        fitting.sort(key=lambda member: (slack[member.key], [-each for each in member.policy.requests.values()]))
        return fitting, misfits

    def place(self, members: list[Placement]) -> Steps[list[tuple[Placement, Outcome]] | None]:
        """A quorum of the members with their outcomes, or None. Those left out are scheduled later, singly."""
        path: list[tuple[_Options, Outcome | None]] = []
        options = self._options(members[0], [], may_skip=len(members) > self._quorum)
        while True:
            yield
            if (choice := next(options, None)) is None:
                if not path:
                    return None
                options, undone = path.pop()
                if undone is not None:
                    undone.abandon()
            elif choice is not _NoPlace.NOT_YET:
                path.append((options, choice if isinstance(choice, Outcome) else None))
                placed = [(member, each) for member, (_, each) in zip(members, path, strict=False) if each]
                if len(path) == len(members):
                    return placed
                taken = [change for _, outcome in placed for change in _gains(outcome)]
                skipped = len(path) - len(placed)
                options = self._options(members[len(path)], taken, may_skip=len(members) - skipped > self._quorum)

    def _options(self, member: Placement, taken: list[Change], *, may_skip: bool) -> _Options:
        """The member's ways to be placed beside what the others have `taken`, best first. Each costs one cycle."""
        pending, tried, offered = deque([frozenset[str]()]), set(), set()
        while pending:
            avoid = pending.popleft()
            if avoid or self.obstacle:
                self.retries -= 1
                if avoid and self.retries <= 0:
                    break
            outcome = self._trial(member, avoid, taken)
            picked = frozenset(outcome.framework.picked if outcome.framework else ())
            if not _is_met(member, outcome):
                outcome.abandon()
                self.obstacle = self.obstacle or f"Beside the others, {member.key}: {outcome.message}"
                yield _NoPlace.NOT_YET
                continue
            if picked in offered:
                outcome.abandon()
                yield _NoPlace.NOT_YET
            else:
                offered.add(picked)
                yield outcome
            if member.policy.type != PICK_FIXED:
                narrower = [avoid | {name} for name in sorted(picked)]
                pending.extend(each for each in narrower if each not in tried)
                tried.update(narrower)
        if may_skip and (self.retries > 0 or not offered):
            yield _NoPlace.LEFT_OUT

    def _trial(self, member: Placement, avoid: frozenset[str], taken: list[Change]) -> Outcome:
        with self._fleet.supposing(taken):
            outcome = schedule(member, self._fleet, self._now, gang_trial=True, avoid=avoid)
        self.retry_after = min(filter(None, (self.retry_after, outcome.retry_after)), default=None)
        return outcome


def _gains(outcome: Outcome) -> list[Change]:
    """What a member takes. What it gives up is not the others' to count on, as the admission may be withdrawn."""
    return [
        Change(before, replace(after, requests=larger(before.requests, after.requests)) if before else after)
        for before, after in outcome.changes
        if after is not None and not after.released
    ]


def _is_met(member: Placement, outcome: Outcome) -> bool:
    return bool(outcome.fulfilled) and (member.policy.type != PICK_ALL or bool(outcome.selected))
