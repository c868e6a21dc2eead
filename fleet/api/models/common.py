"""Types that several kinds share."""

from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from fleet.api.models.base import KEYED_BY_TYPE, Model

QUANTITY_PATTERN = r"^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?[0-9]+)?$"
Quantity = int | Annotated[str, Field(pattern=QUANTITY_PATTERN)]


# No descriptions and no patterns: a large status holds hundreds of these, and each is checked on every write.
class Condition(Model):
    type: str
    status: Literal["True", "False", "Unknown"]
    reason: str
    message: str
    last_transition_time: datetime
    observed_generation: int | None = None


Conditions = Annotated[list[Condition], KEYED_BY_TYPE]


class ConditionsStatus(Model):
    conditions: Conditions | None = None


class LabelRequirement(Model):
    key: str
    """The label's key."""
    operator: str
    """In, NotIn, Exists or DoesNotExist."""
    values: list[str] | None = None
    """For In and NotIn."""


class LabelSelector(Model):
    """Matches what meets every requirement. An empty selector matches everything."""

    match_labels: dict[str, str] | None = None
    """Labels that must have these values."""
    match_expressions: list[LabelRequirement] | None = None
    """Requirements that must all hold."""


class NamespacedName(Model):
    name: str
    namespace: str
