"""The manual and the controllers name the same reasons."""

import re

from tests.manual.pages import ROOT, code_spans, prose
from tools.reference import reasons, reasons_in_code


def test_the_table_of_ready_has_exactly_its_reasons() -> None:
    section = (
        prose(ROOT / "docs/troubleshooting.md").partition("\n## A placement is not Ready\n")[2].partition("\n#")[0]
    )
    first_column = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert set(code_spans(" ".join(first_column))) == reasons_in_code.of_ready()


def test_the_reference_refuses_a_missing_reason_and_one_that_the_code_lacks() -> None:
    sections = [
        {"title": "Holds", "reasons": {"MaxSurge NoSuchHold": []}},
        {"title": "Kept objects", "reasons": {"BoundClaim": []}},
    ]
    faults = set(reasons.disagreements(sections))
    missing = ("MaxUnavailable", "HoldsData", "BindingMissing", "SyncWorkFailed")
    assert {"the code does not give NoSuchHold", *(f"it lacks {name}" for name in missing)} <= faults
    assert not {"it lacks MaxSurge", "it lacks BoundClaim"} & faults
