"""Whether a copy with divided replicas runs any pod of what a release changes."""

from collections.abc import Callable
from functools import cache

from fleet.api.meta import Json, ObjectId
from fleet.api.pods import pod_templates
from fleet.delivery.state import PlacementState
from fleet.model.views.binding import Binding
from fleet.model.views.shares import is_idle, workload_name


def tries_nothing(state: PlacementState) -> Callable[[Binding], bool]:
    """A workload with no replica is available with any release."""

    @cache
    def templates(snapshot: str) -> dict[str, list[Json]]:
        revision = state.fleet.revision(state.key, snapshot)
        objects = revision.manifests() if revision else ()
        return {workload_name(ObjectId.of(each)): list(pod_templates(each)) for each in objects}

    def check(binding: Binding) -> bool:
        absent, own = {x.workload for x in binding.served_shares if not x.replicas}, binding.release.snapshot
        behind = (each for each in state.running if each.release.snapshot != own) if absent else ()
        return is_idle(binding.served_shares) or any(
            templates(own).get(share.workload) != templates(copy.release.snapshot).get(share.workload)
            for copy in behind
            for share in copy.shares
            if share.replicas and share.workload in absent
        )

    return check
