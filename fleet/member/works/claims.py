"""Which Works want which objects. No I/O: the answers come from the cache of Works."""

from collections.abc import Iterable, Iterator
from enum import Enum, auto

from fleet.api.meta import Key
from fleet.api.store import Store
from fleet.member.objects.manifest import NAMESPACE_KIND, GroupKind, Identity
from fleet.member.works.views import Work


class Standing(Enum):
    """How the Work that owns an object stands to another that wants it."""

    GONE = auto()
    YIELDS = auto()
    KEEPS = auto()
    UNDECIDED = auto()
    """They are siblings, and the hub is in the middle of rewriting them."""


class Claims:
    def __init__(self, works: Store[Work], namespace: str) -> None:
        self._works, self._namespace = works, namespace
        self.listing = works.index(lambda work: work.listed if work.is_live else ())
        self.in_namespace = works.index(lambda work: {each.namespace for each in _wanted(work) if each.namespace})
        self.of_kind = works.index(lambda work: {each.group_kind for each in _wanted(work)})
        self.of_group = works.index(lambda work: {each.group for each in _wanted(work)})
        self.defining = works.index(lambda work: {each.defines for each in work.manifests if each.defines})
        self.scaling = works.index(
            lambda work: {each.scales for each in work.manifests if each.scales and work.is_live}
        )
        self.of_placement = works.index(lambda work: [work.placement] if work.placement else ())

    def work(self, name: str) -> Work | None:
        return self._works.get(Key(self._namespace, name))

    def with_siblings(self, work: Work) -> list[Work]:
        return [each for each in self.of_placement[work.placement] if each.is_live] if work.placement else [work]

    def rival(self, owner_names: Iterable[str], identity: Identity, claimant: Work) -> Work | None:
        """The Work of another placement that owns this object, and means to keep it."""
        for owner in filter(None, map(self.work, owner_names)):
            is_foreign = owner.is_from_fleet and claimant.is_from_fleet and owner.placement != claimant.placement
            if is_foreign and owner.is_live and identity in owner.listed:
                return owner
        return None

    def is_settled(self, placement: Key | None) -> bool:
        """Whether all the Works that the hub last rendered for this placement have arrived, and no others remain."""
        live = [work for work in self.of_placement[placement] if work.is_live] if placement else []
        sets = {work.work_set for work in live}
        if len(sets) != 1:
            return not sets
        count = sets.pop().rpartition("/")[2]
        return not count.isdecimal() or len(live) >= int(count)

    def next_owner(self, identity: Identity, placement: Key | None, defines: GroupKind | None = None) -> Work | None:
        """Who must have an object that a Work of `placement` lets go: a Work that lists it, or anything inside it."""
        if next_owner := _first(self.listing[identity], placement):
            return next_owner
        if identity.group_kind == NAMESPACE_KIND:
            return _first(self.in_namespace[identity.name], placement)
        return _first(self.of_kind[defines], placement) if defines else None

    def holds(self, work: Work, identity: Identity, defines: GroupKind | None = None) -> bool:
        """Whether the Work lists something inside this Namespace or CRD, which nobody lists itself."""
        if _first(self.listing[identity], work.placement):
            return False
        return contains_any(identity, defines, work.listed)

    def inside(self, work: Work) -> Iterator[Work]:
        """The Works with objects in a Namespace or of a CRD that this one lists. One of them may be holding it."""
        for manifest in work.manifests:
            if manifest.identity.group_kind == NAMESPACE_KIND:
                yield from self.in_namespace[manifest.identity.name]
            elif manifest.defines:
                yield from self.of_kind[manifest.defines]

    def standing(self, owner_name: str, identity: Identity, claimant: Work) -> Standing:
        owner = self.work(owner_name)
        if owner is None or owner.name == claimant.name or not (owner.is_live or owner.is_deleted):
            return Standing.GONE
        siblings = owner.placement is not None and owner.placement == claimant.placement
        settled = self.is_settled(owner.placement)
        if owner.is_live and identity in owner.listed:
            return Standing.UNDECIDED if siblings and not settled else Standing.KEEPS
        next_owner = self.next_owner(identity, owner.placement)
        is_next = settled and next_owner is not None and next_owner.name == claimant.name
        return Standing.YIELDS if siblings or (is_next and claimant.takes_over_freely) else Standing.KEEPS


def contains_any(container: Identity, defines: GroupKind | None, objects: Iterable[Identity]) -> bool:
    """Whether deleting this Namespace, or this CRD that `defines` a kind, would take one of the objects with it."""
    if container.group_kind == NAMESPACE_KIND:
        return any(each.namespace == container.name for each in objects)
    return defines is not None and any(each.group_kind == defines for each in objects)


def _wanted(work: Work) -> Iterable[Identity]:
    return work.listed if work.is_live else ()


def _first(works: list[Work], placement: Key | None) -> Work | None:
    """A sibling if there is one, and otherwise the Work that has waited longest."""

    def is_sibling(work: Work) -> bool:
        return placement is not None and work.placement == placement

    eligible = (work for work in works if is_sibling(work) or not work.is_read_only)
    return min(eligible, key=lambda work: (not is_sibling(work), work.meta.created, work.name), default=None)
