"""Lists in messages, kept short however large the fleet."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
