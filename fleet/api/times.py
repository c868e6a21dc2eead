"""Timestamps and durations as Kubernetes and Go write them. In memory both are seconds."""

import re
import time
from datetime import UTC, datetime
from functools import lru_cache

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0, "h": 3600.0}
_TERM = re.compile(r"([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h)")


@lru_cache(maxsize=4096)
def parse_time(text: str) -> float:
    return datetime.fromisoformat(text.upper()).timestamp()


def format_time(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def format_micro_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def parse_duration(text: str) -> float:
    """Read a Go duration such as `1h30m` or `250ms`."""
    if text == "0":
        return 0.0
    terms = _TERM.findall(text)
    if not terms or "".join(number + unit for number, unit in terms) != text:
        raise ValueError(f"{text!r} is not a duration; write it like 30s, 5m or 1h30m")
    return sum(float(number) * _UNITS[unit] for number, unit in terms)


def format_duration(seconds: float) -> str:
    """Write whole seconds in Go's units, leaving out those that are zero."""
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return "".join(f"{count}{unit}" for count, unit in ((hours, "h"), (minutes, "m"), (rest, "s")) if count) or "0s"


def format_exact_duration(seconds: float) -> str:
    """A duration, with its fraction of a second."""
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return format_duration(whole) * (whole > 0 or not milliseconds) + f"{milliseconds}ms" * bool(milliseconds)
