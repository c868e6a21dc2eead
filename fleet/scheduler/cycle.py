"""One scheduling cycle for one placement."""

from collections.abc import Collection
from functools import partial
from itertools import islice

from fleet.api.wording import listed, named_for
from fleet.scheduler.binding import Binding
from fleet.scheduler.classes import classify, incumbents, left_by_moves, scale_down_order
from fleet.scheduler.decision import Decision
from fleet.scheduler.draft import Draft
from fleet.scheduler.framework import Framework, Rejection
from fleet.scheduler.gang import Pick
from fleet.scheduler.guard import PluginError
from fleet.scheduler.outcome import (
    Outcome,
    Verdict,
    scores_of,
    selected_decision,
    stored_score,
    summarize_refusals,
    unselected_decisions,
    unselected_verdicts,
)
from fleet.scheduler.plugin import Cluster, Cycle, Wait
from fleet.scheduler.plugins.gangs import Gangs
from fleet.scheduler.policy import PICK_ALL, PICK_FIXED, PICK_N, Placement
from fleet.scheduler.view import FleetView

_PLUGIN_RETRY_SECONDS = 30.0


def schedule(
    placement: Placement,
    fleet: FleetView,
    now: float,
    *,
    silent: Collection[str] = (),
    explain: bool = False,
    gang_trial: bool = False,
    avoid: Collection[str] = (),
) -> Outcome:
    """Decide what changes for one placement. Equal inputs give equal answers, and `fleet` is left as it was.

    A `silent` cluster takes no replacement for a marked binding, and the copies on it count as unavailable.
    With `explain`, the outcome has a verdict on every cluster.
    `gang_trial` asks what the placement would get if its gang were admitted, using no cluster in `avoid`.
    """
    run = _Run(placement, fleet, now, explain, silent)
    try:
        run.decide(avoid, gang_trial)
        run.retire_replaced()
        run.draft.drop_spent_links()
        return run.outcome()
    except PluginError as error:
        if run.framework is not None:
            run.framework.unreserve()
        run = _Run(placement, fleet, now, explain, silent)
        run.wait = Wait(str(error), _PLUGIN_RETRY_SECONDS)
        outcome = run.outcome()
        outcome.error = error
        return outcome


def missing_prerequisite(placement: Placement, fleet: FleetView) -> str | None:
    policy = placement.policy
    if policy.error:
        return f"The policy cannot be used: {policy.error}."
    if (profile := fleet.profiles.get(policy.profile)) is None:
        return f'Waiting for the SchedulerProfile "{policy.profile}", which does not exist.'
    if profile.error:
        return f'Waiting for the SchedulerProfile "{policy.profile}", which is not valid: {profile.error}.'
    if policy.gang and policy.gang not in fleet.gangs:
        return f'Waiting for the PlacementGang "{policy.gang}", which does not exist.'
    for group in policy.groups:
        if group not in fleet.groups:
            return f'Waiting for the PlacementGroup "{group}", which does not exist.'
    return None


def _preemptions(placement: Placement, fleet: FleetView) -> list[str]:
    """In words: whom it is displacing, and who is displacing it."""
    own = (each for each in fleet.reservations_for(placement) if each.awaits_victims and each.preemption)
    named = partial(named_for, placement.key)
    victims = {f"{named(x.placement)} on {y.cluster}" for y in own if y.preemption for x in y.preemption.victims}
    rivals = {named(each.preemption.placement) for each in fleet.displacing(placement.key) if each.preemption}
    return [
        f"It {how} {listed(sorted(whom))}" for how, whom in (("preempts", victims), ("is preempted by", rivals)) if whom
    ]


