"""What a placement's status remembers of its releases."""

from datetime import datetime

from fleet.api.models.base import Model
from fleet.api.models.replicas import DivisionRecord


class Attempt(Model):
    """One revision with its overrides, and what became of it."""

    revision: int
    overrides: list[str] | None = None
    """The override snapshots."""
    overrides_digest: str | None = None
    digest: str
    """Of the objects, the overrides and the apply strategy."""
    policy: str | None = None
    """The policy snapshot's index, and how many clusters it asked for."""
    outcome: str
    """InProgress, Succeeded, Superseded, Aborted, Failed, RolledBack, Undone or Restored."""
    time: datetime
    run: str | None = None
    cause: str | None = None


class RolloutRecord(Model):
    attempts: list[Attempt] | None = None
    """The newest comes last."""
    rejected: bool | None = None
    """The newest attempt has failed or was undone, and is not made again until the content changes."""
    paused: bool | None = None
    blocked: str | None = None
    """Why the pipeline cannot start a run."""
    runs: int | None = None
    """The number of the pipeline's latest run."""
    division: DivisionRecord | None = None
    retried_at: datetime | None = None
    answered: str | None = None
    """The last request for an undo, a retry or a rebalance that the hub has taken up."""
    refusal: str | None = None
    """Why that request changed nothing."""
