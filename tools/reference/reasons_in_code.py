"""Finds the reasons that the controllers give, by reading their source."""

import ast
import importlib
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path

from fleet.model.status.stages import APPLY_STAGES, DIFF_STAGES

_ROOT = Path(__file__).resolve().parents[2]
_PACKAGES = ("api", "hub", "member", "model", "scheduler", "delivery", "descheduling")
_REASON = re.compile(r"([A-Z]+[a-z]+)+")


def possible() -> set[str]:
    """Every literal that looks like one. Some are joined from two of one module, as in f"UpdateRun{word}"."""
    found = (_words(*nodes) for nodes in _modules().values())
    return {first + second for words in found for first, second in product({"", *words}, words)}


def of_holds() -> set[str]:
    """The first argument of each `Hold(...)` in the delivery decision."""
    return {
        reason
        for path, node in _nodes()
        if path.parts[1] == "delivery" and isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Hold"
        for reason in _value(path, node.args[0])
    }


def of_ready() -> set[str]:
    """Blockers are `(reason, message)`: returned in ready.py or rollout.py, or handed over as `pending`."""
    found = {stage.false for stage in (*APPLY_STAGES, *DIFF_STAGES)}
    for path, node in _nodes():
        returned = isinstance(node, ast.Return) and path.match("model/status/r*.py")
        handed = isinstance(node, ast.keyword) and node.arg == "pending"
        if (returned or handed) and isinstance(blocker := getattr(node, "value", None), ast.Tuple):
            found |= _value(path, blocker.elts[0])
    return found


def for_concern() -> set[str]:
    """Those spelt out in a warning event, or right after FALSE or UNKNOWN in a call or a tuple."""
    found: set[str] = set()
    for _, node in _nodes():
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "warning":
            found |= _words(*node.args[2:3])
        elif isinstance(node, ast.Call | ast.Tuple):
            for status, reason in pairwise(node.args if isinstance(node, ast.Call) else node.elts):
                if isinstance(status, ast.Name) and status.id in ("FALSE", "UNKNOWN"):
                    found |= _words(reason)
    return found


@cache
def _modules() -> dict[Path, list[ast.AST]]:
    paths = (path for package in _PACKAGES for path in (_ROOT / "fleet" / package).rglob("*.py"))
    return {path.relative_to(_ROOT): list(ast.walk(ast.parse(path.read_text("utf-8")))) for path in paths}


def _nodes() -> Iterator[tuple[Path, ast.AST]]:
    return ((path, node) for path, nodes in _modules().items() for node in nodes)


def _words(*nodes: ast.AST) -> set[str]:
    """The literals among these that look like a reason."""
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {value for value in values if isinstance(value, str) and _REASON.fullmatch(value)}


def _value(path: Path, node: ast.AST) -> set[str]:
    """Of a literal, or of a constant of the module at `path`."""
    if isinstance(node, ast.Name):
        return {getattr(importlib.import_module(".".join(path.with_suffix("").parts)), node.id)}
    return _words(node)
