"""Today's code reads whole the kinds and the records that came with 0.2.0, and goes on from them."""

import json
from unittest import mock

import pytest

from fleet.api import names
from fleet.api.keeping import Reason
from fleet.api.meta import Key, Meta, ObjectId
from fleet.api.times import parse_time
from fleet.delivery.decide import summarize
from fleet.delivery.reading import read_placement
from fleet.delivery.record.keeping import next_record
from fleet.delivery.record.pipeline import missing_run, surplus_runs
from fleet.delivery.standing import brake_memory, plan_delivery
from fleet.hub.delivery.prometheus import Prometheus
from fleet.insight.kept import kept_rows
from fleet.member.objects.desired import Desired
from fleet.member.objects.kept import kept_from
from fleet.member.works.finished_jobs import FinishedJobs
from fleet.member.works.history import is_broken
from fleet.member.works.views import HISTORY, AppliedWork, Work
from fleet.model.decisions import clusters_to_publish
from fleet.model.health_rules import HealthRule
from fleet.model.recent_drops import recent_drops
from fleet.model.replicas.totals import Totals, current_digests
from fleet.model.views.binding import release_digest
from fleet.model.views.provenance import Provenance
from fleet.model.views.rollout import Request
from fleet.model.views.run import Run
from fleet.model.views.run_status import RunProgress
from fleet.model.views.shares import write_shares
from fleet.planning.contents import Side
from fleet.planning.hub_copy import read_export
from fleet.scheduler.amounts import read_reported
from fleet.scheduler.cycle import schedule
from tests.compatibility.releases import RELEASES, kept, named, of_kind

HOLDS = {"paused": "Paused", "frozen": "OutsideWindow", "held": "RemovalHeld"}
PLACEMENTS = [*(Key("", name) for name in ("addon", "split", "piped", "undone", *HOLDS)), Key("payments", "rates")]


@pytest.fixture(scope="module", params=[x for x in RELEASES if x.version != "0.1.0"], ids=lambda each: each.version)
def release(request):
    return request.param


def stored_placement(hub_objects, key):
    return named(hub_objects, "ResourcePlacement" if key.namespace else "ClusterResourcePlacement", *key[::-1])


def assert_written_back(stored, written):
    """Of an annotation's JSON, to which a later release may add."""
    assert kept(json.loads(stored), json.loads(written)) == json.loads(stored)


@pytest.mark.parametrize("key", PLACEMENTS, ids=str)
def test_the_selection_and_the_policy_make_nothing_new(release, hub, hub_objects, then, tmp_path, key):
    (tmp_path / "export.json").write_text(release.text("export.json"))
    state = read_export(tmp_path / "export.json")
    whole = {id_: obj for obj in hub_objects if (id_ := ObjectId.of(obj)) in state.objects}
    entries = Side(state, whole).contents(key).selection.entries
    digests = current_digests(hub.latest_revision(key), divides=bool(hub.placement(key).division))
    assert [each.digest for each in entries] == digests
    assert hub.newest_master(key).meta.annotations[names.SELECTORS_DIGEST] == hub.placement(key).selectors_digest
    assert not schedule(hub.scheduler_view.placements[key], hub.scheduler_view, then).changes


@pytest.mark.parametrize("key", PLACEMENTS, ids=str)
def test_delivery_does_nothing_and_holds_what_was_held(hub, hub_objects, then, key):
    state, status = read_placement(hub, key, then), stored_placement(hub_objects, key)["status"]
    assert kept(status.get("rollout", {}), state.record.to_wire()) == status.get("rollout", {})
    assert next_record(state)[0] == state.record
    assert brake_memory(state) == state.placement.recent_losses
    assert (missing_run(state), list(surplus_runs(state))) == (None, [])
    plan = plan_delivery(state)
    assert plan.granted == []
    now, before = ([x._replace(message="") for x in each] for each in (summarize(plan.held), state.placement.holds))
    assert now == before
    if key.name in HOLDS:
        assert {each.reason for each in now} == {HOLDS[key.name]}


def test_a_held_removal_keeps_its_token_and_its_start(hub):
    held = hub.placement(Key("", "held"))
    (hold,) = held.holds
    assert hold.token
    assert hold.clusters == ("member-1", "member-2")
    assert_written_back(held.meta.annotations[names.RECENT_LOSSES], held.recent_losses.to_annotation())


def test_a_failed_release_stays_rejected_with_its_measurements(hub, hub_objects):
    record = hub.placement(Key("", "piped")).rollout
    assert [(x.edition.revision, x.outcome) for x in record.attempts] == [(0, "Succeeded"), (1, "RolledBack")]
    assert (record.safe, record.rejection) == record.attempts
    for attempt, result in zip(record.attempts, ("Good", "Bad"), strict=True):
        stored = named(hub_objects, "ClusterStagedUpdateRun", attempt.run)
        assert Run.of(stored).is_automatic
        assert kept(stored["status"], RunProgress.from_wire(stored["status"], "piped").to_wire()) == stored["status"]
        (task,) = stored["status"]["stagesStatus"][0]["afterStageTaskStatus"]
        assert {each["result"] for each in task["analysis"]["measurements"]} == {result}
    spec = named(hub_objects, "AnalysisProvider", "metrics")["spec"]["prometheus"]
    assert Prometheus.of(spec, {}).url.startswith(spec["url"])


def test_an_undo_is_not_done_again(hub, then):
    undone = hub.placement(key := Key("", "undone"))
    stored = undone.meta.annotations[names.ROLLOUT_REQUEST]
    assert_written_back(stored, Request.parse(stored).to_annotation())
    assert undone.request is None
    assert (undone.rollout.rejection.edition.revision, undone.rollout.rejection.outcome) == (1, "Undone")
    assert [count for _, count in recent_drops(hub.newest_master(key), then)] == [1]


