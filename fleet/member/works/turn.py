"""What applying one manifest is given, and what it leaves for the next time."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple

from fleet.api.keeping import Reason
from fleet.api.meta import Json, Resource
from fleet.member.objects.manifest import Manifest
from fleet.member.objects.warnings import Reverts
from fleet.member.works.claims import Claims
from fleet.member.works.diagnosis import Diagnosis
from fleet.member.works.discovery import Kinds
from fleet.member.works.finished_jobs import FinishedJobs
from fleet.member.works.influences import NO_INFLUENCE, Influence
from fleet.member.works.ledger import Ledger
from fleet.member.works.outcome import NO_CORRECTIONS, Corrections, Outcome
from fleet.member.works.schemas import Schemas
from fleet.member.works.watches import Watches
from fleet.member.works.waves import Hindrance
from fleet.runtime.client import Client

PREREQUISITE_PATIENCE = 3.0
NO_REVERTS = Reverts()


@dataclass(frozen=True, slots=True)
class Member:
    """What every step needs of the cluster."""

    client: Client
    kinds: Kinds
    schemas: Schemas
    watches: Watches
    claims: Claims
    ledger: Ledger
    jobs: FinishedJobs


MakeWay = Callable[[Resource, Json], Awaitable[Reason | None]]
"""Deletes a live object so that it can be created again, or says why it stays."""


class Turn(NamedTuple):
    """What the pass knows of one manifest."""

    may_be_new: bool
    was_ours: bool
    influence: Influence
    hindrance: Hindrance | None
    make_way: MakeWay


def waiting(hindrance: Hindrance) -> Outcome:
    return Outcome(*hindrance, patience=PREREQUISITE_PATIENCE)


@dataclass(frozen=True, slots=True)
class Memo:
    """An outcome, which stands for as long as the manifest and the live object stay as they were."""

    manifest: Manifest
    version: int | None
    content: bytes
    outcome: Outcome
    corrections: Corrections = NO_CORRECTIONS
    diagnosis: Diagnosis | None = None
    influence: Influence = NO_INFLUENCE
    hindrance: Hindrance | None = None
    """What it is waiting for."""
    reverts: Reverts = NO_REVERTS
