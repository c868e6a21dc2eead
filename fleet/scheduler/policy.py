"""A scheduling policy, compiled once for many cycles, and the placement that carries it."""

import operator
from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.meta import Json, Key
from fleet.api.selectors import LabelSelector
from fleet.scheduler.amounts import NOTHING, Amounts, read_requests, show, to_amount
from fleet.scheduler.cluster import Cluster, Taint
from fleet.scheduler.expressions import Expression

PICK_ALL, PICK_N, PICK_FIXED = "PickAll", "PickN", "PickFixed"
_OPERATORS = {name: getattr(operator, name.lower()) for name in ("Gt", "Ge", "Lt", "Le", "Eq", "Ne")}


@dataclass(frozen=True, slots=True)
class PropertyExpression:
    name: str
    operator: str
    amount: int
    text: str

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        name, values = raw["name"], raw.get("values") or []
        if raw["operator"] not in _OPERATORS:
            raise ValueError(f"{raw['operator']!r} on {name} is not an operator; use {', '.join(_OPERATORS)}")
        if len(values) != 1:
            raise ValueError(f"the expression on {name} needs exactly one value")
        return cls(name, raw["operator"], to_amount(values[0]), values[0])

    def matches(self, cluster: Cluster) -> bool:
        value = cluster.value(self.name)
        return value is not None and _OPERATORS[self.operator](value, self.amount)

    def why_unmet(self, cluster: Cluster) -> str:
        if (value := cluster.value(self.name)) is not None:
            found = f"it is {show(self.name.rpartition('-')[2], value)}"
        else:
            found = "it is not a quantity" if self.name in cluster.properties else "it is not reported"
        return f"needs property {self.name} {self.operator} {self.text}, but {found}"


class Term(NamedTuple):
    labels: LabelSelector
    properties: tuple[PropertyExpression, ...]
    expressions: tuple[Expression, ...] = ()

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        expressions = (raw.get("propertySelector") or {}).get("matchExpressions") or ()
        labels = LabelSelector.from_wire(raw.get("labelSelector") or {})
        return cls(labels, tuple(map(PropertyExpression.from_wire, expressions)), _expressions_in(raw))

    @property
    def reads_properties(self) -> bool:
        return bool(self.properties) or any(each.reads_properties for each in self.expressions)

    def is_in_doubt(self, cluster: Cluster) -> bool:
        """Whether it would match, but for an expression that fails there."""
        if not self.expressions or not self._replace(expressions=()).matches(cluster):
            return False
        return all(each.answer(cluster) is not False for each in self.expressions)

    def matches(self, cluster: Cluster) -> bool:
        if self.labels.first_unmet(cluster.labels) is not None:
            return False
        if self.properties and not all(each.matches(cluster) for each in self.properties):
            return False
        return not self.expressions or all(each.answer(cluster) is True for each in self.expressions)

    def why_unmet(self, cluster: Cluster) -> str:
        if unmet := self.labels.first_unmet(cluster.labels):
            return f"needs label {unmet}"
        if lacking := next((each for each in self.properties if not each.matches(cluster)), None):
            return lacking.why_unmet(cluster)
        text, answer = next((x.text, answer) for x in self.expressions if (answer := x.answer(cluster)) is not True)
        return f"needs `{text}`" + (f", which fails: {answer}" if answer else "")


def _expressions_in(term: Json) -> tuple[Expression, ...]:
    return tuple(map(Expression.compile, (term.get("celSelector") or {}).get("expressions") or ()))


class Preference(NamedTuple):
    weight: int
    labels: LabelSelector
    sort_by: str
    descending: bool
    expressions: tuple[Expression, ...] = ()

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        term = raw.get("preference") or {}
        sorter, labels = term.get("propertySorter") or {}, LabelSelector.from_wire(term.get("labelSelector") or {})
        descending = sorter.get("sortOrder") != "Ascending"
        return cls(raw.get("weight", 0), labels, sorter.get("name", ""), descending, _expressions_in(term))

    def matches(self, cluster: Cluster) -> bool:
        if self.labels.first_unmet(cluster.labels) is not None:
            return False
        return not self.expressions or all(each.answer(cluster) is True for each in self.expressions)


