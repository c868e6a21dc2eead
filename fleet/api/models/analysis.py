"""Checks of a release against metrics."""

from datetime import datetime
from typing import Annotated

from pydantic import Field

from fleet.api.models.base import Column, Count, Model, Object, Rule
from fleet.api.models.rules import Duration

Threshold = Annotated[
    str,
    Field(max_length=32),
    Rule(
        "self.matches('^[-+]?([0-9]+([.][0-9]+)?|[.][0-9]+)([eE][-+]?[0-9]{1,2})?$')",
        'must be a number in quotes, such as "0.01"',
    ),
]


class Analysis(Model):
    provider: Annotated[str, Field(min_length=1, max_length=253)]
    """The name of an AnalysisProvider."""
    query: Annotated[str, Field(min_length=1, max_length=4096)]
    """PromQL with one value as its result. With a cluster variable in quotes, it is asked for each cluster."""
    min: Threshold | None = None
    """A lower value is bad."""
    max: Threshold | None = None
    """A higher value is bad."""
    interval: Duration = "1m"
    """The time before each measurement."""
    count: Annotated[int, Field(ge=1, le=10_000)] = 5
    """How many good measurements pass the stage."""
    failure_limit: Count = 0
    """How many bad measurements are allowed."""

    rules = (
        Rule("has(self.min) || has(self.max)", "give min, max or both"),
        Rule("!has(self.min) || !has(self.max) || double(self.min) <= double(self.max)", "min must not be above max"),
    )


class Measurement(Model):
    time: datetime
    result: str
    """Good, Bad or NoData."""
    message: str | None = None
    """The value, or why there is none."""


class AnalysisStatus(Model):
    good: int | None = None
    bad: int | None = None
    taken: int | None = None
    """All measurements, with those that had no data."""
    no_data_since: datetime | None = None
    measurements: list[Measurement] | None = None
    """The latest ten."""


class SecretReference(Model):
    name: Annotated[str, Field(min_length=1, max_length=253)]
    """A Secret in fleet-system with the keys token, or username and password, and if needed ca.crt."""


class Prometheus(Model):
    url: Annotated[
        str,
        Field(max_length=2048),
        Rule(
            "self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$')",
            "must be an address such as https://prometheus.example.com, with credentials in secretRef",
        ),
    ]
    """Without /api/v1/query."""
    secret_ref: SecretReference | None = None
    """Its credentials."""
    timeout: Duration = "10s"
    """For one query."""


class AnalysisProviderSpec(Model):
    prometheus: Prometheus
    """Or any server with its query API."""


class AnalysisProvider(Object):
    """Where the hub asks for the metrics that a stage's analysis judges."""

    spec: AnalysisProviderSpec

    columns = (Column("URL", ".spec.prometheus.url"),)
