"""Judges an object by a HealthRule's CEL expressions. Pure."""

from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from typing import Any, NamedTuple, Self

from fleet.api.meta import Json

NOT_OBSERVED = "The object's controller has yet to observe its current generation."
_VARIABLES = ("metadata", "spec", "status")
_LONGEST_MESSAGE = 500


class State(StrEnum):
    """In the order in which their expressions are tried."""

    IN_PROGRESS = "inProgress"
    FAILED = "failed"
    CURRENT = "current"


class Verdict(NamedTuple):
    state: State
    message: str = ""


class _Unusable(Exception):
    pass


class HealthRule(NamedTuple):
    name: str
    group: str
    kind: str
    expressions: tuple[tuple[str, str], ...]
    """Pairs of a field and its text."""

    @classmethod
    def of(cls, obj: Json) -> Self:
        return cls.from_wire(obj["spec"] | {"name": obj["metadata"]["name"]})

    @classmethod
    def from_wire(cls, wire: Json) -> Self:
        """As an InternalMemberCluster lists it: the spec, with the name."""
        expressions = tuple((str(field), wire[field]) for field in (*State, "message") if wire.get(field))
        return cls(wire["name"], wire["group"], wire["kind"], expressions)

    def to_wire(self) -> Json:
        return {"name": self.name, "group": self.group, "kind": self.kind, **dict(self.expressions)}

    def faults(self) -> dict[str, str]:
        """By field."""
        faults = {"group": "must have no version"} if "/" in self.group else {}
        for field, text in self.expressions:
            try:
                _compiled(text)
            except _Unusable as error:
                faults[field] = f"does not compile: {error}"
        return faults

    def judge(self, obj: Json) -> Verdict:
        if is_behind(obj, obj.get("status")):
            return Verdict(State.IN_PROGRESS, NOT_OBSERVED)
        expressions, by = dict(self.expressions), f"the HealthRule {self.name}"
        variables = {name: obj.get(name) or {} for name in _VARIABLES}
        found = State.IN_PROGRESS
        for state in (each for each in State if each in expressions):
            try:
                if _evaluate(expressions[state], variables, bool):
                    found = state
                    break
            except _Unusable as error:
                return Verdict(State.IN_PROGRESS, f"Cannot evaluate {state} of {by}: {error}")
        if found is State.CURRENT:
            return Verdict(found)
        try:
            detail = f": {_evaluate(expressions['message'], variables, str)}" if "message" in expressions else "."
        except _Unusable as error:
            detail = f", whose message cannot be evaluated: {error}"
        words = "has failed" if found is State.FAILED else "is in progress"
        return Verdict(found, f"The object {words}, by {by}{detail[:_LONGEST_MESSAGE]}")


def by_kind(rules: Iterable[HealthRule]) -> dict[tuple[str, str], HealthRule]:
    """Of several for one kind, the first by name counts."""
    return {(each.group, each.kind): each for each in sorted(rules, reverse=True)}


def is_behind(obj: Json, report: Any) -> bool:
    """Whether a status or a condition is about an earlier generation."""
    observed = report.get("observedGeneration") if isinstance(report, dict) else None
    return isinstance(observed, int) and observed != 0 and observed < obj["metadata"].get("generation", 0)


def _evaluate(text: str, variables: Json, wanted: type) -> Any:
    from cel_expr_python import cel

    try:
        result = _compiled(text).eval(data=variables)
    except (RuntimeError, TypeError, ValueError, OverflowError) as error:
        raise _Unusable(_brief(error)) from None
    if result.type() == cel.Type.ERROR:
        raise _Unusable(_brief(result.value()))
    if not isinstance(value := result.plain_value(), wanted):
        raise _Unusable(f"the result is not {'true or false' if wanted is bool else 'text'}")
    return value


@lru_cache(maxsize=512)
def _compiled(text: str) -> Any:
    try:
        return _environment().compile(text)
    except RuntimeError as error:
        raise _Unusable(_brief(error)) from None


@cache
def _environment() -> Any:
    # Imported only here, since it is large and most fleets have no rule.
    from cel_expr_python import cel
    from cel_expr_python.ext import ext_optional, ext_strings

    extensions = [ext_strings.ExtStrings(), ext_optional.ExtOptional()]
    return cel.NewEnv(variables=dict.fromkeys(_VARIABLES, cel.Type.DYN), extensions=extensions)


def _brief(error: object) -> str:
    first_line = str(error).partition("\n")[0].removeprefix("INVALID_ARGUMENT: ").removeprefix("ERROR: <input>:")
    return first_line[:_LONGEST_MESSAGE]