class _Run:
    def __init__(
        self, placement: Placement, fleet: FleetView, now: float, explain: bool, silent: Collection[str]
    ) -> None:
        self.placement, self.policy, self.fleet, self.explain = placement, placement.policy, fleet, explain
        self.classes = classify(placement, fleet)
        kept = [fleet.clusters[name] for name in self.classes.active]
        self.cycle = Cycle(placement, fleet, now, kept, incumbents(placement, self.classes, fleet), silent)
        self.draft = Draft(self.cycle, self.classes)
        self.marked = dict(self.classes.marked)
        self.obsolete = dict(self.classes.obsolete)
        self.framework: Framework | None = None
        self.wait: Wait | None = None
        for binding in self.classes.dangling:
            self.draft.unschedule(binding)

    @property
    def wanted(self) -> int:
        """How many clusters fulfil the policy."""
        return {PICK_N: self.placement.count, PICK_FIXED: len(self.policy.cluster_names)}.get(self.policy.type, 0)

    def decide(self, avoid: Collection[str], gang_trial: bool) -> None:
        active, draft = self.classes.active, self.draft
        satisfied = self.policy.type == PICK_N and len(active) >= self.wanted
        if satisfied:
            order = scale_down_order(self.placement, self.fleet, list(active.values()), self._serves)
            left_over = left_by_moves(list(active.values()), self._serves)
            for binding in islice(order, len(active) - self.wanted):
                draft.unschedule(binding, scale_down=binding.name not in left_over)
            self._drop_obsolete()
        if problem := missing_prerequisite(self.placement, self.fleet):
            self.wait = Wait(problem)
            return
        for binding in list(draft.selected.values()):
            draft.grow(binding)
        if not gang_trial and (admission := self.fleet.admission_of(self.placement)):
            self._apply([pick for pick in admission.picks if self._is_candidate(pick.cluster)], granted=True)
        elif not satisfied or self.explain:
            self._select(self.cycle.unreachable if self.marked else (), avoid, gang_trial)

    def _is_candidate(self, cluster: str) -> bool:
        return cluster not in self.classes.active and cluster not in self.marked and self.fleet.is_live(cluster)

    def _select(self, silent: Collection[str], avoid: Collection[str], gang_trial: bool) -> None:
        profile = self.fleet.profiles[self.policy.profile]
        framework = self.framework = Framework(self.cycle, profile.without(Gangs.name) if gang_trial else profile)
        if wait := framework.pre_filter():
            self.wait, self.framework = wait, None
            return
        candidates = self._candidates(framework, silent, avoid)
        if self.policy.type == PICK_N:
            framework.pick_best(candidates, max(self.wanted - len(self.draft.selected), 0))
        else:
            framework.pick_all(candidates)
        self.wait = framework.permit() or self._gang_holds_removals(gang_trial)
        if self.wait:
            framework.unreserve()
            return
        claims, scored = self.cycle.claims, self.policy.type != PICK_FIXED
        self._apply(
            [
                Pick(
                    name, stored_score(rank) if scored else None, claims[name].reservation.uid if name in claims else ""
                )
                for name, rank in framework.picked.items()
            ]
        )

    def _gang_holds_removals(self, gang_trial: bool) -> Wait | None:
        """A member that fits nowhere never reaches Permit, and must keep its clusters all the same."""
        if self.policy.gang and not gang_trial and (self.obsolete or self.policy.type == PICK_ALL):
            return Gangs(self.cycle, None).permit([])
        return None

    def _candidates(self, framework: Framework, silent: Collection[str], avoid: Collection[str]) -> list[Cluster]:
        clusters = self.fleet.clusters
        taken = {*self.classes.active, *self.marked, *avoid}
        for name in silent:
            if name in clusters and name not in taken and name not in self.obsolete:
                framework.rejected[name] = Rejection("ClusterSilent", "cluster has missed two heartbeats")
                taken.add(name)
        if self.policy.type == PICK_FIXED:
            return [clusters[name] for name in self.policy.cluster_names if name in clusters and name not in taken]
        return [cluster for name, cluster in clusters.items() if name not in taken]

    def _apply(self, picks: list[Pick], *, granted: bool = False) -> None:
        for pick in picks:
            self.draft.place(pick, granted=granted)
            self.obsolete.pop(pick.cluster, None)
        # The last picks are the ones that the placement would not need but for the marks.
        for cluster, replaced in zip(reversed(self.draft.added), self._unreplaced(), strict=False):
            self.draft.link(cluster, replaced)
        self._drop_obsolete()

    def _drop_obsolete(self) -> None:
        draft = self.draft
        shrinks = self.policy.type != PICK_ALL and not draft.added and len(draft.selected) >= self.wanted
        for binding in self.obsolete.values():
            draft.unschedule(binding, scale_down=shrinks)
        self.obsolete = {}

    def _unreplaced(self) -> list[Binding]:
        replaced = {binding.replaces for binding in self.draft.selected.values()}
        unreplaced = [binding for binding in self.marked.values() if binding.name not in replaced]
        return sorted(unreplaced, key=lambda binding: not self._serves(binding))

    def _serves(self, binding: Binding) -> bool:
        return binding.available_since is not None and binding.cluster not in self.cycle.unreachable

    def retire_replaced(self) -> None:
        """Make before break: a marked binding is unscheduled once its replacement serves, or N no longer needs it."""
        if not self.marked:
            return
        available = [binding for binding in self.draft.selected.values() if self._serves(binding)]
        replaced = {binding.replaces for binding in available}
        for binding in sorted(self.marked.values(), key=lambda binding: (binding.name not in replaced, binding.name)):
            serving = len(available) + sum(self._serves(each) for each in self.marked.values() if each is not binding)
            if binding.name not in replaced and serving < self.wanted:
                continue
            self.draft.unschedule(self.marked.pop(binding.cluster))

    def outcome(self) -> Outcome:
        draft, framework, policy = self.draft, self.framework, self.policy
        new_first = {name: draft.selected[name] for name in (framework.picked if framework and not self.wait else ())}
        selected = new_first | draft.selected | self.marked | self.obsolete
        if policy.type == PICK_FIXED:
            selected = {name: selected[name] for name in policy.cluster_names if name in selected} | selected
        decisions = [selected_decision(binding, draft.shortfalls.get(name)) for name, binding in selected.items()]
        unselected = unselected_decisions(framework) if framework else []
        missing = self.wanted - len(draft.selected)
        fulfilled = not self.wait and not draft.shortfalls and missing <= len(self._unreplaced())
        # KubeFleet's clients expect a placement that is created with no cluster names to stay pending.
        blank = policy.type == PICK_FIXED and not self.wanted and not self.wait and self.placement.snapshot[-2:] == "-0"
        return Outcome(
            changes=draft.changes,
            selected=selected,
            decisions=decisions + [each for each in unselected if each.cluster not in selected],
            fulfilled=None if blank else fulfilled,
            message=self._message(fulfilled),
            open=policy.type == PICK_ALL or missing > 0 or not fulfilled,
            retry_after=self.wait and self.wait.retry_after,
            verdicts=self._verdicts(decisions) if self.explain else [],
            framework=framework,
        )

    def _message(self, fulfilled: bool) -> str:
        if fulfilled:
            return "Found all the clusters that the policy asks for."
        if self.wait:
            return self.wait.reason
        parts, count = _preemptions(self.placement, self.fleet), len(self.draft.selected)
        if count < self.wanted:
            parts.append(f"Found {count} of the {self.wanted} clusters that the policy asks for")
            parts += [summarize_refusals(self.framework)] if self.framework else []
        if shortfalls := self.draft.shortfalls:
            clusters = sorted(shortfalls)
            parts.append(f"No room to raise the requests on {listed(clusters, 1)}: {shortfalls[clusters[0]]}")
        return ". ".join(parts) + "."

    def _verdicts(self, selected: list[Decision]) -> list[Verdict]:
        framework, wait = self.framework, self.wait.reason if self.wait else ""
        verdicts = {}
        for cluster, _, score, reason in selected:
            rank = framework.picked.get(cluster) if framework else None
            stored = {"spread": score.spread, "affinity": score.affinity} if score else None
            detail = "it is being replaced" if cluster in self.marked else ""
            verdicts[cluster] = Verdict(cluster, True, "", reason, detail, scores_of(rank) if rank else stored)
        for verdict in unselected_verdicts(framework, wait) if framework else ():
            verdicts.setdefault(verdict.cluster, verdict)
        for name in sorted(self.fleet.clusters.keys() - verdicts.keys()):
            verdicts[name] = Verdict(name, False, *self._why_not_considered(name))
        return list(verdicts.values())

    def _why_not_considered(self, cluster: str) -> tuple[str, str]:
        if self.policy.type == PICK_FIXED and cluster not in self.policy.cluster_names:
            return "NotNamed", "the policy does not name it"
        if self.wait:
            return "Waiting", self.wait.reason
        return "NotNeeded", "the placement has the clusters that it needs"
