"""A release or a share takes no more of a tenant's quota than is left."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import chain, islice

from fleet.api.meta import Key
from fleet.delivery.intents import Action, Granted, Hold, Intent
from fleet.delivery.shares.division import shares_after
from fleet.delivery.state import PlacementState
from fleet.scheduler.amounts import Amounts, beyond
from fleet.scheduler.annotations import REPLACES

_RECHECK_SECONDS = 2.0
"""Another placement can free some, and its changes do not wake this one."""
_NONE_GRANTED = Granted()


def check(intent: Intent, state: PlacementState, granted: Granted) -> Hold | None:
    grows = intent.action is Action.SCALE or intent.release is not None
    if not grows or not state.scheduler_view.has_quota(state.key.namespace) or _is_plain_failover(intent, state):
        return None
    why = state.derived(_Account).shortfall(intent, granted)
    return Hold("QuotaExceeded", f"it {why}", state.now + _RECHECK_SECONDS) if why else None


def fitting(bind: Intent, state: PlacementState) -> Intent:
    """The Bind itself or, if the quota has no room for its release, one of an earlier release that fits."""
    if not state.scheduler_view.has_quota(state.key.namespace):
        return bind
    replaced = [bind.copy.annotations[REPLACES]] if bind.copy.is_replacement else []
    earlier = state.fleet.charges.stand_ins(state.key, bind.copy.cluster, replaced)
    options = chain([bind], (replace(bind, release=each) for each in earlier))
    account = state.derived(_account_at_rest)
    return next((x for x in options if _is_plain_failover(x, state) or not account.shortfall(x, _NONE_GRANTED)), bind)


def _is_plain_failover(intent: Intent, state: PlacementState) -> bool:
    """It gets just what the copy that it replaces has."""
    if intent.action is not Action.BIND or not intent.copy.is_replacement:
        return False
    old = state.fleet.bindings.get(Key(state.key.namespace, intent.copy.annotations[REPLACES]))
    return old is not None and old.release == intent.release


def _account_at_rest(state: PlacementState) -> "_Account":
    """Apart from the rule's own, which would start its bill again each time that the two took turns."""
    return _Account(state)


class _Account:
    def __init__(self, state: PlacementState) -> None:
        self._state, self._charges = state, state.fleet.charges
        self._tenants = state.scheduler_view.tenants_of(state.key.namespace)
        self._granted: Granted | None = None
        self._others = cache(self._used_by_others)

    def shortfall(self, intent: Intent, granted: Granted) -> str | None:
        if granted is not self._granted:
            running = self._charges.charged(self._state.key, only_running=True)
            self._granted, self._seen, self._bill = granted, 0, self._charges.bill(self._state.key, running)
            self._running = {each.name for each in running}
            self._replaceable = {x.name: x for x in self._state.copies if x.marked and x.name in self._running}
        for earlier in islice(granted, self._seen, None):
            self._seen += 1
            # What is given up counts once it is stored, as that write may fail.
            if earlier.action is not Action.REMOVE and self._growth(earlier):
                self._enter(earlier, 1)
        if not (needed := self._growth(intent)):
            return None
        # Two placements that were both chosen for the last of a quota must not wait for each other.
        uses = (Counter(each) + Counter(self._bill.total()) for each in self._others(intent.action is Action.BIND))
        return next(
            filter(None, (x.shortfall(needed, used) for x, used in zip(self._tenants, uses, strict=True))), None
        )

    def _used_by_others(self, only_running: bool) -> list[Amounts]:
        return [self._charges.used_by(x, without=self._state.key, only_running=only_running) for x in self._tenants]

    def _growth(self, intent: Intent) -> Amounts:
        before = self._bill.total()
        self._enter(intent, 1)
        after = self._bill.total()
        self._enter(intent, -1)
        return beyond(after, before)

    def _enter(self, intent: Intent, sign: int) -> None:
        copy, state = intent.copy, self._state
        # A copy that is being replaced is not on the bill, and must not grow for free.
        if copy.has_run and copy.name not in self._running and not (copy.marked and intent.release):
            return
        shares = shares_after(copy, intent.release, state) if intent.release else intent.shares or copy.shares
        pods = self._charges.pods
        self._bill.add(pods(state.key, copy.cluster, intent.release or copy.release), shares, copy.requests, sign)
        if before := copy if copy.has_run else self._replaceable.get(copy.annotations.get(REPLACES, "")):
            self._bill.add(pods(state.key, before.cluster, before.release), before.shares, before.requests, -sign)
