"""What an object's outcome depends on besides the object and its manifest: autoscalers and health rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.meta import Json, Meta
from fleet.api.store import Store, Whole
from fleet.member.objects.manifest import GroupKind, Identity, scaled_by
from fleet.member.works.claims import Claims
from fleet.member.works.views import Work
from fleet.member.works.watches import stub
from fleet.model.health_rules import HealthRule, by_kind


@dataclass(frozen=True, slots=True)
class Autoscaler:
    meta: Meta
    target: Identity | None

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls(stub(obj).meta, scaled_by(obj))


class Influence(NamedTuple):
    autoscaled: bool = False
    health_rule: HealthRule | None = None


NO_INFLUENCE = Influence()


class Influences:
    def __init__(
        self,
        autoscalers: Store[Autoscaler],
        clusters: Store[Whole],
        claims: Claims,
        wake: Callable[[Iterable[Work]], None],
    ) -> None:
        self._claims, self._wake = claims, wake
        self._scaling = autoscalers.index(lambda each: [each.target] if each.target else ())
        self._rules: dict[GroupKind, HealthRule] = {}
        autoscalers.on_change(self._autoscaler_changed)
        clusters.on_change(self._cluster_changed)

    def on(self, identity: Identity) -> Influence:
        """An autoscaler that is yet to be created counts too: it may arrive with a manifest that lacks replicas."""
        autoscaled = identity in self._scaling or identity in self._claims.scaling
        rule = self._rules.get(identity.group_kind)
        return Influence(autoscaled, rule) if autoscaled or rule else NO_INFLUENCE

    def _autoscaler_changed(self, old: Autoscaler | None, new: Autoscaler | None) -> None:
        for target in {old and old.target} ^ {new and new.target}:
            self._wake(self._claims.listing[target] if target else ())

    def _cluster_changed(self, _old: Whole | None, new: Whole | None) -> None:
        if new is not None:
            before, self._rules = self._rules, by_kind(map(HealthRule.from_wire, new.spec.get("healthRules") or ()))
            for kind, _ in before.items() ^ self._rules.items():
                self._wake(self._claims.of_kind[kind])
