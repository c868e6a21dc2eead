"""What has really happened, in the simulation's own terms. The checker reads this, and imports nothing from Fleet.

A report counts from when it reaches the binding's status, since no decision can know of it earlier.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from fleet.api.meta import Key

HEARTBEAT_SECONDS, UNAVAILABLE_PERIOD = 60, 60
GOOD, BROKEN, REFUSED, BAD_OVERRIDE, UNTRACKABLE = "good", "broken", "refused", "bad override", "untrackable"
TYPO = "eats"
STAGE_OF_ZONE = {"north": "canary", "east": "rest", "west": "rest"}


class Revision(NamedTuple):
    index: int
    flaw: str
    where: frozenset[str]
    """The clusters on which the flaw shows."""
    objects: frozenset[str]
    made_at: float

    def on(self, cluster):
        return self.flaw if cluster in self.where else GOOD


class Version(NamedTuple):
    """All that a member is given. A change of either part is an update."""

    revision: Revision
    apply_strategy: str


class Answer(NamedTuple):
    """A member's report on a Work."""

    applied: bool
    pods_ready: bool
    """After a refusal, those of the old version."""
    untrackable: bool = False


@dataclass
class Cluster:
    name: str
    zone: str
    heard_at: float
    cpus: int = 8
    connected: bool = True
    cordoned: bool = False
    draining: bool = False

    def is_silent(self, now):
        return now - self.heard_at > 2 * HEARTBEAT_SECONDS


@dataclass(eq=False)
class Copy:
    """One binding. The first five fields follow what the scheduler and the descheduler wrote."""

    name: str
    cluster: Cluster
    dropped: bool = False
    marked: bool = False
    cpus: int = 0
    going: bool = False
    dropped_by_typo: bool = False
    replaces: bool = False
    had: set[int] = field(default_factory=set)
    """The revisions that it has been given."""
    is_returning: bool = False
    """It was rolled back while it served, and has yet to be available again."""
    given: Version | None = None
    sent: Version | None = None
    """It stays behind `given` while an override fails."""
    answered: bool = False
    available: bool = False
    failed: bool = False
    """At its last answer."""
    refusing: bool = False
    has_served: bool = False
    proven: bool = False
    """It has been available on the version that it was sent."""
    applied_version_was_up: bool = False
    untrackable_since: float | None = None
    updated_while_degraded: bool = False
    """Until it is available again."""
    updated_by_run: str = ""
    """Until it is available on what that run gave it."""
    share: int | None = None
    ready_replicas: int = 0
    """The share that it was last available with, less what it has been told to give up since."""
    preempted: bool = False

    @property
    def stays(self):
        return not self.dropped and not self.going

    def is_unknown(self, now):
        return self.cluster.is_silent(now) or not self.answered

    def serves(self, now):
        return self.available and not self.going and not self.is_unknown(now)

    def is_ready(self, now):
        """Serving, and for the whole unavailable period if its health cannot be tracked."""
        since = self.untrackable_since
        return self.serves(now) and (since is None or now - since > UNAVAILABLE_PERIOD)

    def give(self, version, now, run=""):
        self.updated_while_degraded |= self.proven and not self.serves(now)
        self.given, self.answered, self.updated_by_run = version, False, run
        self.had.add(version.revision.index)

    def scale(self, share):
        if share != self.share:
            self.share, self.ready_replicas, self.answered = share, min(self.ready_replicas, share or 0), False

    def hear(self, sent, answer, now, share=None):
        """The hub has looked at the Work, which holds `sent`. `answer` is None until the member has reported on it."""
        if sent != self.sent:
            self.sent, self.proven, self.untrackable_since = sent, False, None
        up_to_date = sent == self.given
        self.answered = answer is not None or self.given.revision.on(self.cluster.name) == BAD_OVERRIDE
        self.refusing = answer is not None and not answer.applied and up_to_date
        if answer is None:
            self.available = False
        elif answer.applied:
            self.available = self.applied_version_was_up = answer.pods_ready
            self.proven |= answer.pods_ready
        else:
            self.available = self.applied_version_was_up and answer.pods_ready
        self.has_served |= self.available
        if self.available and share == self.share:
            self.ready_replicas = share or 0
        if self.answered:
            self.failed = not self.available
        if not (answer and answer.untrackable and up_to_date):
            self.untrackable_since = None
        elif self.untrackable_since is None:
            self.untrackable_since = now
        if self.proven:
            self.updated_while_degraded = False
            # What cannot be sent disturbs nothing.
            self.is_returning &= not up_to_date and self.given.revision.on(self.cluster.name) != BAD_OVERRIDE
        if self.available and not self.refusing:
            self.updated_by_run = ""


