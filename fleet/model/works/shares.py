"""Writes a cluster's shares into its manifests."""

import orjson

from fleet.api.canonical import canonical_json
from fleet.api.meta import Json, ObjectId
from fleet.model.overrides.patching import OverrideFailed
from fleet.model.replicas.workloads import give, is_exempt, numbers_in, scale_target
from fleet.model.views.shares import Share, Shares, workload_name

Manifests = list[tuple[ObjectId, bytes]]


class OverridesShare(OverrideFailed):
    pass


def check_override(before: bytes, after: Json, shares: Shares) -> None:
    name = workload_name(id_ := ObjectId.of(after))
    for share in (each for each in shares if each.workload == name and not is_exempt(after)):
        if numbers_in(orjson.loads(before), share) != numbers_in(after, share):
            raise OverridesShare(
                f"an override sets the replicas of {id_}, which the placement divides; "
                "use min and max in policy.replicas instead"
            )


def give_shares(groups: list[Manifests], shares: Shares) -> None:
    """In place. A workload that an autoscaler scales is created with that one's minimum."""
    autoscaled = _give(groups, {each.workload: each for each in shares})
    _give(groups, {name: share for name, share in autoscaled.items() if name.startswith("apps/")})


def _give(groups: list[Manifests], shares: dict[str, Share]) -> dict[str, Share]:
    autoscaled = {}
    for manifests in groups if shares else ():
        for position, (id_, body) in enumerate(manifests):
            if (share := shares.get(workload_name(id_))) and not is_exempt(obj := orjson.loads(body)):
                give(obj, share)
                manifests[position] = id_, canonical_json(obj)
                if target := scale_target(obj):
                    autoscaled[target] = Share(target, share.replicas)
    return autoscaled
