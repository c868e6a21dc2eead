"""The writes that the hub and the members would make to bindings, done to the state and the scheduler's view. Pure."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import orjson

from fleet.api import kinds, names
from fleet.api.conditions import TRUE, Condition, Conditions, read_conditions
from fleet.api.meta import Json, Key, Meta
from fleet.delivery.intents import Action, Cause, Intent
from fleet.delivery.shares.division import shares_after
from fleet.delivery.state import PlacementState
from fleet.model.health import Health, Report, availability_of, health_of, next_history
from fleet.model.scheduler_cache import as_scheduled
from fleet.model.views.binding import BOUND, Binding, History, Release, release_digest
from fleet.model.views.shares import Shares
from fleet.planning.supposed_fleet import SupposedFleet
from fleet.scheduler import binding as scheduled
from fleet.scheduler.annotations import REPLACE
from fleet.scheduler.decision import Decision
from fleet.scheduler.offline import remove_binding

_NO_RELEASE = Release("")


def read_bindings(bookkeeping: Iterable[Json]) -> list[Binding]:
    """Conditions are most of the cost, and bindings that were rolled out together have the same."""
    wanted = {kinds.CLUSTER_SCOPED.binding.kind, kinds.NAMESPACED.binding.kind}
    bindings, known = [], dict[bytes, Conditions]()
    for obj in (each for each in bookkeeping if each["kind"] in wanted):
        status = obj.get("status") or {}
        if (text := orjson.dumps(status.get("conditions"))) not in known:
            known[text] = read_conditions(status)
        binding = Binding.of(obj | {"status": status | {"conditions": ()}})
        binding.conditions = known[text]
        bindings.append(binding)
    return bindings


class SupposedBindings:
    """Both forms of a binding are changed in place, since a plan changes tens of thousands and nothing watches them.

    What they are indexed by never changes that way.
    """

    def __init__(self, fleet: SupposedFleet) -> None:
        self._state, self._view, self._now = fleet.state, fleet.state.scheduler_view, fleet.now
        self._stores = [fleet.stores.store(family.binding) for family in kinds.FAMILIES]

    def load(self, bindings: Collection[Binding], stragglers: Iterable[Binding]) -> None:
        behind = {each.meta.key for each in stragglers}
        for binding in bindings:
            self._stores[bool(binding.meta.namespace)].put(binding)
            self._view.set_binding(binding.placement, binding.meta.name, _for_the_scheduler(binding))
        latest = {key: self._state.releases.latest(key) for key in {each.placement for each in bindings}}
        for binding in bindings:
            if binding.meta.terminating:
                self._remove(binding)
            elif binding.has_run:
                if binding.meta.key not in behind and (desired := latest[binding.placement]):
                    _rename_release(binding, desired.release(binding.cluster))
                # What was sent a moment ago is supposed to succeed, like what the plan itself grants.
                awaited = health_of(binding, silent=False) is Health.UNKNOWN
                if awaited and not self._state.liveness.is_silent(binding.cluster, self._now):
                    self._succeed(binding)

    def follow_scheduler(self, changes: Iterable[scheduled.Change]) -> None:
        """The view shows these already."""
        for before, after in changes:
            if before is None and after:
                self._stores[bool(after.placement.namespace)].put(_created(after))
            elif before and after:
                binding = self._stored(after.key)
                binding.state, binding.policy_snapshot, binding.requests = after.state, after.snapshot, after.requests
                binding.meta.annotations = after.annotations_over(binding.meta.annotations, before)
                if after.available_since is None and binding.is_available:  # Its requests were raised.
                    self._tell_scheduler(binding)
            elif before:
                self._stores[bool(before.placement.namespace)].remove(before.key, before.uid)

    def carry_out(self, state: PlacementState, intents: Sequence[Intent]) -> None:
        """All shares are worked out first, from the state that the decision saw."""
        shares = [shares_after(x.copy, x.release, state) if x.release else x.copy.shares for x in intents]
        for intent, given in zip(intents, shares, strict=True):
            self._carry_out(self._stored(Key(state.key.namespace, intent.copy.name)), intent, given)

    def _carry_out(self, binding: Binding, intent: Intent, shares: Shares) -> None:
        if intent.action is Action.REMOVE:
            self._remove(binding, keeps_place=intent.cause not in (Cause.EVICTION, Cause.DRAIN))
            return
        if intent.action is Action.SCALE:
            shares = intent.shares
        else:
            binding.apply_strategy = intent.strategy
        if shares != binding.shares:
            # The bindings that have shares are indexed, so this one change is not made in place.
            meta = replace(binding.meta, resource_version=binding.meta.resource_version + 1)
            binding = replace(binding, meta=meta, shares=shares)
            self._stores[bool(binding.meta.namespace)].put(binding)
        if intent.release:
            binding.state, binding.release = BOUND, intent.release
            binding.meta.generation += 1
        if binding.has_run:
            self._succeed(binding)

    def displace(self, victim: Binding, notes: Mapping[str, str | None]) -> None:
        victim.meta.annotations = {**victim.meta.annotations, **{name: x for name, x in notes.items() if x}}
        if REPLACE in notes:
            self.mark(victim.meta.key, notes[REPLACE])

    def mark(self, key: Key, mark: str | None) -> None:
        """Ask for a replacement, or with None call that off."""
        binding = self._stored(key)
        others = {name: value for name, value in binding.meta.annotations.items() if name != REPLACE}
        binding.meta.annotations = others | ({REPLACE: mark} if mark else {})
        self._view.set_binding(binding.placement, key.name, replace(self._known(binding), marked=bool(mark)))

    def _succeed(self, binding: Binding) -> None:
        compares = binding.apply_strategy is not None and binding.apply_strategy.reports_diff
        binding.history = next_history(binding, Report.NOTHING, sent=True) if compares else None
        binding.conditions = _success("DiffReported" if compares else "Available", binding.meta.generation)
        binding.problems = None
        self._tell_scheduler(binding)

    def _tell_scheduler(self, binding: Binding) -> None:
        known = self._known(binding)
        if known.available_since is None or known.state != binding.state:
            # No usage that the member has reported includes it yet.
            cluster = self._view.clusters.get(binding.cluster)
            known.state, known.available_since = binding.state, cluster.sampled if cluster else self._now
            self._view.set_binding(binding.placement, known.name, known)

    def _remove(self, binding: Binding, *, keeps_place: bool = True) -> None:
        known = self._known(binding)
        remove_binding(known if keeps_place else replace(known, retention=None), self._view, self._now)
        self._stores[bool(binding.meta.namespace)].remove(binding.meta.key, binding.meta.uid)

    def _stored(self, key: Key) -> Binding:
        binding: Binding | None = self._stores[bool(key.namespace)].get(key)
        assert binding is not None
        return binding

    def _known(self, binding: Binding) -> scheduled.Binding:
        known = self._view.binding(binding.placement, binding.meta.name)
        assert known is not None
        return known


def _rename_release(binding: Binding, release: Release) -> None:
    """The snapshots of a plan have other names and digests than those of the hub."""
    if not binding.has("Available"):
        binding.history = History(release_digest(release, binding.apply_strategy), availability_of(binding))
    binding.release = release


@cache
def _success(type_: str, generation: int) -> Conditions:
    return (Condition(type_, TRUE, type_, generation=generation),)


def _created(new: scheduled.Binding) -> Binding:
    labels = {names.PARENT_PLACEMENT: new.placement.name}
    meta = Meta(new.key, new.uid, 0, 1, labels, new.annotations_over({}, None), (), new.created, None)
    decision = Decision(new.cluster, True, new.score, "")
    return Binding(
        meta, new.placement, new.cluster, new.state, new.snapshot, decision, new.requests, _NO_RELEASE, None, (), None
    )


def _for_the_scheduler(binding: Binding) -> scheduled.Binding:
    """The hub dates a charge by the Works, which a plan does not read. The binding's condition follows them closely."""
    if not binding.requests:
        since = 0.0 if health_of(binding, silent=False) is Health.SERVING else None
    else:
        available = binding.fresh("Available") or binding.fresh("DiffReported")
        since = available.since if available and available.is_true else None
    return as_scheduled(binding, since)