class Spread(NamedTuple):
    key: str
    max_skew: int
    hard: bool

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        return cls(raw["topologyKey"], raw.get("maxSkew") or 1, raw.get("whenUnsatisfiable") != "ScheduleAnyway")


class Toleration(NamedTuple):
    key: str
    exists: bool
    value: str
    effect: str

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        return cls(raw.get("key", ""), raw.get("operator") == "Exists", raw.get("value", ""), raw.get("effect", ""))

    def covers(self, taint: Taint) -> bool:
        if self.effect not in ("", taint.effect):
            return False
        return self.key in ("", taint.key) if self.exists else (self.key, self.value) == (taint.key, taint.value)


class Claim(NamedTuple):
    """`policy.reservation`."""

    key: str
    retain: bool
    ttl: int | None

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        return cls(raw.get("key", ""), bool(raw.get("retain")), raw.get("ttlSeconds"))


@dataclass(frozen=True, slots=True, kw_only=True)
class Policy:
    type: str = PICK_ALL
    cluster_names: tuple[str, ...] = ()
    required: tuple[Term, ...] = ()
    preferred: tuple[Preference, ...] = ()
    spread: tuple[Spread, ...] = ()
    tolerations: tuple[Toleration, ...] = ()
    profile: str = "default"
    priority: int = 0
    requests: Amounts
    claim: Claim | None = None
    gang: str = ""
    groups: tuple[str, ...] = ()
    preempts: bool = False
    error: str = ""
    """Why the policy cannot be used. Objects can bypass admission, and one bad policy must stop only itself."""

    @classmethod
    def from_wire(cls, raw: Json | None) -> Self:
        raw = raw or {}
        type_ = raw.get("placementType") or PICK_ALL
        affinity = (raw.get("affinity") or {}).get("clusterAffinity") or {}
        required = affinity.get("requiredDuringSchedulingIgnoredDuringExecution") or {}
        preferred = affinity.get("preferredDuringSchedulingIgnoredDuringExecution") or ()
        try:
            return cls(
                type=type_,
                cluster_names=tuple(dict.fromkeys(raw.get("clusterNames") or ())),
                required=tuple(map(Term.from_wire, required.get("clusterSelectorTerms") or ())),
                preferred=tuple(map(Preference.from_wire, preferred)),
                spread=tuple(map(Spread.from_wire, raw.get("topologySpreadConstraints") or ())),
                tolerations=tuple(map(Toleration.from_wire, raw.get("tolerations") or ())),
                profile=raw.get("profile") or "default",
                priority=raw.get("priority") or 0,
                requests=read_requests(raw.get("requests")),
                claim=None if raw.get("reservation") is None else Claim.from_wire(raw["reservation"]),
                gang=raw.get("gang", ""),
                groups=tuple(dict.fromkeys(raw.get("groups") or ())),
                preempts=raw.get("preemption") == "LowerPriority",
            )
        except ValueError as error:
            return cls(type=type_, requests=NOTHING, error=str(error))

    @property
    def uses_capacity(self) -> bool:
        return bool(self.requests) or self.claim is not None

    @property
    def extended(self) -> bool:
        """Whether its decisions may differ from KubeFleet's."""
        return self.uses_capacity or self.profile != "default" or bool(self.gang or self.groups)


@dataclass(frozen=True, slots=True)
class Placement:
    """A placement under its latest policy snapshot."""

    key: Key
    uid: str
    created: float
    snapshot: str
    policy: Policy
    count: int = 0
    """N, for PickN."""

    @property
    def reservation_key(self) -> str:
        return (self.policy.claim and self.policy.claim.key) or self.key.name

    @property
    def rank(self) -> tuple[int, float, Key]:
        """The order in which placements are offered room: by priority, then the oldest."""
        return -self.policy.priority, self.created, self.key