def test_a_pause_is_in_the_annotation_and_in_the_record(hub):
    paused = hub.placement(Key("", "paused"))
    assert (paused.meta.annotations[names.PAUSED], paused.rollout.paused, paused.is_paused) == ("true", True, True)


def test_a_binding_remembers_its_release_and_what_came_before(hub):
    fallbacks = []
    for binding in (each for each in hub.bindings.values() if each.release.snapshot):
        assert binding.history.release == release_digest(binding.release, binding.apply_strategy)
        if stored := binding.meta.annotations.get(names.PROVENANCE):
            provenance = Provenance.among(binding.meta.annotations)
            assert_written_back(stored, provenance.to_annotation())
            fallbacks.append(provenance.fallback)
    assert any(fallbacks)


def test_divided_replicas_keep_their_total_and_their_shares(hub, hub_objects):
    master = hub.newest_master(split := Key("", "split"))
    totals = Totals.on(master)
    assert_written_back(master.meta.annotations[names.REPLICAS], totals.to_annotation())
    assert (master.index, [each.replicas for each in totals.workloads], len(totals.rescaled)) == (0, [6], 1)
    assert {x.cluster: x.shares[0].replicas for x in hub.bindings_of[split]} == {"member-1": 2, "member-2": 4}
    for binding in hub.bindings_of[split]:
        stored = named(hub_objects, "ClusterResourceBinding", binding.meta.name)
        assert write_shares(binding.shares) == stored["spec"]["shares"]
        assert binding.history.shares == binding.shares


def test_a_dependency_is_known_from_both_ends(hub):
    assert hub.placement(Key("", "split")).depends_on == (Key("", "addon"),)
    assert [each.meta.name for each in hub.dependents_of[Key("", "addon")]] == ["split"]


def test_windows_open_when_they_did(hub, then):
    freeze, weeknights = (hub.windows.get(Key("", name)) for name in ("freeze", "weeknights"))
    assert (freeze.denies, freeze.fault, weeknights.denies, weeknights.fault) == (True, "", False, "")
    assert freeze.next_span(then) == (parse_time("2020-01-01T00:00:00Z"), parse_time("2100-01-01T00:00:00Z"))
    monday_night = parse_time("2030-01-07T21:00:00Z"), parse_time("2030-01-08T01:00:00Z")
    assert weeknights.next_span(parse_time("2030-01-05T12:00:00Z")) == monday_night


def test_a_tenant_keeps_its_limits_its_use_and_its_account(hub, hub_objects):
    (tenant,) = hub.scheduler_view.tenants_of("payments")
    assert (tenant.fault, tenant.max_priority, len(tenant.tolerations)) == ("", 100, 1)
    assert (tenant.quota, tenant.reported_use) == (read_reported({"cpu": "2"}), read_reported({"cpu": "500m"}))
    writers = {Work.of(each).writer for each in of_kind(hub_objects, "Work")}
    assert writers == {"", "system:serviceaccount:payments:deployer"}


def test_agents_have_the_health_rule_whole(hub_objects):
    rule = HealthRule.of(named(hub_objects, "HealthRule", "certificates"))
    assert rule.faults() == {}
    for cluster in (each for each in hub_objects if each["kind"] == "InternalMemberCluster"):
        assert cluster["spec"]["healthRules"] == [rule.to_wire()]
    assert rule.judge({"metadata": {}, "status": {"phase": "Issued"}}).state == "current"


def test_a_published_decision_stays_as_it_is(hub, hub_objects):
    stored = named(hub_objects, "ClusterDecision", "addon", "decisions")["status"]["decisions"]
    assert clusters_to_publish(hub, hub.placement(Key("", "addon")), ()) == [each["clusterName"] for each in stored]


def test_a_kept_claim_is_still_known_as_kept(release, hub):
    claim = named(release.objects("member-1"), "PersistentVolumeClaim", "data", "store")
    assert kept_from(claim) == Key("", "store")
    (row,) = (each for each in kept_rows(hub) if each["kind"] == "PersistentVolumeClaim")
    assert (row["cluster"], row["name"], row["placement"]) == ("member-1", "data", "store")
    assert Reason(row["reason"]) == Meta.of(claim).annotations[names.KEPT_REASON]


def test_the_agent_continues_each_works_history_and_runs_no_job_again(release, hub_objects):
    applied = {
        each["metadata"]["name"]: AppliedWork.of(each) for each in of_kind(release.objects("member-1"), "AppliedWork")
    }
    works = [Work.of(each) for each in of_kind(hub_objects, "Work")]
    works = [each for each in works if each.meta.namespace == names.member_namespace("member-1")]
    for work in works:
        assert applied[work.name].history == work.history
        assert str(work.history) == applied[work.name].meta.annotations[HISTORY]
        assert not is_broken(applied[work.name], work)

    ((work, job),) = ((work, each) for work in works for each in work.manifests if each.identity.kind == "Job")
    assert work.has_waves
    spec_hash = Desired(job.parse(), applied[work.name].owner, work.strategy).hash
    # The AppliedWork and the Work's status each hold the record, and either must be enough.
    without_status = Work.of(named(hub_objects, "Work", work.name, work.meta.namespace) | {"status": {}})
    for known, reporting in ((applied, without_status), ({}, work)):
        ledger = mock.Mock(get=known.get, all=known.values)
        assert not FinishedJobs(ledger, mock.Mock()).ending(reporting, job.identity, spec_hash).has_failed
