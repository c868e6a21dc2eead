"""The grid of placements by clusters. Only the cells that a change can reach are worked out again."""

import time
from dataclasses import replace
from sys import intern

from fleet.api.meta import Json, Key
from fleet.insight.status import State, deliveries, facts_of, latest_revision
from fleet.model.state import FleetState
from fleet.model.status.facts import Facts
from fleet.model.views.binding import Binding
from fleet.model.views.placement import Placement
from fleet.model.views.snapshots import PolicySnapshot, ResourceSnapshot

_SLICE_SECONDS = 0.25


class Cells:
    def __init__(self, fleet: FleetState) -> None:
        self._fleet = fleet
        self._rows: Json = {}
        self._silent: set[str] = set()
        self._due: dict[Key, set[str] | None] = dict.fromkeys(each.meta.key for each in fleet.placements.values())
        """The clusters to look at again, or None for all of them."""
        fleet.bindings.on_change(self._binding_changed)
        fleet.placements.on_change(self._placement_changed)
        fleet.policy_snapshots.on_change(self._snapshot_changed)
        fleet.resource_snapshots.on_change(self._snapshot_changed)
        fleet.releases.changed.subscribe(self._mark_row)

    @property
    def behind(self) -> bool:
        return bool(self._due)

    def rows(self, now: float) -> Json:
        """By placement. Works for one slice of time, so that a burst of changes keeps nobody waiting."""
        self._note_silence(now)
        rows, deadline = dict(self._rows), time.monotonic() + _SLICE_SECONDS
        while self._due and time.monotonic() < deadline:
            key = next(iter(self._due))
            clusters = self._due.pop(key)
            if (placement := self._fleet.placements.get(key)) is None:
                rows.pop(str(key), None)
            else:
                rows[str(key)] = self._row(placement, clusters, now)
        self._rows = rows
        return rows

    def _row(self, placement: Placement, clusters: set[str] | None, now: float) -> Json:
        facts, cells = facts_of(self._fleet, placement, now), {}
        if clusters is not None:
            facts = _narrowed(facts, clusters)
            known = self._rows[str(placement.meta.key)]["cells"]
            cells = {name: cell for name, cell in known.items() if name not in clusters}
        delivered = [each for each in deliveries(self._fleet, facts) if not clusters or each["cluster"] in clusters]
        # A cluster may have a binding that is going beside one that stays. The latter is what runs there.
        for each in sorted(delivered, key=lambda each: each["state"] == State.REMOVING):
            cells.setdefault(each["cluster"], _cell(each))
        return {"latest": latest_revision(facts), "cells": cells}

    def _note_silence(self, now: float) -> None:
        silent = self._fleet.liveness.silent(now)
        for name in silent ^ self._silent:
            for binding in self._fleet.bindings_on[name]:
                self._mark_cell(binding)
        self._silent = silent

    def _mark_row(self, key: Key) -> None:
        self._due[key] = None

    def _mark_cell(self, binding: Binding) -> None:
        known = str(binding.placement) in self._rows
        if (clusters := self._due.setdefault(binding.placement, set() if known else None)) is not None:
            clusters.add(binding.cluster)

    def _binding_changed(self, old: Binding | None, new: Binding | None) -> None:
        for binding in filter(None, (old, new)):
            self._mark_cell(binding)

    def _placement_changed(self, old: Placement | None, new: Placement | None) -> None:
        # Only a partial reader's cells depend on the placement's status, which changes with each of them.
        is_same = old and new and old.meta.generation == new.meta.generation and not self._fleet.is_partial
        if (changed := new or old) and not is_same:
            self._mark_row(changed.meta.key)

    def _snapshot_changed(self, *snapshots: PolicySnapshot | ResourceSnapshot | None) -> None:
        for snapshot in filter(None, snapshots):
            self._mark_row(snapshot.placement)


def _narrowed(facts: Facts, clusters: set[str]) -> Facts:
    """Facts that give the same answers for these clusters, sooner."""
    if policy := facts.policy:
        decisions = [each for each in policy.decisions if each.selected and each.cluster in clusters]
        # What a missing decision means depends on whether the list was cut, so then it is kept whole.
        if {each.cluster for each in decisions} == clusters:
            policy = replace(policy, decisions=tuple(decisions))
    return replace(facts, policy=policy, bindings=[each for each in facts.bindings if each.cluster in clusters])


def shown_state(delivery: Json) -> str:
    """Red is kept for what is broken."""
    if delivery["starting"]:
        return State.UPDATING.value
    return "Unknown" if delivery["state"] == State.UNREACHABLE else str(delivery["state"])


def _cell(delivery: Json) -> str:
    """The state, the revision if any, and a mark for drift: `Ready:3:` or `Failed:2:drift`."""
    revision = "" if delivery["revision"] is None else delivery["revision"]
    drifted = any(each["type"] in ("Drifted", "Differs") for each in delivery["problems"])
    return intern(f"{shown_state(delivery)}:{revision}:{'drift' * drifted}")
