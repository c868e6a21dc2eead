"""Envelopes and large selections: however objects are packed into Works, each stays the same object."""

import random

import pytest

from tests.faults.proxy import Proxy
from tests.harness import config_map, eventually, pick_fixed, pick_n
from tests.harness.builders import manifest, selector
from tests.harness.objects import PREFIX, entries, envelope, event_messages, names_of, override, rolling, rule

ONE = pick_fixed("member-1")


def test_envelopes_deliver_their_contents_with_overrides_and_not_themselves(fleet):
    name, member = fleet.name, fleet.members["member-1"]
    quota = manifest("v1", "ResourceQuota", "limit", name, spec={"hard": {"pods": "1"}})
    role = manifest("rbac.authorization.k8s.io/v1", "ClusterRole", name, rules=[])
    long_name = "box-" + "x" * 100
    fleet.app(envelope(long_name, name, quota=quota), override("o", quota, rule(("replace", "/spec/hard/pods", "2"))))
    fleet.hub.create(envelope(name, "", role=role))
    outer = selector("ClusterResourceEnvelope", name, "placement.kubernetes-fleet.io", "v1beta1")
    fleet.place(ONE, selectors=[selector("Namespace", name), outer])
    selected = fleet.wait_ready()["status"]["selectedResources"]

    assert [each["kind"] for each in selected] == ["Namespace", "ClusterResourceEnvelope", "ResourceEnvelope"]
    assert member.refresh(quota)["spec"]["hard"] == {"pods": "2"}
    assert member.refresh(role)
    assert not fleet.hub.find("ResourceQuota", "limit", name)

    fleet.hub.apply(envelope(long_name, name, quota=quota, odd=manifest("example.com/v1", "Unknown", "u", name)))
    placement = fleet.wait_for("Ready", "False", "ApplyFailed", f"member-1: Unknown {name}/u")
    (failed,) = entries(placement)["member-1"]["failedPlacements"]
    assert failed["envelope"] == {"name": long_name, "namespace": name, "type": "ResourceEnvelope"}


def test_a_malformed_envelope_is_named_and_the_member_keeps_its_last_good_copy(fleet):
    name = fleet.name
    fleet.app(envelope("box", name, settings=config_map("settings", name)))
    fleet.place(ONE)
    fleet.wait_ready()
    fleet.hub.apply(envelope("box", name, settings=config_map("settings", "kube-system")))
    fleet.wait_for("Ready", "False", "WorkNotSynchronizedYet", f"the entry settings of ResourceEnvelope {name}/box")
    assert fleet.holders("ConfigMap", "settings", name) == {"member-1"}
    eventually(lambda: event_messages(fleet.hub, fleet.placement(), "WorkNotSynchronizedYet"))
    fleet.hub.apply(envelope("box", name, settings=config_map("settings", name)))
    fleet.wait_ready()


def test_two_works_for_one_envelope_are_reported_and_neither_is_deleted(hub_only):
    fleet = hub_only
    cluster = fleet.simulate("a", answer_works=True)
    fleet.app(envelope("box", fleet.name, settings=config_map("settings", fleet.name)))
    fleet.place(pick_fixed(cluster.name))
    fleet.wait_ready()
    original = next(work for work in cluster.works() if PREFIX + "envelope-name" in work["metadata"]["labels"])
    labels = original["metadata"]["labels"]
    fleet.hub.create(manifest(original["apiVersion"], "Work", "twin", cluster.namespace, labels=labels, spec={}))
    fleet.wait_for("Ready", "False", "WorkNotSynchronizedYet", "more than one Work")
    eventually(lambda: event_messages(fleet.hub, fleet.bindings()[cluster.name], "DuplicateEnvelopeWorks"))
    assert ["deletionTimestamp" in work["metadata"] for work in cluster.works()] == [False] * 3


def test_a_large_selection_is_split_and_its_parts_come_before_the_master(fleet):
    name = fleet.name
    fleet.app(*(config_map(f"big-{n}", name, {"key": str(n) * 500_000}) for n in range(3)))
    with fleet.hub.watch("ClusterResourceSnapshot", labels={PREFIX + "parent-CRP": name}) as events:
        fleet.place(ONE)
        fleet.wait_ready()
        eventually(lambda: len(events) == 3)
    assert events[-1][1]["metadata"]["annotations"][PREFIX + "number-of-resource-snapshots"] == "3"
    assert names_of(fleet.children("Work")) == [f"{name}-0", f"{name}-1", f"{name}-work"]

    fleet.hub.delete(("ClusterResourceSnapshot", f"{name}-0-1"))
    whole = [f"{name}-0-0", f"{name}-0-1", f"{name}-0-snapshot"]
    eventually(lambda: names_of(fleet.children("ClusterResourceSnapshot")) == whole)


