"""Defaults and checks a value against the schema of a CRD, as the API server does."""

import base64
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from fleet.api.meta import Json
from fleet.api.models.base import VALIDATIONS
from fleet.manifests.documents import FieldPath, did_you_mean, dotted
from fleet.manifests.parsing import UNRENDERED
from fleet.manifests.reader import PLACEHOLDER
from fleet.validation.expressions import CannotEvaluate, evaluate, matches

Problem = tuple[FieldPath, str]

_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "object": ((dict,), "a map"),
    "array": ((list,), "a list"),
    "string": ((str,), "text"),
    "integer": ((int,), "a whole number"),
    "number": ((int, float), "a number"),
    "boolean": ((bool,), "true or false"),
}
_INT_OR_STRING = ((int, str), "a whole number or text")
_SIZES = {"Length": "characters", "Items": "items", "Properties": "entries"}
_DEEPEST_HINT = 4


def defaulted(value: Any, schema: Json) -> Any:
    """A copy without null fields and with the schema's defaults."""
    if isinstance(value, list) and "items" in schema:
        return [defaulted(item, schema["items"]) for item in value]
    if not isinstance(value, dict) or not ("properties" in schema or "additionalProperties" in schema):
        return value
    defaults = {name: each["default"] for name, each in schema.get("properties", {}).items() if "default" in each}
    given = {name: inner for name, inner in value.items() if inner is not None or _child(schema, name) is None}
    return {name: defaulted(inner, _child(schema, name) or {}) for name, inner in (defaults | given).items()}


def check(value: Any, schema: Json, old: Any = None) -> list[Problem]:
    """`value` has its defaults. With `old` it is an update, in which what stays as it was is not checked again."""
    checker = _Checker()
    checker.visit(value, schema, old, ())
    return checker.problems


def _child(schema: Json, name: str) -> Json | None:
    child: Json | None = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
    return child


class _Checker:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self._ancestors: list[tuple[FieldPath, Json]] = []

    def visit(self, value: Any, schema: Json, old: Any, path: FieldPath) -> bool:
        """Whether the value has the shape that the rules on its parents take for granted."""
        if old is not None and value == old:
            return True
        if fault := _type_fault(value, schema) or next(_value_faults(value, schema), None):
            self.problems.append((path, fault))
            return False
        sound = True
        if isinstance(value, dict) and ("properties" in schema or "additionalProperties" in schema):
            self._ancestors.append((path, schema))
            sound = self._visit_map(value, schema, old if isinstance(old, dict) else {}, path)
            self._ancestors.pop()
        elif isinstance(value, list) and "items" in schema:
            results = [self.visit(item, schema["items"], None, (*path, index)) for index, item in enumerate(value)]
            sound = all(results)
        for rule in schema.get(VALIDATIONS, ()) if sound else ():
            if message := _breach(rule, value, old):
                self.problems.append((path, message))
        return sound

    def _visit_map(self, value: Json, schema: Json, old: Json, path: FieldPath) -> bool:
        sound, hints = True, ""
        for name, inner in value.items():
            if (child := _child(schema, name)) is None:
                hints += (hint := self._hint(name, schema, path))
                self.problems.append(((*path, name), f"unknown field{hint}"))
                sound = False
            else:
                sound &= self.visit(inner, child, old.get(name), (*path, name))
        for name in schema.get("required", ()):
            if name not in value and f"did you mean {name}?" not in hints:
                empty = '; it is "" for core kinds such as Namespace' if name == "group" else ""
                self.problems.append(((*path, name), f"this field is required{empty}"))
                sound = False
        return sound

    def _hint(self, name: str, schema: Json, path: FieldPath) -> str:
        """A field that exists a little higher or lower is wrongly indented, not misspelt."""
        elsewhere = [(*at, name) for at, each in reversed(self._ancestors) if name in each.get("properties", ())]
        elsewhere += sorted(_paths_to(name, schema, path, _DEEPEST_HINT), key=len)
        if elsewhere:
            return f"; did you mean {dotted(elsewhere[0])}? Check the indentation"
        known = list(schema["properties"])
        return did_you_mean(name, known, f"the fields here are {', '.join(known)}")


def _paths_to(name: str, schema: Json, path: FieldPath, depth: int) -> Iterator[FieldPath]:
    for field, child in schema.get("properties", {}).items() if depth else ():
        if field == name:
            yield (*path, name)
        elif field != "status":
            yield from _paths_to(name, child, (*path, field), depth - 1)


def _type_fault(value: Any, schema: Json) -> str | None:
    expected = _INT_OR_STRING if schema.get("x-kubernetes-int-or-string") else _TYPES.get(schema.get("type", ""))
    if expected is None:
        return None
    if isinstance(value, str) and PLACEHOLDER.search(value[:1000]):
        return UNRENDERED
    types, wanted = expected
    if type(value) in types:
        return None
    found = next((words for each, words in _TYPES.values() if type(value) in each), "empty")
    fix = ""
    if types == (str,) and isinstance(value, int | float):
        fix = "; put it in quotes"
    elif types == (list,) and value is not None:
        fix = "; start each item with a dash"
    elif isinstance(value, str) and (value.isdigit() or value in ("true", "false")):
        fix = "; remove the quotes"
    return f"must be {wanted}, but is {found}{fix}"


def _value_faults(value: Any, schema: Json) -> Iterator[str]:
    if "enum" in schema and value not in schema["enum"]:
        choices = list(map(str, schema["enum"]))
        yield f"must be one of {', '.join(choices)}{did_you_mean(str(value), choices)}"
    if isinstance(value, int | float):
        if value < schema.get("minimum", value):
            yield f"must be at least {schema['minimum']}"
        if value > schema.get("maximum", value):
            yield f"must be at most {schema['maximum']}"
    elif value is not None:
        for suffix, unit in _SIZES.items():
            if len(value) < schema.get(f"min{suffix}", 0):
                yield f"has {len(value)} {unit}, and needs at least {schema[f'min{suffix}']}"
            if len(value) > schema.get(f"max{suffix}", len(value)):
                yield f"has {len(value)} {unit}, and may have at most {schema[f'max{suffix}']}"
    if isinstance(value, str):
        if "pattern" in schema and not matches(value, schema["pattern"]):
            yield f"must match {schema['pattern']}"
        yield from _format_faults(value, schema.get("format"))


def _format_faults(value: str, format_: str | None) -> Iterator[str]:
    try:
        if format_ == "byte":
            base64.b64decode(value, validate=True)
        elif format_ == "date-time" and datetime.fromisoformat(value).tzinfo is None:
            raise ValueError
    except ValueError:
        yield "must be base64" if format_ == "byte" else "must be a time such as 2026-01-02T03:04:05Z"


def _breach(rule: Json, value: Any, old: Any) -> str | None:
    expression: str = rule["rule"]
    if rule.get("optionalOldSelf"):
        expression = f"[{'optional.none()' if old is None else 'optional.of(oldSelf)'}].all(oldSelf, {expression})"
    elif old is None and "oldSelf" in expression:
        return None
    try:
        if evaluate(expression, self=value, oldSelf=old):
            return None
        if "messageExpression" in rule:
            return str(evaluate(rule["messageExpression"], self=value, oldSelf=old))
    except CannotEvaluate as error:
        return f"cannot check that {rule['message']} ({error})"
    return str(rule["message"])
