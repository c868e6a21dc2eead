"""Parts of messages. Lists are kept short however large the fleet."""

from collections.abc import Sequence

from fleet.api.meta import Key


def listed(names: Sequence[str], most: int = 3) -> str:
    """Such as `a, b, c and 4 more`."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def command(verb: str, namespace: str, name: str) -> str:
    """A fleetctl command about one object, in backquotes."""
    return f"`fleetctl {verb} {name}{f' -n {namespace}' if namespace else ''}`"


def named_for(reader: Key, placement: Key) -> str:
    """A ResourcePlacement learns no name from outside its namespace."""
    return str(placement) if reader.namespace in ("", placement.namespace) else "another placement"
