"""Two revisions of a placement as a cluster would get them, for `fleetctl diff`."""

from collections.abc import Iterator
from typing import NamedTuple

import orjson

from fleet.api.errors import FleetError
from fleet.api.meta import Json, Key, ObjectId
from fleet.api.wording import command, listed
from fleet.insight import needs
from fleet.insight.sources import Source
from fleet.model.editions import edition_of
from fleet.model.overrides.matching import stored_overrides
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.overrides.releases import resolve
from fleet.model.state import FleetState
from fleet.model.views.rollout import Edition
from fleet.model.works.render import CannotRender, Destination, render


class Contents(NamedTuple):
    revision: int
    objects: dict[ObjectId, Json]


def sources(key: Key, fleet: FleetState) -> Iterator[Source]:
    yield from needs.delivery(needs.Scope(*key), fleet)
    yield from needs.Scope(*key).children(lambda family: family.resource_snapshot)


def revision_pair(
    fleet: FleetState, key: Key, first: int | None, second: int | None, cluster: str
) -> tuple[Contents, Contents]:
    """By default the latest revision and the one before it or, on a cluster, the last change of its overrides."""
    record = fleet.placement(key).rollout
    if cluster and fleet.is_partial:
        raise FleetError("--cluster needs the right to list memberclusters and clusterresourceoverrides; leave it out.")
    if cluster and fleet.cluster(cluster) is None:
        raise FleetError(f"The fleet has no cluster {cluster}; see `fleetctl get clusters`.")
    if not (kept := sorted(each.index or 0 for each in fleet.masters(key))):
        raise FleetError(f"{key} has no revision yet.")
    released = {each.edition.revision: each.edition for each in record.attempts}
    if cluster and first is None and second is None and (today := fleet.releases.latest(key)):
        digest = edition_of(fleet.placement(key), today.revision, today.overrides).overrides_digest
        earlier = (x for x in record.fallbacks if x.revision == kept[-1] and x.overrides_digest != digest)
        if (edition := next(earlier, None)) and resolve(fleet, key, edition):
            return _contents(fleet, key, kept[-1], cluster, edition), _contents(fleet, key, kept[-1], cluster, None)
    released.pop(kept[-1], None)
    second = kept[-1] if second is None else second
    if first is None and (first := max((each for each in kept if each < second), default=None)) is None:
        raise FleetError(f"{key} has no revision before {second}; {command('history', *key)} lists those that it has.")
    old, new = (_contents(fleet, key, each, cluster, released.get(each)) for each in (first, second))
    return old, new


def _contents(fleet: FleetState, key: Key, index: int, cluster: str, edition: Edition | None) -> Contents:
    """With the overrides of `edition` if they are still there, or else with today's."""
    masters = {each.index or 0: each.meta.name for each in fleet.masters(key)}
    if (revision := fleet.revision(key, masters.get(index, ""))) is None:
        raise FleetError(f"{key} has no revision {index}; choose from {listed(list(map(str, sorted(masters))), 20)}.")
    if (member := fleet.cluster(cluster)) is None:
        objects = list(revision.manifests())
    else:
        release = ((edition and resolve(fleet, key, edition)) or fleet.releases.of(key, revision)).release(cluster)
        overrides = stored_overrides(release, fleet.override_snapshots.get)
        try:
            works = render(revision, Destination(cluster, member.meta.labels, overrides))
        except (CannotRender, OverrideFailed) as error:
            raise FleetError(f"Revision {index} cannot be made for {cluster}: {error}.") from None
        objects = [each for work in works for each in orjson.loads(work.manifests)]
    return Contents(index, {ObjectId.of(each)._replace(version=""): each for each in objects})
