"""Lets kubectl's global flags come before the command, as aliases put them: `fleetctl --context hub get clusters`."""

_GLOBAL = ("--kubeconfig", "--context", "--namespace", "-n")
_HUBLESS = ("validate", "bundle", "demo", "sandbox", "help")
"""An alias that chooses a hub must not break the commands that need none."""


def after_command(arguments: list[str]) -> list[str]:
    """`arguments`, with those flags moved behind the command and its subcommands. A later one still wins."""
    leading: dict[str, list[str]] = {}
    rest = arguments
    while rest and (name := _name(rest[0])) in _GLOBAL:
        length = 2 if rest[0] == name else 1
        leading[_long(name)], rest = rest[:length], rest[length:]
    if not rest or rest[0].startswith("-"):
        return rest or ["--help"] * bool(leading)
    end = rest.index("--") if "--" in rest else len(rest)
    given = {_long(_name(each)) for each in rest[:end]}
    given |= {"--kubeconfig", "--context"} if rest[0] in _HUBLESS else set()
    return [*rest[:end], *(word for name, words in leading.items() if name not in given for word in words), *rest[end:]]


def _name(word: str) -> str:
    return "-n" if word.startswith("-n") else word.partition("=")[0]


def _long(name: str) -> str:
    return "--namespace" if name == "-n" else name
