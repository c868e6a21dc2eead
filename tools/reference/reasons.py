"""The page of reasons. The code says which there are, and reasons.yaml what each means."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from fleet.api import keeping
from tools.reference import reasons_in_code
from tools.reference.markdown import link, table

_MEANINGS = Path(__file__).with_name("reasons.yaml")
_INTRODUCTION = """\
The reasons that Fleet gives in holds, conditions and warning events. Those of a placement's `Ready` condition are in
[Find out why something is stuck](../troubleshooting.md#a-placement-is-not-ready), which is the place to start. Reasons
that only report success are left out."""


def page() -> Iterator[str]:
    sections = yaml.safe_load(_MEANINGS.read_text("utf-8"))
    if faults := list(disagreements(sections)):
        raise SystemExit(f"Mend tools/reference/{_MEANINGS.name}: {'; '.join(faults)}")
    yield from ("# Reasons", _INTRODUCTION, "\n".join(f"- {link(x['title'], x['title'])}" for x in sections))
    for section in sections:
        rows = [(", ".join(f"`{x}`" for x in names.split()), *cells) for names, cells in section["reasons"].items()]
        yield from (f"## {section['title']}", section["introduction"], table(("Reason", *section["columns"]), rows))


def disagreements(sections: list[dict[str, Any]]) -> Iterator[str]:
    described = {each["title"]: {name for names in each["reasons"] for name in names.split()} for each in sections}
    everywhere = set().union(*described.values())
    # Of a reason that is joined from two literals, only the end is found.
    elsewhere = tuple(everywhere | reasons_in_code.of_ready())
    missing = {x for x in reasons_in_code.for_concern() if not any(name.endswith(x) for name in elsewhere)}
    unknown = everywhere - reasons_in_code.possible()
    for title, given in (("Holds", reasons_in_code.of_holds()), ("Kept objects", set(map(str, keeping.Reason)))):
        missing |= given - described[title]
        unknown |= described[title] - given
    yield from (f"it lacks {name}" for name in sorted(missing))
    yield from (f"the code does not give {name}" for name in sorted(unknown))
