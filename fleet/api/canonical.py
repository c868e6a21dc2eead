"""JSON exactly as Go writes it, so that our hashes equal KubeFleet's."""

import hashlib
from typing import Any

import orjson

_GO_ESCAPES = [(character.encode(), b"\\u%04x" % ord(character)) for character in "<>&\u2028\u2029"]


def canonical_json(value: Any, *, sort_keys: bool = True) -> bytes:
    """Compact JSON. Without `sort_keys` the keys keep their order, like the fields of a Go struct."""
    text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort_keys else 0)
    for character, escape in _GO_ESCAPES:
        text = text.replace(character, escape)
    return text


def json_hash(value: Any, *, sort_keys: bool = True) -> str:
    return hashlib.sha256(canonical_json(value, sort_keys=sort_keys)).hexdigest()


def fingerprint(text: bytes) -> str:
    """A short hash for comparisons of our own, where nothing has to match KubeFleet."""
    return hashlib.sha256(text).hexdigest()[:32]
