"""Tells an object that a user has taken out of a placement from one that has merely dropped out of sight.

A revision continues the lineage of the one before it only if both were selected under the same circumstances.
Otherwise, as after a restore or a change of the hub's flags, it starts a new one, and agents keep what it leaves out.
"""

from collections.abc import Iterable

from fleet.api import names
from fleet.api.canonical import canonical_json, fingerprint
from fleet.model.selection.published import write_rules
from fleet.model.selection.rules import PropagationRules
from fleet.model.views.binding import Binding
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import ResourceSnapshot

SELECTION_VERSION = 2
"""Raise it when a release of Fleet stops selecting something that the one before selected."""


def circumstances(placement: Placement, rules: PropagationRules, envelope_crds: Iterable[str]) -> str:
    """`envelope_crds` are their UIDs: envelopes vanish with their CRD."""
    return _digest([placement.meta.uid, write_rules(rules), SELECTION_VERSION, *envelope_crds])


def next_lineage(previous: ResourceSnapshot | None, selected_under: str, index: int) -> str:
    if previous is not None and previous.meta.annotations.get(names.SELECTED_UNDER) == selected_under:
        return previous.meta.annotations.get(names.LINEAGE, "")
    return _digest([selected_under, index])


def lineage_of_works(binding: Binding, master: ResourceSnapshot) -> str:
    """A binding that adopts Works has judged nothing of what they held, so it starts a lineage too.

    Revisions from before lineages were recorded have none, and neither have their Works.
    """
    lineage = master.meta.annotations.get(names.LINEAGE)
    return _digest([lineage, binding.meta.uid]) if lineage else ""


def _digest(parts: list[object]) -> str:
    return fingerprint(canonical_json(parts))[:12]
