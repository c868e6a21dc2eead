"""Parts of messages. Lists are kept short however large the fleet."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def command(verb: str, namespace: str, name: str) -> str:
    """A fleetctl command about one object, in backquotes."""
    return f"`fleetctl {verb} {name}{f' -n {namespace}' if namespace else ''}`"
