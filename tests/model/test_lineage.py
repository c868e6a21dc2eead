import pytest

from fleet.api import names
from fleet.model.lineage import circumstances, lineage_of_works, next_lineage
from fleet.model.selection.rules import PropagationRules
from tests.hub.builders import binding, placement, snapshot

BEFORE = circumstances(placement(), PropagationRules(), ["crd"])


def restored():
    made = placement()
    made.meta.uid = "another"
    return made


CIRCUMSTANCES = {
    "nothing has changed": (placement(), PropagationRules(), ["crd"], True),
    "the placement was restored": (restored(), PropagationRules(), ["crd"], False),
    "the hub has other flags": (placement(), PropagationRules(frozenset({"other"})), ["crd"], False),
    "the envelopes' CRD was made again": (placement(), PropagationRules(), ["another"], False),
}


@pytest.mark.parametrize(("placed", "rules", "crds", "continues"), CIRCUMSTANCES.values(), ids=CIRCUMSTANCES)
@pytest.mark.parametrize("lineage", ["first", ""])
def test_a_revision_continues_a_lineage_only_under_the_same_circumstances(placed, rules, crds, continues, lineage):
    previous = snapshot([], annotations={names.SELECTED_UNDER: BEFORE, names.LINEAGE: lineage})
    assert (next_lineage(previous, circumstances(placed, rules, crds), 1) == lineage) == continues


def test_a_first_revision_starts_one_and_so_does_a_binding_that_adopts_works():
    master, first, second = (
        snapshot([], annotations={names.LINEAGE: next_lineage(None, BEFORE, 0)}),
        binding("a"),
        binding("a"),
    )
    second.meta.uid = "another"
    assert "" != lineage_of_works(first, master) != lineage_of_works(second, master)
