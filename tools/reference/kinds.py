"""The page of kinds. The facts are the CRDs' schemas; the models only lend their names to the nested types."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from fleet.api.meta import Json
from fleet.api.models import KINDS
from fleet.api.models.base import VALIDATIONS, Kind, Model, Object
from fleet.api.openapi import structural_schema
from tools.reference.markdown import link, prose, table

_INTRODUCTION = """\
Every field of every kind, as the CRDs define it. `kubectl explain crp.spec.policy` gives the same text from a hub.
[How Fleet works](../concepts.md) says how the kinds fit together. The first version of a kind is the stored one, and
the others have the same schema.

The API server fills in a default only where its parent is present, and the controllers assume the same defaults
elsewhere. Under a table are the further rules that the API server checks, in the words of its refusals."""
_INT32 = (-(2**31), 2**31 - 1)
_SIZES = {"Length": "characters", "Items": "items", "Properties": "entries"}


def page() -> Iterator[str]:
    # A cluster-scoped kind and its namespaced twin often share a model.
    by_model: dict[type[Object], list[Kind]] = {}
    for kind in sorted(KINDS, key=is_written_by_fleet):
        by_model.setdefault(kind.model, []).append(kind)

    yield from ("# Kinds", _INTRODUCTION)
    for title, by_fleet in (("You write these:", False), ("Fleet writes these:", True)):
        rows = [
            _index_row(kind, _title(twins))
            for twins in by_model.values()
            for kind in twins
            if is_written_by_fleet(kind) == by_fleet
        ]
        yield from (title, table(("Kind", "Short name", "Scope", "Group", "Versions"), rows))

    shown: set[type[Model]] = set()
    for model, twins in by_model.items():
        schema = structural_schema(model)
        yield from (f"## {_title(twins)}", prose(schema["description"]))
        yield from _fields(model, schema, shown)


def is_written_by_fleet(kind: Kind) -> bool:
    return "Written by Fleet." in (kind.model.__doc__ or "")


def _title(twins: list[Kind]) -> str:
    return " and ".join(kind.resource.kind for kind in twins)


def _index_row(kind: Kind, heading: str) -> tuple[str, ...]:
    resource = kind.resource
    return (
        link(resource.kind, heading),
        kind.short_name and f"`{kind.short_name}`",
        "Namespace" if resource.namespaced else "Cluster",
        f"`{resource.group}`",
        ", ".join(kind.versions),
    )


def _fields(model: type[Model], schema: Json, shown: set[type[Model]]) -> Iterator[str]:
    """The table of `model`, and then a section for each type in it that has none yet."""
    rows, nested = [], []
    for (attribute, declared), (name, field) in zip(
        model.model_fields.items(), schema["properties"].items(), strict=True
    ):
        if issubclass(model, Object) and attribute in Object.model_fields:
            continue
        if inner := _model_in(declared.annotation):
            nested.append((inner, _innermost(field)))
        default = "required" if name in schema.get("required", ()) else _default(field)
        limits = "; ".join(_limits(field))
        rows.append((f"`{name}`", _type(field, inner), default, limits, prose(field.get("description", ""))))
    yield table(("Field", "Type", "Default", "Limits", "Description"), rows)
    yield "\n".join(_rules(model, schema))
    for inner, inner_schema in nested:
        if inner not in shown:
            shown.add(inner)
            yield f"### {inner.__name__}"
            yield from _fields(inner, inner_schema, shown)


def _rules(model: type[Model], schema: Json) -> Iterator[str]:
    """Those on a nested type's fields are shown with that type."""
    yield from (f"- {prose(rule.message)}" for rule in model.rules)
    for declared, (name, field) in zip(model.model_fields.values(), schema["properties"].items(), strict=True):
        inner = _model_in(declared.annotation)
        shown_there = {rule.message for rule in inner.rules} if inner else set()
        messages = (rule["message"] for part in (field, _element(field) or {}) for rule in part.get(VALIDATIONS, ()))
        yield from (f"- `{name}`: {prose(each)}" for each in messages if each not in shown_there)


def _model_in(annotation: Any) -> type[Model] | None:
    if arguments := get_args(annotation):
        return next(filter(None, map(_model_in, arguments)), None)
    return annotation if isinstance(annotation, type) and issubclass(annotation, Model) else None


def _element(field: Json) -> Json | None:
    """What a list or a map holds."""
    element: Json | None = field.get("items") or field.get("additionalProperties")
    return element


def _innermost(field: Json) -> Json:
    return _innermost(element) if (element := _element(field)) else field


def _type(field: Json, model: type[Model] | None) -> str:
    if element := _element(field):
        return f"{'list' if 'items' in field else 'map'} of {_type(element, model)}"
    if model:
        return link(model.__name__, model.__name__)
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if field.get("x-kubernetes-int-or-string"):
        return "integer or string"
    return "time" if field.get("format") == "date-time" else str(field.get("type", "any"))


def _default(field: Json) -> str:
    if (default := field.get("default")) is None:
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default)}`"


def _limits(field: Json) -> Iterator[str]:
    low, high = (None if (bound := field.get(key)) in _INT32 else bound for key in ("minimum", "maximum"))
    if span := _span(low, high):
        yield span
    for keyword, unit in _SIZES.items():
        if span := _span(field.get(f"min{keyword}"), field.get(f"max{keyword}")):
            yield f"{unit}: {span}"
    if "pattern" in field:
        yield f"`{field['pattern']}`"
    if (element := _element(field)) and (each := ", ".join(_limits(element))):
        yield f"for each, {each}"


def _span(low: int | None, high: int | None) -> str:
    if low is None:
        return "" if high is None else f"at most {high}"
    return f"at least {low}" if high is None else f"{low} to {high}"
