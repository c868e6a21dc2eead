"""Reads an API server's refusal of an object. Pure."""

import re

from fleet.runtime.errors import ApiError, RequestFailed

_DUMP = re.compile(r"""(?s)(?:Invalid|Unsupported) value: (?:&?[\w.\[\]*]*[{\[(].*[}\])]|"\{.*\}"): (?P<cause>.+)""")
_VALUE = re.compile(r'(?s)Invalid value: (?P<value>"(?:[^"\\]|\\.)*"|[\w.<>-]+): (?P<cause>.+)')
_IMMUTABLE = re.compile(r"immutable|may not (be )?change|cannot change|updates to .* are forbidden")
_LONGEST_CAUSE, _LONGEST_VALUE = 400, 100


def in_words(error: RequestFailed) -> str:
    """Each cause first, then its field, and none of the Go structures that the server prints."""
    causes = error.details.get("causes") if isinstance(error, ApiError) and error.code == 422 else None
    if not causes or not all(each.get("field") and each.get("message") for each in causes):
        return str(error)
    return "; ".join(dict.fromkeys(_cause(each["field"], each["message"]) for each in causes))


def is_about_immutable_field(error: ApiError) -> bool:
    return error.code == 422 and bool(_IMMUTABLE.search(in_words(error)))


def _cause(field: str, message: str) -> str:
    found = _DUMP.fullmatch(message) or _VALUE.fullmatch(message)
    cause = found["cause"] if found else message.removeprefix("Forbidden: ")
    value = found.groupdict().get("value") if found else None
    shown = f" = {value}" if value and len(value) <= _LONGEST_VALUE else ""
    # A diff of two structures may follow the first line.
    return f"{cause.splitlines()[0][:_LONGEST_CAUSE]} ({field}{shown})"