def test_an_object_too_large_for_a_work_is_named_and_the_last_revision_stays(fleet):
    name = fleet.app()
    fleet.place(ONE)
    fleet.wait_ready()
    # Each of these characters takes six bytes as JSON.
    huge = fleet.hub.create(config_map("huge", name, {"key": "<" * 300_000}))
    fleet.wait_for("Ready", "False", "SnapshotFailed", f"ConfigMap {name}/huge")
    assert fleet.holders("ConfigMap", "settings", name) == {"member-1"}
    fleet.hub.delete(huge)
    fleet.wait_ready()


@pytest.mark.controls_hub
def test_an_object_that_changes_its_wrapping_is_in_every_revision_though_a_watch_lags(hub_only):
    fleet, name = hub_only, hub_only.app()
    plain = config_map("settings", name)
    box = envelope("box", name, settings=plain)
    with Proxy(fleet.sandbox) as link:
        fleet.sandbox.start_hub(server=link.url)
        fleet.place(pick_n(0))
        fleet.wait_ready()

        def move(old, new, lagging):
            eventually(lambda: link.stall_watches(lambda call: call.resource == lagging))
            fleet.hub.create(new)
            fleet.hub.delete(old)
            fleet.wait_for("Ready", "False", "SelectionUncertain", lagging)

        wrap, unwrap = (plain, box, "resourceenvelopes"), (box, plain, "configmaps")
        for moves in ([wrap], [unwrap], [wrap, unwrap]):
            for each in moves:
                move(*each)
            link.heal()
            fleet.wait_ready()
    revisions = [names_of(each["spec"]["selectedResources"][1:]) for each in fleet.children("ClusterResourceSnapshot")]
    assert revisions[:3] == [["settings"], ["box"], ["settings"]]
    assert all(revisions)


class Repacker:
    """Moves three objects between the hub's namespace and two envelopes, and shifts the splits with ballast."""

    def __init__(self, fleet, seed):
        self.hub, self.name, self.random = fleet.hub, fleet.name, random.Random(seed)
        self.homes = dict.fromkeys(("b", "d", "f"), "plain")
        self.ballast = set()
        self.history = []

    def wanted(self, name):
        return config_map(name, self.name)

    def step(self):
        if self.random.random() < 0.5:
            name = self.random.choice("ace")
            self.history.append(f"toggle ballast {name}")
            self.ballast ^= {name}
            heavy = config_map(name, self.name, {"key": "x" * 450_000})
            self.hub.create(heavy) if name in self.ballast else self.hub.delete(heavy)
            return
        name = self.random.choice(list(self.homes))
        old = self.homes[name]
        new = self.homes[name] = self.random.choice([each for each in ("plain", "left", "right") if each != old])
        self.history.append(f"move {name} from {old} to {new}")
        # It is added before it is removed, so it is wanted at every moment.
        for home in (new, old):
            packed = {each: self.wanted(each) for each, at in self.homes.items() if at == home}
            if home == "plain":
                (self.hub.create if home == new else self.hub.delete)(self.wanted(name))
            elif packed:
                self.hub.apply(envelope(home, self.name, **packed))
            else:
                self.hub.delete(("ResourceEnvelope", home, self.name))

    def selected(self):
        boxes = set(self.homes.values()) - {"plain"}
        return {self.name, *self.ballast, *boxes, *(name for name, at in self.homes.items() if at == "plain")}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.long
def test_a_wanted_object_is_never_deleted_however_it_is_repacked(fleet, seed):
    member, repacker = fleet.members["member-1"], Repacker(fleet, seed)
    fleet.app(*map(repacker.wanted, repacker.homes))
    fleet.place(ONE, strategy=rolling("100%"))
    fleet.wait_ready()

    def uids():
        live = [each["metadata"] for each in member.list("ConfigMap", fleet.name)]
        return {m["name"]: (m["uid"], m.get("deletionTimestamp")) for m in live if m["name"] in repacker.homes}

    def settled():
        assert {each["name"] for each in fleet.wait_ready()["status"]["selectedResources"]} == repacker.selected()
        assert set(names_of(member.list("ConfigMap", fleet.name))) & set("ace") == repacker.ballast

    before = uids()
    for _ in range(5):
        for _ in range(repacker.random.randint(1, 3)):
            repacker.step()
        eventually(settled)
        assert uids() == before, repacker.history
    eventually(lambda: not any("deletionTimestamp" in work["metadata"] for work in fleet.children("Work")))
    assert uids() == before, repacker.history
