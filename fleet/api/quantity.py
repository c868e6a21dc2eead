"""Kubernetes quantities, such as `500m`, `1Gi` and `1e3`, as exact fractions."""

import re
from fractions import Fraction
from functools import lru_cache

_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40, "Pi": 2**50, "Ei": 2**60}
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_SUFFIX_OF = {exponent: suffix for suffix, exponent in _DECIMAL.items()}
_QUANTITY = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+))(?:[eE]([+-]?[0-9]+)|([KMGTPE]i|[numkMGTPE]?))")
_NANOS = 10**9
# Exact arithmetic on 1e999999999 would take minutes and gigabytes.
_MAX_LENGTH = 64
_MAX_EXPONENT = 100


def parse_quantity(text: str | int) -> Fraction:
    """Raises ValueError. As in Kubernetes, what is finer than a billionth is rounded away from zero."""
    if isinstance(text, bool) or not isinstance(text, str | int):
        raise ValueError(f"{text!r} is not a quantity; write it as a string, like '500m', '2' or '1Gi'")
    return _parse(str(text))


@lru_cache(maxsize=8192)
def _parse(text: str) -> Fraction:
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"{text[:20]!r}... is too long for a quantity; the limit is {_MAX_LENGTH} characters")
    if not (match := _QUANTITY.fullmatch(text)):
        raise ValueError(f"{text!r} is not a quantity; write it like 500m, 2 or 1Gi")
    number, exponent, suffix = match.groups()
    if suffix in _BINARY:
        return Fraction(_nanos(Fraction(number) * _BINARY[suffix]), _NANOS)
    power = _DECIMAL[suffix] if exponent is None else int(exponent)
    if abs(power) > _MAX_EXPONENT:
        raise ValueError(f"{text!r} is out of range; its exponent must be from -{_MAX_EXPONENT} to {_MAX_EXPONENT}")
    return Fraction(_nanos(Fraction(number) * Fraction(10) ** power), _NANOS)


def format_quantity(value: Fraction | int, *, binary: bool = False) -> str:
    """The canonical form: a whole number and the largest suffix that loses nothing, such as `1500m` or `1536Mi`.

    With `binary`, a value below 1024 or with a fraction is still written in decimal, as Kubernetes does.
    """
    if not value:
        return "0"
    if binary and value.denominator == 1 and abs(value.numerator) >= 1024:
        for suffix, unit in reversed(_BINARY.items()):
            if value % unit == 0:
                return f"{value // unit}{suffix}"
        return str(value)
    number, exponent = _nanos(value), -9
    while number % 1000 == 0 and exponent < 18:
        number, exponent = number // 1000, exponent + 3
    return f"{number}{_SUFFIX_OF[exponent]}"


def _nanos(value: Fraction | int) -> int:
    magnitude = -(-abs(value.numerator) * _NANOS // value.denominator)
    return magnitude if value > 0 else -magnitude
