"""Checks the HealthRules, and says which of them go to the agents."""

from collections.abc import Callable

from fleet.api import kinds
from fleet.api.conditions import FALSE, TRUE, Condition, read_conditions, stamped, write_conditions
from fleet.api.meta import Json, Key
from fleet.api.store import Whole
from fleet.hub.context import Hub
from fleet.model.health_rules import HealthRule, by_kind
from fleet.runtime import clock
from fleet.runtime.informer import Informer
from fleet.runtime.manager import Manager
from fleet.runtime.queue import WorkQueue


class HealthRules:
    def __init__(self, hub: Hub, manager: Manager, on_change: Callable[[], None]) -> None:
        self._hub, self._on_change = hub, on_change
        self._stored = manager.add_informer(Informer(hub.client, kinds.HEALTH_RULE, Whole.of))
        self._queue = WorkQueue[Key]("health-rule")
        self._rules: dict[str, tuple[HealthRule, dict[str, str]]] = {}
        self._stored.on_change(self._changed)
        manager.add_controller("health-rule", self._queue, self._reconcile, workers=1)

    def in_force(self, sent: list[Json]) -> list[Json]:
        """For an agent that has been `sent` these. After a typo it keeps the rule as it was."""
        earlier = {each["name"]: each for each in sent}
        rules = (
            earlier.get(name) if faults else rule.to_wire() for name, (rule, faults) in sorted(self._rules.items())
        )
        return list(filter(None, rules))

    def _changed(self, old: Whole | None, new: Whole | None) -> None:
        if new is not None:
            self._queue.add(new.meta.key)
            if old is not None and old.spec == new.spec:
                return
            rule = HealthRule.of(new.body)
            self._rules[rule.name] = rule, rule.faults()
        elif old is not None:
            self._rules.pop(old.meta.name, None)
        for name in self._rules:
            self._queue.add(Key("", name))
        self._on_change()

    async def _reconcile(self, key: Key) -> None:
        if (stored := self._stored.get(key)) is None:
            return
        accepted = self._verdict(*self._rules[key.name])
        conditions = stamped([accepted], read_conditions(stored.status), stored.meta.generation, clock.now())
        if (status := {"conditions": write_conditions(conditions)}) != stored.status:
            await self._stored.write_status(stored, status)
            if accepted.is_false:
                self._hub.events.warning(kinds.HEALTH_RULE, stored.meta, accepted.reason, accepted.message)

    def _verdict(self, rule: HealthRule, faults: dict[str, str]) -> Condition:
        if faults:
            causes = "; ".join(f"spec.{field} {fault}" for field, fault in faults.items())
            return Condition("Accepted", FALSE, "InvalidRule", f"{causes}. Agents keep its last good version, if any")
        first = by_kind(each for each, its_faults in self._rules.values() if not its_faults)[rule.group, rule.kind]
        if first != rule:
            return Condition(
                "Accepted", FALSE, "Duplicate", f"{first.name} is for the same kind, and comes first by name"
            )
        return Condition("Accepted", TRUE, "Accepted")
