"""Today's hub, started on what a release stored, reads all of it and finds nothing to make again."""

import base64

import pytest

from fleet.api import kinds, names
from fleet.api.canonical import json_hash
from fleet.api.meta import Key, Meta, ObjectId
from fleet.api.models import KINDS
from fleet.api.openapi import structural_schema
from fleet.api.policy_hash import policy_hash
from fleet.descheduling.journal import Journal
from fleet.descheduling.moves import Mark
from fleet.insight.explain import explain
from fleet.insight.listings import LISTINGS
from fleet.insight.status import status_of
from fleet.manifests.documents import walk
from fleet.model.lineage import lineage_of_works
from fleet.model.overrides.matching import override_keys
from fleet.model.selection.published import read_rules
from fleet.model.views import eviction as evictions
from fleet.model.views import run as runs
from fleet.model.views.snapshots import resource_hash
from fleet.model.works.metadata import annotations_of, inputs_digest, labels_of, tenant_annotations
from fleet.model.works.render import Destination, render
from fleet.planning.contents import Side
from fleet.planning.hub_copy import read_export
from fleet.scheduler.binding import REPLACE, Binding, binding_name
from fleet.scheduler.cycle import schedule
from fleet.validation.schema import check
from tests.compatibility.releases import kept, named, of_kind

PLACEMENTS = [*(Key("", name) for name in ("bulk", "mover", "shop", "team", "trainer")), Key("team", "flags.v1")]
BEHIND = {"piped", "undone", "paused", "frozen"}
"""From 0.2.0 on, the scene keeps these off their latest release."""
FOR_PEOPLE = {"message", "summary", "scheduling", "reason"}


def test_the_schemas_refuse_and_drop_nothing(release, hub_objects):
    models = {kind.resource.kind: kind.model for kind in KINDS}
    stored = [each for each in (*hub_objects, *release.objects("member-1")) if each["kind"] in models]
    then_served = {line.split()[1] for line in release.text("surface.txt").splitlines() if line.startswith("kind ")}
    assert {each["kind"] for each in stored} == then_served
    schemas = {kind: structural_schema(models[kind]) for kind in then_served}
    for obj in stored:
        bare = obj | {"metadata": {"name": obj["metadata"]["name"]}}
        assert check(bare, schemas[obj["kind"]]) == [], ObjectId.of(obj)


@pytest.mark.parametrize("key", PLACEMENTS, ids=str)
def test_the_selection_makes_no_new_revision(release, hub, hub_objects, tmp_path, key):
    (tmp_path / "export.json").write_text(release.text("export.json"))
    state = read_export(tmp_path / "export.json")
    whole = {id_: obj for obj in hub_objects if (id_ := ObjectId.of(obj)) in state.objects}
    entries, stored = Side(state, whole).contents(key).selection.entries, hub.latest_revision(key)
    assert [x.id for x, digest in zip(entries, stored.digests, strict=True) if not x.is_stored_as(digest)] == []
    assert resource_hash(stored.bodies()) == stored.master.meta.annotations[names.RESOURCE_HASH]
    assert names.resource_snapshot_name(key.name, stored.index) == stored.name


@pytest.mark.parametrize("key", PLACEMENTS, ids=str)
def test_the_policy_makes_no_new_snapshot_and_no_new_decision(hub, hub_objects, then, key):
    stored = named(hub_objects, kinds.family_of(key.namespace).policy_snapshot.kind, f"{key.name}-0", key.namespace)
    assert policy_hash(hub.placement(key).policy) == base64.b64decode(stored["spec"]["policyHash"]).decode()
    assert hub.latest_policy(key).verdict.is_true
    placement = hub.scheduler_view.placements[key]
    assert not schedule(placement, hub.scheduler_view, then).changes
    stored_names = {each.cluster: each.meta.name for each in hub.bindings_of[key]}
    assert stored_names
    assert {cluster: binding_name(placement, cluster, []) for cluster in stored_names} == stored_names


def test_the_overrides_make_no_new_snapshot(hub, hub_objects):
    for obj in of_kind(hub_objects, "ResourceOverride"):
        override = hub.overrides.get(key := Meta.of(obj).key)
        (snapshot,) = hub.override_snapshots_of[key]
        assert (snapshot.index, snapshot.latest, snapshot.spec.digest) == (0, True, override.spec.digest)
        stored = named(hub_objects, f"{obj['kind']}Snapshot", snapshot.meta.name, key.namespace)
        assert json_hash(override.spec.wire) == base64.b64decode(stored["spec"]["overrideHash"]).decode()


