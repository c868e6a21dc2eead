"""CEL rules that several kinds share."""

from typing import Annotated

from pydantic import Field

from fleet.api.models.base import Rule

LABEL_NAME_PATTERN = "[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
SUBDOMAIN_PATTERN = "[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
_NAME_SYNTAX = "alphanumeric characters, '-', '_' or '.', and must start and end with an alphanumeric character"
_LABEL_KEY = f"self.matches(r'^({SUBDOMAIN_PATTERN}/)?{LABEL_NAME_PATTERN}$') && self.indexOf('/') <= 253"
_BAD_LABEL_KEY = (
    f"must be a label key: after an optional DNS subdomain and '/', the name part must consist of {_NAME_SYNTAX}, "
    "and have at most 63"
)

# The API server refuses a CRD whose rules could cost too much, so each string that a rule scans needs a length limit.
LabelKey = Annotated[str, Field(max_length=317), Rule(_LABEL_KEY, _BAD_LABEL_KEY)]
LabelKeyOrEmpty = Annotated[str, Field(max_length=317), Rule(f"self == '' || {_LABEL_KEY}", _BAD_LABEL_KEY)]
LabelValue = Annotated[
    str,
    Field(max_length=63),
    Rule(f"self.matches(r'^({LABEL_NAME_PATTERN})?$')", f"must be a label value: it must consist of {_NAME_SYNTAX}"),
]

Duration = Annotated[
    str,
    Field(max_length=20),
    Rule("self.matches('^([0-9]{1,4}[hms])+$') && self.matches('[1-9]')", "must be a length such as 4h or 1h30m"),
]

# Checked only on creation: a name cannot be repaired, and its object must still accept status and finalizer writes.
NAME_FITS_IN_A_LABEL = Rule(
    "oldSelf.hasValue() || size(self.metadata.name) <= 63", "metadata.name max length is 63", optional_old_self=True
)


def immutable(message: str) -> Rule:
    return Rule("self == oldSelf", message)


def unique(what: str) -> Rule:
    return Rule("self.all(a, self.exists_one(b, a == b))", f"{what} must be unique")
