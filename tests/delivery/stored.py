"""A FleetState of stored objects, for the rules that look into revisions, annotations and other placements."""

import itertools

from fleet.api import kinds, names
from fleet.api.meta import Key
from fleet.api.sparing import mark_of
from fleet.api.times import format_time
from fleet.delivery.reading import Circumstances, read_placement
from fleet.delivery.sparing import to_spare
from fleet.delivery.standing import brake_memory, plan_delivery
from fleet.model.recent_drops import note_on_next
from fleet.model.state import FleetState
from fleet.model.stores import Stores
from tests.harness import builders
from tests.insight.builders import NOW, WEB, binding, condition, member, placed, stored

LONG_AGO = NOW - 3600


def maps(count, start=0):
    return [builders.config_map(f"map-{number}", "web") for number in range(start, start + count)]


class Stored:
    """Its placements have no rolling limits, so only the brake holds anything. Clusters are named by letters."""

    def __init__(self, clusters="abcdefghij"):
        self._stores, self._versions, self.now = Stores(), itertools.count(1), LONG_AGO
        self.fleet = FleetState(self._stores, lambda: self.now)
        self._objects, self.awaiting_a_run = {}, {}
        self.put(*(member(name, {"env": "prod"}, period=600) for name in clusters))
        self.wait(NOW - LONG_AGO)
        self.put(*(member(name, {"env": "prod"}, period=600, age=-1) for name in clusters))

    def put(self, *objects):
        for obj in objects:
            obj["metadata"]["resourceVersion"] = str(next(self._versions))
            obj["metadata"].setdefault("creationTimestamp", format_time(self.now))
            self._objects[obj["kind"], Key.of(obj)] = obj
            self._stores.put(obj)

    def wait(self, seconds):
        self.now += seconds
        return self

    def place(self, on, policy=None, objects=None, key=WEB, **spec):
        """A placement that has served on these clusters for an hour."""
        self.now -= 3600
        spec.setdefault("strategy", {"rollingUpdate": {"maxUnavailable": "100%", "maxSurge": "100%"}})
        placement, snapshot, _ = placed(policy, on, key=key, **spec)
        self.put(placement, snapshot)
        self.revise(maps(1) if objects is None else objects, key=key)
        self.bind(on, key=key)
        return self.wait(3600)

    def bind(self, clusters, key=WEB, generation=2, policy=0, **fields):
        for cluster in clusters:
            made = binding(cluster, key=key, **fields)
            made["metadata"] |= {"generation": generation, "uid": f"uid-{next(self._versions)}"}
            made["spec"]["schedulingPolicySnapshotName"] = f"{key.name}-{policy}"
            for each in made["status"]["conditions"]:
                each["observedGeneration"] = generation
            if before := self._objects.get((made["kind"], Key.of(made))):
                made["metadata"] |= {field: before["metadata"][field] for field in ("creationTimestamp", "uid")}
            self.put(made)
        return self

    def drop(self, clusters, *, fulfilled=True, add=""):
        """What the scheduler does after an edit of the policy."""
        snapshot = self._objects[kinds.CLUSTER_SCOPED.policy_snapshot.kind, Key("", "web-0")]
        snapshot["metadata"]["creationTimestamp"] = format_time(self.now)
        snapshot["status"]["conditions"] = [] if fulfilled is None else [condition("Scheduled", fulfilled)]
        self.put(snapshot)
        self.bind(add, state="Scheduled", revision=None, generation=1)
        return self.bind(clusters, state="Unscheduled", policy="earlier")

    def revise(self, objects, key=WEB):
        latest = self.fleet.latest_revision(key)
        notes = {names.SELECTORS_DIGEST: self.fleet.placement(key).selectors_digest}
        notes |= note_on_next(latest.master, len(latest.identities), len(objects), self.now) if latest else {}
        index = latest.index + 1 if latest else 1
        labels = {names.PARENT_PLACEMENT: key.name, names.IS_LATEST: "true", names.RESOURCE_INDEX: str(index)}
        name = Key(key.namespace, names.resource_snapshot_name(key.name, index))
        kind, metadata = kinds.family_of(key.namespace).resource_snapshot, {"labels": labels, "annotations": notes}
        self.put(stored(kind.new(name, metadata=metadata, spec={"selectedResources": objects})))
        return self

    def edit(self, key=WEB, **metadata):
        placement = self._objects[kinds.family_of(key.namespace).placement.kind, key]
        notes = placement["metadata"].get("annotations", {}) | metadata.pop("annotations", {})
        placement["metadata"] |= metadata | {"annotations": {k: v for k, v in notes.items() if v is not None}}
        self.put(placement)
        return self

    def amend(self, kind, key, part, **fields):
        obj = self._objects[kind.kind, key]
        self.put(obj | {part: obj.get(part, {}) | fields})

    def annotate(self, name, value, key=WEB):
        return self.edit(key, annotations={name: value})

    def delete(self, *keys):
        for key in keys or [WEB]:
            self.edit(key, deletionTimestamp=format_time(self.now))
        return self

    def remove(self, kind, key):
        self._stores.store(kind).remove(key, self._objects.pop((kind.kind, key))["metadata"]["uid"])
        return self

    def empty(self, clusters):
        for cluster in clusters:
            self.remove(kinds.CLUSTER_SCOPED.binding, Key("", f"web-{cluster}"))
        return self

    def _read(self, key, **given):
        return read_placement(self.fleet, key, self.now, Circumstances(awaiting_a_run=self.awaiting_a_run.get, **given))

    def decide(self, key=WEB, **given):
        """As the controller does: the brake's memory is stored first."""
        while True:
            state = self._read(key, **given)
            if (memory := brake_memory(state)) == state.placement.recent_losses:
                return plan_delivery(state)
            self.annotate(names.RECENT_LOSSES, memory.to_annotation(), key)

    def held(self, key=WEB, **given):
        """By reason, the clusters that wait."""
        waiting = {}
        for intent, hold in self.decide(key, **given).held:
            waiting[hold.reason] = waiting.get(hold.reason, "") + intent.copy.cluster
        return waiting

    def spared(self, key=WEB):
        """By cluster, the numbers of the `maps` that a granted change tells the agent to keep, or "*"."""
        state = self._read(key)
        numbers = {mark_of("", "ConfigMap", "web", f"map-{number}"): str(number) for number in range(10)}
        spared = {}
        for intent in self.decide(key).granted:
            if marks := to_spare(intent, self.fleet.bindings.get(Key(key.namespace, intent.copy.name)), state):
                spared[intent.copy.cluster] = "".join(sorted(numbers.get(each, each) for each in marks.split()))
        return spared

    def token(self, key=WEB, **given):
        (token,) = {hold.token for _, hold in self.decide(key, **given).held}
        return token

    def confirm(self, key=WEB, **given):
        return self.annotate(names.CONFIRM_REMOVAL, self.token(key, **given), key)
