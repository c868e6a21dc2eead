"""Evaluates CEL, with those of Kubernetes' extensions that Fleet's rules use."""

from functools import cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_optional, ext_strings

from fleet.api.quantity import parse_quantity

_VARIABLES = ("self", "oldSelf", "object", "oldObject", "request", "variables", "pattern")


class CannotEvaluate(Exception):
    pass


def evaluate(expression: str, **variables: Any) -> Any:
    result = _compiled(expression).eval(data=variables)
    if result.type() == cel.Type.ERROR:
        raise CannotEvaluate(str(result.value()))
    return result.plain_value()


def matches(text: str, pattern: str) -> bool:
    """As the API server matches: in linear time, and `$` does not overlook a final line break."""
    return bool(evaluate("self.matches(pattern)", self=text, pattern=pattern))


@cache
def _compiled(expression: str) -> Any:
    return _environment().compile(expression, disable_check=True)


@cache
def _environment() -> Any:
    text, number = cel.Type.STRING, cel.Type.INT
    # A quantity stays text until it is compared.
    quantity = cel.Overload("quantity", return_type=text, parameters=[text], impl=str)
    compare = cel.Overload("compareTo", return_type=number, parameters=[text, text], is_member=True, impl=_compare)
    return cel.NewEnv(
        variables=dict.fromkeys(_VARIABLES, cel.Type.DYN),
        extensions=[ext_strings.ExtStrings(), ext_optional.ExtOptional()],
        functions=[cel.FunctionDecl("quantity", [quantity]), cel.FunctionDecl("compareTo", [compare])],
    )


def _compare(left: str, right: str) -> int:
    difference = parse_quantity(left) - parse_quantity(right)
    return (difference > 0) - (difference < 0)
