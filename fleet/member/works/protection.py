"""The finalizers that make it harmless to delete an AppliedWork, or its CRD, by hand.

`orphan` has the garbage collector release the objects, so it needs no agent. A deletion that asks for another
propagation would remove that finalizer, and member-manifests/protection.yaml refuses it.
"""

from fleet.api import names
from fleet.api.meta import Json, Key, Meta
from fleet.api.store import Bare, Store
from fleet.api.times import parse_time
from fleet.member.works.views import Work
from fleet.member.works.watches import stub

ORPHAN = "orphan"
PROTECTING = (ORPHAN, names.UNSEEN_FINALIZER)
_DISCOVERY_SECONDS = 60.0
"""The garbage collector looks for new kinds every 30 s, and until then cannot release their objects."""
_WATCH_SECONDS = 5.0
"""It releases the objects that its watches have shown it. One that shows up after its owner has gone is deleted."""


def crd_view(obj: Json) -> Bare:
    view = stub(obj)
    view.meta.created = parse_time(obj["metadata"]["creationTimestamp"])
    return view


class Protection:
    def __init__(self, crds: Store[Bare]) -> None:
        self._crds = crds
        self._of_group = crds.index(lambda crd: [crd.meta.name.partition(".")[2]])
        self._unseen_until: dict[str, float] = {}

    def expect_objects(self, work: Work, now: float) -> None:
        """The Work's AppliedWork is about to become the owner of some."""
        self._unseen_until[work.name] = now + _WATCH_SECONDS

    def resume(self, applied: Meta, now: float) -> None:
        """An agent that takes over cannot tell how long ago the one before it gave this owner an object."""
        if names.UNSEEN_FINALIZER in applied.finalizers:
            self._unseen_until[applied.name] = now + _WATCH_SECONDS

    def seconds_unseen(self, work: Work, now: float) -> float:
        """For how much longer the garbage collector may be unaware of one of the Work's objects."""
        if self._unseen_until.get(work.name, now) <= now:
            self._unseen_until.pop(work.name, None)
        return max(self._unseen_until.get(work.name, now) - now, self._seconds_undiscovered(work, now))

    def forget(self, name: str) -> None:
        self._unseen_until.pop(name, None)

    def _seconds_undiscovered(self, work: Work, now: float) -> float:
        groups = {each.group for each in work.listed}
        created = [crd.meta.created for group in groups for crd in self._of_group[group]]
        for manifest in work.manifests:
            if manifest.defines and manifest.defines[0] in groups and self._is_missing(manifest.identity.key):
                return _DISCOVERY_SECONDS
        return max(0.0, max(created, default=0.0) + _DISCOVERY_SECONDS - now)

    def finalizers(self, work: Work, now: float) -> tuple[str, ...]:
        if not work.is_from_fleet:
            return ()
        return PROTECTING if self.seconds_unseen(work, now) else (ORPHAN,)

    def _is_missing(self, key: Key) -> bool:
        return self._crds.get(key) is None


def with_protection(meta: Meta, wanted: tuple[str, ...]) -> list[str]:
    """An AppliedWork's finalizers, with exactly these of the protecting ones."""
    others = [each for each in meta.finalizers if each in wanted or each not in PROTECTING]
    return list(dict.fromkeys([*others, *wanted]))