def test_the_bindings_need_no_rollout_and_render_to_the_stored_works(hub, hub_objects):
    made = {}
    for binding in (each for each in hub.bindings.values() if each.release.snapshot):
        is_latest = binding.release == hub.releases.latest(binding.placement).release(binding.cluster)
        assert is_latest != (binding.placement.name in BEHIND), binding.meta.name
        revision = hub.revision(binding.placement, binding.release.snapshot)
        labels = dict(binding.release.inputs.cluster_labels) if binding.release.inputs else {}
        overrides = [hub.override_snapshots.get(key) for key in override_keys(binding.release)]
        works = render(revision, Destination(binding.cluster, labels, overrides, binding.shares))
        lineage = lineage_of_works(binding, revision.master)
        for work in works:
            annotations = annotations_of(binding, f"{inputs_digest(binding, labels)}/{len(works)}", work, lineage)
            annotations |= tenant_annotations(hub.scheduler_view, binding.meta.namespace)
            made[binding.cluster, work.name] = work.digest, labels_of(binding, revision.index, work), annotations
    stored = {(x.cluster, x.meta.name): (x.digest, x.meta.labels, x.meta.annotations) for x in hub.works.values()}
    assert len(stored) == len(of_kind(hub_objects, "Work"))
    assert made == stored


def test_a_run_goes_on_from_where_it_waited(hub_objects):
    stored = named(hub_objects, "StagedUpdateRun", "waiting", "team")
    run = runs.Run.of(stored)
    assert [each.name for each in run.progress.clusters()] == ["member-1", "member-2"]
    assert kept(stored["status"], run.progress.to_wire()) == stored["status"]
    request = named(hub_objects, "ApprovalRequest", runs.request_name("waiting", runs.AFTER, "staging"), "team")
    wanted = runs.request_fields(run.meta, runs.AFTER, "staging")
    assert kept(wanted, request) == wanted
    assert not runs.Approval.of(request).granted


def test_what_has_ended_is_not_done_again(hub_objects):
    run = runs.Run.of(named(hub_objects, "ClusterStagedUpdateRun", "ended"))
    assert run.ending.is_true
    assert runs.Receipt.on(run.meta).succeeded is True
    assert runs.Approval.of(named(hub_objects, "ClusterApprovalRequest", "ended-after-staging")).accepted
    eviction = evictions.Eviction.of(named(hub_objects, kinds.EVICTION.kind, "refused"))
    assert eviction.executed is False
    assert evictions.Receipt.on(eviction.meta).executed is False


def test_a_move_goes_on(hub, hub_objects):
    journal, mover = Journal(), Key("", "mover")
    journal.restore("movers", named(hub_objects, "DeschedulingPolicy", "movers")["status"])
    (move,) = journal.open[mover]
    assert (move.source, move.target, move.phase) == ("member-1", "member-2", "Moving")
    mark = Mark.parse(hub.bindings.get(Key("", move.binding)).meta.annotations[REPLACE])
    assert (mark.policy, mark.trigger) == ("movers", "AffinityViolated")
    replaced = {each.cluster: each.replaces for each in hub.scheduler_view.bindings_of(mover)}
    assert replaced == {"member-1": "", "member-2": move.binding}


def test_a_binding_keeps_its_reservation_and_its_groups(hub_objects):
    (stored,) = (x for x in hub_objects if x["kind"] == "ClusterResourceBinding" and "requests" in x["spec"])
    binding = Binding.from_wire(stored)
    assert binding.claimed == named(hub_objects, "CapacityReservation", "trainer")["metadata"]["uid"]
    assert (binding.retention.key, binding.retention.ttl, binding.groups) == ("trainer", 600, ("apart",))


def test_the_hubs_own_flags_are_read_back(hub_objects):
    home = Meta.of(named(hub_objects, "Namespace", "fleet-system"))
    assert read_rules(home.annotations).skipped_namespaces == {"private"}


def test_fleetctl_gives_the_answers_that_the_release_gave(release, hub, then):
    for question, stored in release.json("answers.json").items():
        command, subject, *_ = question.split()
        if command == "get":
            answer = {"items": LISTINGS[subject].rows(hub, then)}
        else:
            answer = {"status": status_of, "explain": explain}[command](hub, Key("", subject), then)
        # A heartbeat can arrive between the answers and the reading of the objects.
        assert facts(stored).items() <= facts(answer).items(), question


def facts(answer):
    """Each value by its path. Of a text for people or a heartbeat, only that it is there."""
    leaves = ((path, value) for path, value in walk(answer) if not isinstance(value, dict))
    return {
        path: len(value) if isinstance(value, list) else path[-1] in {*FOR_PEOPLE, "heartbeat"} or value
        for path, value in leaves
    }
