"""Lets kubectl's global flags come before the command, as aliases put them: `fleetctl --context hub get clusters`."""

_GLOBAL = ("--kubeconfig", "--context", "--namespace", "-n")


def after_command(arguments: list[str]) -> list[str]:
    """`arguments`, with those flags moved behind the command and its subcommands. A later one still wins."""
    leading: dict[str, list[str]] = {}
    rest = arguments
    while rest and (name := rest[0].partition("=")[0]) in _GLOBAL:
        length = 1 if "=" in rest[0] else 2
        leading[_long(name)], rest = rest[:length], rest[length:]
    if not rest or rest[0].startswith("-"):
        return rest or ["--help"] * bool(leading)
    end = rest.index("--") if "--" in rest else len(rest)
    given = {_long(each.partition("=")[0]) for each in rest[:end]}
    return [*rest[:end], *(word for name, words in leading.items() if name not in given for word in words), *rest[end:]]


def _long(name: str) -> str:
    return "--namespace" if name == "-n" else name
