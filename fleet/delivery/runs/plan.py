"""Works out a run's stages. Pure."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import deepcopy

from fleet.api.errors import FleetError
from fleet.api.meta import Json
from fleet.api.selectors import InvalidSelector, LabelSelector
from fleet.api.strategy import DEFAULT_DEADLINE
from fleet.api.times import parse_duration
from fleet.api.wording import listed
from fleet.delivery.runs import queries
from fleet.model.objects import FleetObjects
from fleet.model.views.binding import UNSCHEDULED, Binding, Release
from fleet.model.views.placement import Placement, placement_type
from fleet.model.views.run import AFTER, BEFORE, Run, request_name
from fleet.model.views.run_status import (
    ANALYSIS,
    APPROVAL,
    DELETE_STAGE,
    TIMED_WAIT,
    ClusterProgress,
    RunProgress,
    StageProgress,
    TaskProgress,
)
from fleet.model.views.snapshots import PolicySnapshot
from fleet.scheduler.amounts import covers
from fleet.scheduler.annotations import REPLACE
from fleet.scheduler.policy import Policy

Labels = Mapping[str, str]
_INTEGER = re.compile(r"[-+]?[0-9]+")
_NAMED = 10


class Absent(FleetError):
    """Something that the run needs is not there yet, and is worth waiting for."""


class Unfit(FleetError):
    """The run cannot be planned with its input as it is."""


def plan_in(fleet: FleetObjects, run: Run) -> RunProgress:
    def labels_of(name: str) -> Labels | None:
        cluster = fleet.cluster(name)
        return cluster.meta.labels if cluster and not cluster.meta.terminating else None

    key, strategy = run.placement, fleet.strategies.get(run.strategy)
    placement, policy = fleet.placements.get(key), fleet.latest_policy(key)
    return plan(run, placement, policy, fleet.bindings_of[key], strategy.spec if strategy else None, labels_of)


def plan(
    run: Run,
    placement: Placement | None,
    policy: PolicySnapshot | None,
    bindings: Collection[Binding],
    strategy: Json | None,
    labels_of: Callable[[str], Labels | None],
) -> RunProgress:
    """The plan, still without a revision. `labels_of` gives None for a cluster that is no member."""
    name = run.placement.name
    if placement is None or placement.meta.terminating:
        raise Absent(f"the placement {name} does not exist")
    if not placement.external:
        raise Unfit(f"the placement {name} rolls out by itself; set its spec.strategy.type to External")
    if placement.pipeline and not run.is_automatic:
        raise Unfit(f"the placement {name} has a pipeline, which starts its runs; use `fleetctl rollout` instead")
    if strategy is None:
        raise Absent(f"the strategy {run.strategy.name} does not exist")
    if policy is None or policy.placement_generation < placement.meta.generation:
        raise Absent(f"the placement {name} has not been scheduled")
    selected, dropped = _split(name, policy, bindings)
    members = {cluster: labels for cluster in selected if (labels := labels_of(cluster)) is not None}
    if leaving := sorted(selected - members.keys()):
        raise Absent(f"the scheduler has not taken {name} off {listed(leaving, _NAMED)}, which left the fleet")
    return RunProgress(
        policy_index=str(policy.index),
        cluster_count=len(selected) if policy.wanted is None else policy.wanted,
        revision="",
        apply_strategy=placement.apply_strategy,
        strategy=_as_recorded(strategy, run),
        stages=stages_for(run.meta.name, strategy, members),
        deletion=StageProgress(DELETE_STAGE, _entries(sorted(dropped))),
    )


def _as_recorded(strategy: Json, run: Run) -> Json:
    """v1alpha1 lets an Approval have a waitTime, which the schema of a run's status refuses."""
    copy = deepcopy(strategy)
    for task in (task for spec in copy["stages"] for task in tasks_in(spec, AFTER) if task["type"] == APPROVAL):
        task.pop("waitTime", None)
    for spec in copy["stages"] if run.is_automatic else ():
        spec.setdefault("progressDeadline", DEFAULT_DEADLINE)
    return copy


def _split(name: str, policy: PolicySnapshot, bindings: Collection[Binding]) -> tuple[set[str], set[str]]:
    """The clusters to update, and those to empty."""
    live = [each for each in bindings if each.is_selected and not _is_left_behind(each, policy)]
    if policy.verdict is None:
        raise Absent(f"the placement {name} has not been scheduled")
    if not policy.verdict.is_true:
        # A gang's member is scheduled once the others have been applied.
        problem = Absent if (policy.policy or {}).get("gang") else Unfit
        raise problem(f"the policy of {name} is not met ({policy.verdict.message}); add clusters or change the policy")
    if any(each.policy_snapshot != policy.meta.name for each in live):
        raise Absent(f"the scheduler has not finished with {name}")
    selected = {each.cluster for each in live}
    dropped = {each.cluster for each in bindings if each.state == UNSCHEDULED} - selected
    if not selected and not dropped:
        raise Unfit(f"the placement {name} is on no cluster; join one that fits its policy")
    staying = sum(REPLACE not in each.meta.annotations for each in live)
    if policy.wanted is not None and not staying <= policy.wanted <= len(selected):
        raise Absent(f"the placement {name} asks for {policy.wanted} clusters and has {len(selected)}")
    return selected, dropped


