"""What models are built from. Class and attribute docstrings become the text of `kubectl explain`."""

from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field, GetJsonSchemaHandler
from pydantic.alias_generators import to_camel

from fleet.api.meta import Json, Resource

VALIDATIONS = "x-kubernetes-validations"


class Keywords:
    """An annotation that adds OpenAPI keywords to a field."""

    def __init__(self, keywords: Json) -> None:
        self._keywords = keywords

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: GetJsonSchemaHandler) -> Json:
        return handler(core_schema) | self._keywords


@dataclass(frozen=True)
class Rule:
    """A CEL rule that the API server enforces. Annotate a field with it, or list it in a model's `rules`.

    The server overlooks a broken rule while the value that it is attached to stays unchanged. So attach a rule to the
    smallest value that it reads, and never to a whole object, which changes with every status or finalizer write.
    """

    expression: str
    message: str
    message_expression: str = ""
    """Replaces `message` where the text should name the offending value."""
    optional_old_self: bool = False

    def to_wire(self) -> Json:
        wire: Json = {"rule": " ".join(self.expression.split()), "message": self.message}
        if self.message_expression:
            wire["messageExpression"] = " ".join(self.message_expression.split())
        if self.optional_old_self:
            wire["optionalOldSelf"] = True
        return wire

    def __get_pydantic_json_schema__(self, core_schema: Any, handler: GetJsonSchemaHandler) -> Json:
        schema = handler(core_schema)
        return schema | {VALIDATIONS: [*schema.get(VALIDATIONS, ()), self.to_wire()]}


@dataclass(frozen=True)
class Column:
    """A column of `kubectl get`."""

    name: str
    path: str
    type: str = "string"
    wide: bool = False

    @staticmethod
    def condition(type_: str, field: str = "status", *, name: str = "", wide: bool = False) -> "Column":
        return Column(name or type_, f'.status.conditions[?(@.type=="{type_}")].{field}', wide=wide)

    @staticmethod
    def label(name: str, key: str) -> "Column":
        return Column(name, ".metadata.labels." + key.replace(".", r"\."))


def _add_rules(schema: Json, model: type[Any]) -> None:
    if model.rules:
        schema[VALIDATIONS] = [rule.to_wire() for rule in model.rules]


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        use_attribute_docstrings=True,
        json_schema_extra=_add_rules,
        defer_build=True,
    )

    rules: ClassVar[tuple[Rule, ...]] = ()


class Object(Model):
    columns: ClassVar[tuple[Column, ...]] = ()

    api_version: str | None = None
    kind: str | None = None
    metadata: Json | None = None


@dataclass(frozen=True)
class Kind:
    """A kind that Fleet serves. `resource` names the stored version; all versions have the same schema."""

    resource: Resource
    model: type[Object]
    short_name: str = ""
    other_versions: tuple[str, ...] = ()
    empty_status: bool = False
    """Serve the status subresource although the model has no status."""
    inline_status: bool = False
    """Serve none although it has, so that an object is never seen without its status."""

    @property
    def versions(self) -> tuple[str, ...]:
        return (self.resource.version, *self.other_versions)

    @property
    def has_status(self) -> bool:
        return self.empty_status or ("status" in self.model.model_fields and not self.inline_status)


FREE_FORM = Keywords({"x-kubernetes-preserve-unknown-fields": True})
KEYED_BY_TYPE = Keywords({"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"]})

Int32 = Annotated[int, Field(ge=-(2**31), le=2**31 - 1)]
Count = Annotated[int, Field(ge=0, le=2**31 - 1)]
Manifest = Annotated[Json, FREE_FORM]
