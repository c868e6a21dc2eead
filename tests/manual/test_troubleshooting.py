"""The troubleshooting page and the controllers name the same reasons."""

import ast
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product
from pathlib import Path

from fleet.model.status import ready, rollout
from fleet.model.status.stages import APPLY_STAGES, DIFF_STAGES
from tests.manual.pages import ROOT, code_spans, prose

PAGE = prose(ROOT / "docs/troubleshooting.md")
_PACKAGES = ("api", "hub", "member", "model", "scheduler", "delivery", "descheduling")
_REASON = re.compile(r"([A-Z]+[a-z]+)+")


@cache
def modules() -> dict[Path, list[ast.AST]]:
    paths = (path for package in _PACKAGES for path in (ROOT / "fleet" / package).rglob("*.py"))
    return {path: list(ast.walk(ast.parse(path.read_text()))) for path in paths}


def words(*nodes: ast.AST) -> set[str]:
    """The literals among these that look like a reason."""
    values = (node.value for node in nodes if isinstance(node, ast.Constant))
    return {value for value in values if isinstance(value, str) and _REASON.fullmatch(value)}


def listed(text: str) -> set[str]:
    """What is in the first column of each table that is headed Reason."""
    tables = re.findall(r"^\| Reason \|.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    return {span for table in tables for row in table.splitlines() for span in code_spans(row.split("|")[1])}


def reasons_of_ready() -> Iterator[str]:
    """Blockers are `(reason, message)`: returned in ready.py or rollout.py, or handed to it as `pending`."""
    yield from (stage.false for stage in (*APPLY_STAGES, *DIFF_STAGES))
    for path, nodes in modules().items():
        for node in nodes:
            returned = isinstance(node, ast.Return) and path.match("model/status/r*.py")
            handed = isinstance(node, ast.keyword) and node.arg == "pending"
            if (returned or handed) and isinstance(node.value, ast.Tuple):
                first = node.value.elts[0]
                yield from {(vars(ready) | vars(rollout))[first.id]} if isinstance(first, ast.Name) else words(first)


def reasons_for_concern() -> Iterator[str]:
    """Those spelt out in a warning event, or right after FALSE or UNKNOWN in a call or a tuple."""
    for node in (node for nodes in modules().values() for node in nodes):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "warning":
            yield from words(*node.args[2:3])
        elif isinstance(node, ast.Call | ast.Tuple):
            for status, reason in pairwise(node.args if isinstance(node, ast.Call) else node.elts):
                if isinstance(status, ast.Name) and status.id in ("FALSE", "UNKNOWN"):
                    yield from words(reason)


def test_the_page_names_only_reasons_that_the_code_has() -> None:
    known = set()
    for nodes in modules().values():
        # Some are joined from two literals of one module, as in f"UpdateRun{word}".
        known |= {first + second for first, second in product({"", *words(*nodes)}, words(*nodes))}
    assert "NoClusters" in listed(PAGE)
    assert listed(PAGE) - known == set()


def test_the_table_of_ready_has_exactly_its_reasons() -> None:
    section = PAGE.partition("\n## A placement is not Ready\n")[2].partition("\n#")[0]
    assert listed(section) == set(reasons_of_ready())


def test_the_page_has_every_warning_and_every_reason_of_a_condition_that_is_not_true() -> None:
    found = set(reasons_for_concern())
    assert {"BindingMissing", "SyncWorkFailed"} <= found
    # Of a reason that is joined from two literals, only the end is found.
    assert {reason for reason in found if f"{reason}`" not in PAGE} == set()