def _is_left_behind(binding: Binding, policy: PolicySnapshot) -> bool:
    """The scheduler gives a copy that is being replaced no new policy and no more room. A run must not wait for it."""
    if not binding.is_marked or placement_type(policy.policy) != "PickN":
        return False
    requests = Policy.from_wire(policy.policy).requests
    return binding.policy_snapshot != policy.meta.name or not covers(binding.requests, requests)


def stages_for(run: str, strategy: Json, clusters: Mapping[str, Labels]) -> list[StageProgress]:
    """Raises Unfit unless each cluster is in exactly one stage."""
    check_strategy(strategy)
    stages: list[StageProgress] = []
    stage_of: dict[str, str] = {}
    for spec in strategy["stages"]:
        name, members = spec["name"], _members(spec, clusters)
        for cluster in members:
            if (first := stage_of.setdefault(cluster, name)) != name:
                raise Unfit(f"the cluster {cluster} is in two stages, {first} and {name}; narrow one labelSelector")
        stages.append(StageProgress(name, _entries(members), _tasks(run, spec, BEFORE), _tasks(run, spec, AFTER)))
    if left_out := sorted(clusters.keys() - stage_of.keys()):
        raise Unfit(f"no stage matches {listed(left_out, _NAMED)}; add a stage, or label each cluster for one")
    return stages


def check_strategy(strategy: Json) -> None:
    """Raises Unfit for what is wrong whatever the clusters."""
    for name, count in Counter(spec["name"] for spec in strategy["stages"]).items():
        if count > 1:
            raise Unfit(f"the strategy has {count} stages named {name}; give each its own name")
    for spec in strategy["stages"]:
        name, before, after = spec["name"], tasks_in(spec, BEFORE), tasks_in(spec, AFTER)
        if before not in ([], [{"type": APPROVAL}]):
            raise Unfit(f"stage {name} may have only one Approval, without waitTime, as its beforeStageTasks")
        single = [task["type"] for task in after if task["type"] != ANALYSIS]
        if len(set(single)) < len(single):
            raise Unfit(f"stage {name} has two afterStageTasks of one type; remove one")
        if any(task["type"] == TIMED_WAIT and not wait_of(task) for task in after):
            raise Unfit(f"the TimedWait of stage {name} has no length; give it a waitTime such as 10m")
        try:
            for task in (each for each in after if each["type"] == ANALYSIS):
                queries.check(task["analysis"]["query"])
            LabelSelector.from_wire(spec.get("labelSelector") or {})
        except queries.BadQuery as error:
            raise Unfit(f"the analysis.query of stage {name} is invalid: {error}") from None
        except InvalidSelector as error:
            raise Unfit(f"the labelSelector of stage {name} is invalid: {error}") from None


def tasks_in(stage: Json, when: str) -> list[Json]:
    return stage.get(f"{when}StageTasks") or []


def deadline_of(stage: Json) -> float | None:
    return parse_duration(stage["progressDeadline"]) if "progressDeadline" in stage else None


def wait_of(task: Json) -> float:
    try:
        return parse_duration(task.get("waitTime", "0"))
    except ValueError:
        return 0.0


def _members(spec: Json, clusters: Mapping[str, Labels]) -> list[str]:
    if spec.get("labelSelector") is None:
        return []
    selector = LabelSelector.from_wire(spec["labelSelector"])
    members = sorted(name for name, labels in clusters.items() if selector.matches(labels))
    if not (key := spec.get("sortingLabelKey")):
        return members
    if unsorted := [name for name in members if not _INTEGER.fullmatch(clusters[name].get(key, ""))]:
        raise Unfit(
            f"stage {spec['name']} sorts by the label {key}; set it to an integer on {listed(unsorted, _NAMED)}"
        )
    return sorted(members, key=lambda name: int(clusters[name][key]))


def _tasks(run: str, spec: Json, when: str) -> list[TaskProgress]:
    request = request_name(run, when, spec["name"])
    return [TaskProgress(task["type"], request if task["type"] == APPROVAL else "") for task in tasks_in(spec, when)]


def _entries(clusters: Sequence[str]) -> list[ClusterProgress]:
    return [ClusterProgress(name, Release("")) for name in clusters]
