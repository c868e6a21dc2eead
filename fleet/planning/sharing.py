"""Which objects stay on a member when one placement lets them go, because a placement still wants them. Pure."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property

from fleet.api import kinds
from fleet.api.keeping import Forecast, Reason
from fleet.api.meta import Json, Key, ObjectId
from fleet.member.objects.manifest import defined_kind
from fleet.planning.contents import ANY_CLUSTER, Contents, Labels, Side
from fleet.planning.settling import Landing
from fleet.planning.supposed_bindings import read_bindings


class Sharing:
    """A member hands an object to whoever lists it, or lists something in it: in a Namespace, or of a CRD."""

    def __init__(self, before: Side, after: Side, will_be: Mapping[Key, Landing]) -> None:
        self._before, self._after, self._will_be = before, after, will_be
        self._known: dict[tuple[Contents, Labels], set[Hashable]] = {}

    def is_claimed(self, leaver: Key, id_: ObjectId, manifest: Json) -> bool:
        """Whether it could stay on any cluster. Most objects cannot, which spares asking for each cluster."""
        (own, _), *inside = _claims_on(id_, manifest)
        return any(key != leaver for key in self._claimants.get(own, ())) or any(
            claim in self._claimants for claim, _ in inside
        )

    def stay(self, leaver: Key, id_: ObjectId, manifest: Json, cluster: str) -> Forecast | None:
        """None if nobody wants it there. It is not certain while the one who does has yet to bring it."""
        possible = None
        for claim, what in _claims_on(id_, manifest):
            for key in self._claimants.get(claim, ()):
                if cluster not in self._will_be[key].clusters or not self._will_list(key, claim, cluster):
                    continue
                if key == leaver or self._lists_now(key, claim, cluster):
                    return Forecast(True, Reason.WANTED, f"because {key} still places {what}")
                possible = possible or Forecast(False, Reason.WANTED, f"if {key} has placed {what} by then")
        return possible

    @cached_property
    def _claimants(self) -> dict[Hashable, list[Key]]:
        """Before overrides, which can only withhold an object."""
        claimants = defaultdict(list)
        for key in sorted(self._will_be):
            if (contents := self._after.lasting_contents(key)) and not contents.compares:
                for claim in {claim for id_ in contents.revision.placed for claim in _claims_of(id_)}:
                    claimants[claim].append(key)
        return claimants

    @cached_property
    def _running(self) -> set[tuple[Key, str]]:
        bindings = read_bindings(self._before.hub_copy.bookkeeping)
        return {(each.placement, each.cluster) for each in bindings if each.has_run and not each.meta.terminating}

    def _will_list(self, key: Key, claim: Hashable, cluster: str) -> bool:
        """A cluster for which nothing can be rendered keeps what it has."""
        contents = self._after.lasting_contents(key)
        claims = self._claims(contents, cluster) if contents else None
        return self._lists_now(key, claim, cluster) if claims is None else claim in claims

    def _lists_now(self, key: Key, claim: Hashable, cluster: str) -> bool:
        contents = self._before.contents(key) if (key, cluster) in self._running else None
        return contents is not None and not contents.compares and claim in (self._claims(contents, cluster) or ())

    def _claims(self, contents: Contents, cluster: str) -> set[Hashable] | None:
        """None if nothing can be rendered for the cluster."""
        labels = contents.labels_of(cluster)
        for name in (ANY_CLUSTER, cluster):
            if not (delivered := contents.delivered(labels, name)).failure:
                if (contents, labels) not in self._known:
                    self._known[contents, labels] = {claim for id_ in delivered.objects for claim in _claims_of(id_)}
                return self._known[contents, labels]
        return None


def _claims_of(id_: ObjectId) -> tuple[Hashable, ...]:
    """What listing an object lays claim to: the object, its namespace and its kind."""
    return id_._replace(version=""), id_.namespace, (id_.group, id_.kind)


def _claims_on(id_: ObjectId, manifest: Json) -> Iterator[tuple[Hashable, str]]:
    yield id_._replace(version=""), "it"
    if (id_.group, id_.kind) == (kinds.NAMESPACE.group, kinds.NAMESPACE.kind):
        yield id_.name, "objects in it"
    elif (id_.group, id_.kind) == (kinds.CRD.group, kinds.CRD.kind) and (kind := defined_kind(manifest)):
        yield kind, "objects of its kind"
