"""Keeps a Secret's data out of text that others can read."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import orjson

from fleet.api.meta import Json
from fleet.api.secrets import encoded
from fleet.member.objects.bodies import is_secret

REDACTED = "(redacted for security reasons)"
# Anything shorter turns up inside ordinary words, so it is matched only as a whole word.
_DISTINCTIVE_LENGTH = 6
_EMBEDDED_OBJECT = re.compile(r"""\b(data|stringData)\\*["']?:\s*(\{|map\[|\n)""")


def may_hold_secret_data(text: str, secrets: Iterable[Json]) -> bool:
    """Tools such as kapp keep a copy of the whole Secret, perhaps an older one, in an annotation."""
    forms = (form for form in _forms(secrets) if len(form) >= _DISTINCTIVE_LENGTH)
    return bool(_EMBEDDED_OBJECT.search(text)) or any(form in text for form in forms)


def scrubbed(message: str, secrets: Iterable[Json]) -> str:
    """An API server's error about a Secret, which can quote a value or the whole request."""
    if embedded := _EMBEDDED_OBJECT.search(message):
        # The cause comes last, after the quoted object.
        _, quote, cause = message[embedded.end() :].rpartition('": ')
        message = message[: embedded.start()] + REDACTED + (quote + cause if quote and "{" not in cause else "")
    pieces = message.split(REDACTED)
    for form in sorted(_forms(secrets), key=len, reverse=True):
        pieces = [part for piece in pieces for part in _split(piece, form)]
    return REDACTED.join(pieces)


def _split(text: str, form: str) -> list[str]:
    if len(form) >= _DISTINCTIVE_LENGTH:
        return text.split(form)
    return re.split(rf"(?<!\w){re.escape(form)}(?!\w)", text)


def _forms(secrets: Iterable[Json]) -> set[str]:
    forms = set()
    for secret in secrets:
        for value in _values(secret):
            forms |= {value, orjson.dumps(value).decode()[1:-1], *value.splitlines()}
    return {form.strip() for form in forms if any(map(str.isalnum, form))}


def _values(secret: Json) -> Iterator[str]:
    for field in ("data", "stringData"):
        held = secret.get(field) or {}
        for value in map(str, held.values() if isinstance(held, dict) else [held]):
            yield value
            yield encoded(value)
            with suppress(ValueError):
                yield base64.b64decode(value, validate=True).decode()


def without_values(obj: Json) -> Json:
    """A Secret with its keys alone, which is all that a later apply needs in order to remove one."""
    if not is_secret(obj):
        return obj
    present = (field for field in ("data", "stringData") if obj.get(field))
    return obj | {field: dict.fromkeys(obj[field], "") if isinstance(obj[field], dict) else {} for field in present}