@dataclass(eq=False)
class Placement:
    """What its owner has asked for, and its copies by the names of their bindings."""

    key: tuple[str, str]
    external: bool
    type: str = "PickAll"
    count: int = 0
    cluster_names: tuple[str, ...] = ()
    zones: tuple[str, ...] = ()
    """Empty for any."""
    cpus: int = 0
    max_unavailable: int | str = "25%"
    max_surge: int | str = "25%"
    apply_strategy: str = "ClientSideApply"
    budget: dict | None = None
    revisions: list[Revision] = field(default_factory=list)
    deleted: bool = False
    deleted_at: float = 0.0
    shares_when_decided: int = 0
    """Their sum, before the first write of the decision that is being carried out."""
    depends_on: Key | None = None
    in_deleted_namespace: bool = False
    confirmed: set[str] = field(default_factory=set)
    """What its owner has agreed to: "Deletion", "Update", or the emptying of a cluster by its name."""
    descheduled: set[str] = field(default_factory=set)
    run: str = ""
    run_concurrency: int = 1
    pipeline: bool = False
    on_failure: str = ""
    paused: bool = False
    rejected: Revision | None = None
    """The latest revision, once the hub has recorded that it failed or was undone."""
    undone: bool = False
    """Its owner has asked for an undo of that revision."""
    succeeded: set[int] = field(default_factory=set)
    """The revisions that have been seen to serve."""
    copies: dict[str, Copy] = field(default_factory=dict)
    replicas: int | None = None
    """None unless they are divided."""
    weights: tuple[int, int] = (1, 1)
    """Of the east, and of the rest."""
    priority: int = 0
    recalled: set[int] = field(default_factory=set)
    """The revisions that have been taken back."""

    @property
    def latest(self):
        return Version(self.revisions[-1], self.apply_strategy)

    @property
    def wanted(self):
        """The number that budgets are percentages of."""
        if self.type == "PickAll":
            return len({each.cluster.name for each in self.copies.values() if not each.dropped})
        return self.count if self.type == "PickN" else len(self.cluster_names)

    @property
    def has_typo(self):
        return self.zones == (TYPO,) and (self.type == "PickAll" or self.count > 0)

    def fits(self, cluster):
        return not self.zones or cluster.zone in self.zones


@dataclass
class Truth:
    now: float
    clusters: dict[str, Cluster] = field(default_factory=dict)
    placements: dict[tuple[str, str], Placement] = field(default_factory=dict)
    works: dict = field(default_factory=dict)
    """By placement key and cluster name."""
    frozen_until: dict = field(default_factory=dict)
    """By zone."""
    missing_crd: str = ""
    quota: int | None = None


class Change(NamedTuple):
    """A write of the delivery controller's, which is about to land."""

    action: str
    cause: str
    """As the hub claims it. One invariant checks the claim."""
    placement: Placement
    copy: Copy
    version: Version | None = None
    share: int | None = None

    @property
    def others(self):
        return [each for each in self.placement.copies.values() if each is not self.copy]

    def __str__(self):
        return f"{self.action} {self.copy.cluster.name} ({self.cause})"
