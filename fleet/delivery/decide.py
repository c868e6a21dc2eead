"""The one decision that every disruption goes through."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from fleet.delivery.intents import Action, Cause, Granted, Hold, Intent
from fleet.delivery.state import PlacementState
from fleet.model.views.holds import HeldChange

Rule = Callable[[Intent, PlacementState, Granted], Hold | None]
"""Says why an intent must wait, given those granted before it. The time is `state.now`."""
Rules = Mapping[Cause, Sequence[Rule]]


@dataclass(slots=True)
class Plan:
    granted: list[Intent] = field(default_factory=list)
    """At most one for each binding. They can be carried out in any order, and any of them may be left undone."""
    held: list[tuple[Intent, Hold]] = field(default_factory=list)

    @property
    def look_again_at(self) -> float | None:
        return min((hold.look_again_at for _, hold in self.held if hold.look_again_at is not None), default=None)


class Decision:
    """Earlier intents get the budgets first, and of an intent's rules the first that objects gives the reason."""

    def __init__(self, state: PlacementState, rules: Rules) -> None:
        self._state, self._rules = state, rules
        self._granted, self._changed = Granted(), set[str]()
        self._held: dict[tuple[str, Action], tuple[Intent, Hold]] = {}

    def ask(self, intent: Intent) -> Hold | None:
        """An intent for a copy that has been granted another is passed over."""
        name = intent.copy.name
        if name in self._changed:
            return None
        for rule in self._rules[intent.cause]:
            if hold := rule(intent, self._state, self._granted):
                self._held.setdefault((name, intent.action), (intent, hold))
                return hold
        self._granted.add(intent)
        self._changed.add(name)
        self._held.pop((name, intent.action), None)
        return None

    @property
    def plan(self) -> Plan:
        return Plan(list(self._granted), list(self._held.values()))


def decide(state: PlacementState, intents: Iterable[Intent], rules: Rules) -> Plan:
    decision = Decision(state, rules)
    for intent in intents:
        decision.ask(intent)
    return decision.plan


def summarize(held: Iterable[tuple[Intent, Hold]]) -> tuple[HeldChange, ...]:
    """For the placement's status."""
    clusters: dict[tuple[Action, Cause, Hold], set[str]] = defaultdict(set)
    for intent, hold in held:
        clusters[intent.action, intent.cause, hold._replace(look_again_at=None)].add(intent.copy.cluster)
    changes = (
        HeldChange(action.value, cause.value, hold.reason, hold.message, tuple(sorted(names)), hold.token, hold.objects)
        for (action, cause, hold), names in clusters.items()
    )
    return tuple(sorted(changes))
