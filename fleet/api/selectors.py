"""Label selectors, and the syntax of labels and names."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from fleet.api.meta import Json

_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")


class InvalidSelector(ValueError):
    pass


def is_dns_label(name: str) -> bool:
    return len(name) <= 63 and bool(_DNS_LABEL.fullmatch(name))


def is_dns_subdomain(name: str) -> bool:
    """Kubernetes limits the whole, and not each part."""
    return len(name) <= 253 and all(map(_DNS_LABEL.fullmatch, name.split(".")))


def is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    return bool(_NAME.fullmatch(name)) and (not slash or is_dns_subdomain(prefix))


def is_label_value(value: str) -> bool:
    return not value or bool(_NAME.fullmatch(value))


class Requirement(NamedTuple):
    key: str
    operator: str
    values: frozenset[str]

    def matches(self, labels: Mapping[str, str]) -> bool:
        if self.operator == "In":
            return labels.get(self.key) in self.values
        if self.operator == "NotIn":
            return labels.get(self.key) not in self.values
        return (self.key in labels) == (self.operator == "Exists")

    def __str__(self) -> str:
        if not self.values:
            return self.key if self.operator == "Exists" else f"!{self.key}"
        if len(self.values) == 1:
            return f"{self.key}{'=' if self.operator == 'In' else '!='}{next(iter(self.values))}"
        return f"{self.key} {self.operator.lower()} ({','.join(sorted(self.values))})"


@dataclass(frozen=True, slots=True)
class LabelSelector:
    """All requirements must hold, so an empty selector matches everything."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def from_wire(cls, raw: Json) -> Self:
        """Raises InvalidSelector, because objects can bypass admission."""
        equal = [_requirement(key, "In", [value]) for key, value in (raw.get("matchLabels") or {}).items()]
        expressions = [
            _requirement(each["key"], each["operator"], each.get("values") or [])
            for each in raw.get("matchExpressions") or ()
        ]
        return cls((*equal, *expressions))

    @classmethod
    def readable_part(cls, raw: Json) -> Self:
        """Without its invalid requirements. So it matches at least what its author meant."""
        alone: list[Json] = [{"matchLabels": dict([each])} for each in (raw.get("matchLabels") or {}).items()]
        alone += [{"matchExpressions": [each]} for each in raw.get("matchExpressions") or ()]
        requirements: list[Requirement] = []
        for each in alone:
            with suppress(InvalidSelector):
                requirements += cls.from_wire(each).requirements
        return cls(tuple(requirements))

    def matches(self, labels: Mapping[str, str]) -> bool:
        return self.first_unmet(labels) is None

    def first_unmet(self, labels: Mapping[str, str]) -> Requirement | None:
        for requirement in self.requirements:
            if not requirement.matches(labels):
                return requirement
        return None

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


def _requirement(key: str, operator: str, values: list[str]) -> Requirement:
    if not is_label_key(key):
        raise InvalidSelector(f"{key!r} is not a legal label key")
    if operator not in ("In", "NotIn", "Exists", "DoesNotExist"):
        raise InvalidSelector(f"{operator!r} is not an operator; use In, NotIn, Exists or DoesNotExist")
    if bool(values) != (operator in ("In", "NotIn")):
        raise InvalidSelector(f"operator {operator} on {key!r} {'takes no' if values else 'needs'} values")
    for value in values:
        if not is_label_value(value):
            raise InvalidSelector(f"{value!r} is not a legal label value")
    return Requirement(key, operator, frozenset(values))
