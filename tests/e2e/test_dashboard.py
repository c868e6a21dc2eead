"""`fleetctl dashboard` in Chromium."""

import base64
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest
import yaml
from playwright.sync_api import expect

from fleet.api import kinds
from fleet.api.meta import Key
from tests.harness import deployment, pick_all, pick_fixed, pick_n
from tests.harness.browser import browser as browser
from tests.harness.browser import visit
from tests.harness.builders import manifest
from tests.harness.cli import FLEETCTL, assert_explained, fleetctl
from tests.harness.objects import rolling
from tests.harness.releases import Released
from tests.harness.shares import weights
from tests.harness.staged import APPROVAL, Staged, stage
from tests.harness.teams import Team

pytestmark = pytest.mark.alone

RBAC = "rbac.authorization.k8s.io/v1"


@contextmanager
def serving(kubeconfig, *flags):
    command = [FLEETCTL, "dashboard", "--kubeconfig", kubeconfig, *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:"), process.stderr.read()
            yield address
            process.send_signal(signal.SIGINT)
            assert process.wait(10) == 130
            assert process.stderr.read().splitlines()[1:] in ([], [""])
        finally:
            process.kill()


@pytest.fixture(scope="module")
def address(browser, sandbox):
    with serving(sandbox.kubeconfig("hub"), "--allow-changes") as served:
        yield served


@pytest.fixture
def frames():
    return []


@pytest.fixture
def page(browser, address, frames):
    with visit(browser, address, frames) as opened:
        loaded_at = opened.evaluate("performance.timeOrigin")
        yield opened
        assert opened.evaluate("performance.timeOrigin") == loaded_at, "The page was reloaded"


def cell(page, placement, cluster, words):
    return page.get_by_role("gridcell", name=re.compile(f"^{placement.replace('/', '.')} on {cluster}: {words}"))


def go(page, link):
    page.get_by_role("link", name=re.compile(f"^{link}")).first.click()


def test_a_rollout_advances_and_a_broken_image_shows_its_cause(page, fleet, name):
    page.get_by_role("searchbox", name="Placement").fill(name)
    fleet.app(deployment("web", name))
    fleet.place(pick_fixed("member-1", "member-2"), strategy={"rollingUpdate": {"maxUnavailable": 1}})
    expect(cell(page, name, "member-[12]", "Ready, revision 0")).to_have_count(2)
    expect(cell(page, name, "member-3", "not placed")).to_be_visible()
    fleet.hub.apply(deployment("web", name, image="web:2"))
    expect(cell(page, name, "member-[12]", "Ready, revision 1")).to_have_count(2)

    fleet.hub.apply(deployment("web", name, image="web:broken"))
    expect(cell(page, name, "member-[12]", "Held, revision 1, behind 2")).to_have_count(1)
    cell(page, name, "member-[12]", "Unavailable, revision 2").click()
    problems = page.get_by_role("region", name="Failing and drifted objects")
    expect(problems).to_contain_text(f"Deployment {name}/web")
    expect(problems).to_contain_text("Unavailable")
    expect(problems).to_contain_text("A pod cannot pull the image web:broken.")
    why = page.get_by_role("region", name="Why these clusters")
    expect(why).to_contain_text("maxUnavailable is 1")
    expect(why).to_contain_text("NotNamed")


def test_drift_names_a_secrets_field_and_never_sends_its_data(page, frames, fleet, name):
    values = ["hub-password-1234", "member-password-5678"]
    fleet.app(manifest("v1", "Secret", "login", name, stringData={"password": values[0]}))
    fleet.place(pick_fixed("member-1"), strategy={"applyStrategy": {"whenToApply": "IfNotDrifted"}})
    page.get_by_role("searchbox", name="Placement").fill(name)
    cell(page, name, "member-1", "Ready").click()
    fleet.members["member-1"].patch(("Secret", "login", name), {"stringData": {"password": values[1]}})
    expect(page.get_by_role("region", name="Failing and drifted objects")).to_contain_text("/data/password")
    sent = "".join(frames)
    assert "/data/password" in sent
    assert not [each for each in values if each in sent or base64.b64encode(each.encode()).decode() in sent]


def test_an_approval_releases_a_stage(page, hub_only, name):
    staged = Staged(hub_only)
    staged.join(a="canary", b="prod")
    staged.set_up(stage("canary"), stage("prod", before=[APPROVAL]))
    run = staged.run()
    go(page, "Runs")
    card = page.get_by_role("article", name=f"{name}-r")
    card.get_by_role("button", name="Approve prod").click()
    page.get_by_role("dialog").get_by_role("button", name="Cancel").click()
    assert staged.revisions() == {"a": 0, "b": None}
    card.get_by_role("button", name="Approve prod").press("Enter")
    page.get_by_role("dialog").get_by_role("button", name="Approve").click()
    staged.wait(run, "Succeeded")
    assert staged.revisions() == {"a": 0, "b": 0}
    expect(card.locator("header")).to_contain_text("Succeeded")
    expect(card.get_by_role("button")).to_have_count(0)


def confirm(page, action):
    page.get_by_role("main").get_by_role("button", name=action).click()
    page.get_by_role("dialog").get_by_role("button", name=action).click()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_an_operator_pauses_reads_the_diff_undoes_and_confirms_a_removal(page, address, fleet, name):
    app = Released(fleet)
    app.push(1, replicas=3)
    app.place(rolling(1), weights(staging=1, prod=1)).wait()
    page.goto(f"{address}#/placement?name={name}")
    expect(page.get_by_role("table", name="Bindings")).to_contain_text("web: 1")
    confirm(page, "Pause")
    app.push(2, replicas=3)
    expect(page.get_by_role("region", name="Held changes")).to_contain_text("Paused")
    page.get_by_text("What revision 1 changed").click()
    expect(page.get_by_role("region", name="Releases")).to_contain_text('"web:1" -> "web:2"')
    confirm(page, "Resume")
    app.wait()
    confirm(page, "Undo")
    app.reaches("1", "1", "1")

    app.push(3, replicas=3)
    fleet.hub.patch(app.placement(), {"spec": {"policy": pick_all({"env": "prdo"})}})
    expect(page.get_by_role("region", name="Held changes")).to_contain_text("RemovalHeld")
    confirm(page, "Confirm the removal")
    app.reaches(None, None, None)


def test_a_team_sees_its_namespace_with_no_other_right(browser, fleet, tmp_path):
    team = Team(fleet)
    team.onboard()
    fleet.hub.create(deployment("web", team.name))
    fleet.hub.create(team.placement(pick_fixed("member-1")))
    with (
        serving(team.kubeconfig(team.user("view"), tmp_path), "-n", team.name) as address,
        visit(browser, address) as page,
    ):
        cell(page, f"{team.name}/web", "member-1", "Ready, revision 0").click()
        expect(page.get_by_role("region", name="Rollout")).to_contain_text("1 of 1 cluster ready")
        expect(page.get_by_role("alert")).to_be_hidden()
        expect(page.get_by_role("link", name="Scheduling")).to_have_count(0)
        expect(page.get_by_role("button", name="Pause")).to_have_count(0)


def test_capacity_gangs_and_groups_are_shown(page, hub_only, name):
    cluster = hub_only.simulate("a", capacity={"cpu": "10"}, answer_works=True)
    booking = {"clusterName": cluster.name, "requests": {"cpu": "1"}, "key": "later"}
    hub_only.hub.create(kinds.CAPACITY_RESERVATION.new(Key("", name), spec=booking))
    hub_only.hub.create(kinds.GROUP.new(Key("", name), spec={"limits": [{"max": 1}]}))
    hub_only.hub.create(kinds.GANG.new(Key("", name), spec={"minMembers": 2}))
    hub_only.app()
    hub_only.place(pick_n(1, hub_only.simulated_labels, requests={"cpu": "4"}, groups=[name]))
    go(page, "Clusters")
    page.get_by_role("searchbox", name="Cluster").fill(f"simulated-by={name}")
    expect(page.get_by_role("row", name=cluster.name)).to_contain_text("4 placed · 1 reserved · 5 free")
    go(page, "Scheduling")
    freeze = {"type": "Deny", "until": "2100-01-01T00:00:00Z", "placementSelector": {"matchLabels": {"no": "such"}}}
    hub_only.hub.create(kinds.MAINTENANCE_WINDOW.new(Key("", name), spec=freeze))
    Team(hub_only, f"{name}-team").onboard(quota={"cpu": "3"})
    for region, words in (("Windows", "In force"), ("Tenants", "cpu 0 of 3")):
        expect(page.get_by_role("region", name=region).get_by_role("row", name=name)).to_contain_text(words)
    for region, words in (("Gangs", "0 of 2"), ("Groups", "at most 1 per cluster"), ("Reservations", "cpu 1")):
        expect(page.get_by_role("region", name=region).get_by_role("row", name=name)).to_contain_text(words)


@pytest.mark.long
def test_missing_rights_show_as_such_and_the_page_fills_once_they_are_granted(browser, hub_only, sandbox, tmp_path):
    hub, name = hub_only.hub, hub_only.name
    cluster = hub_only.simulate("a")
    rule = {"apiGroups": [kinds.CLUSTER_GROUP], "resources": ["*"], "verbs": ["list", "watch"]}
    role = hub.create(manifest(RBAC, "ClusterRole", name, rules=[rule]))
    account = {"kind": "ServiceAccount", "name": name, "namespace": name}
    grant = {"roleRef": {"kind": "ClusterRole", "name": name}, "subjects": [account]}
    hub_only.app(manifest("v1", "ServiceAccount", name, name))
    hub.create(manifest(RBAC, "ClusterRoleBinding", name, **grant))
    token = hub.request("POST", hub.path("ServiceAccount", name, name) + "/token", {"spec": {}})["status"]["token"]
    config = yaml.safe_load(sandbox.kubeconfig("hub").read_text())
    config["users"][0]["user"] = {"token": token}
    (tmp_path / "config").write_text(yaml.safe_dump(config))

    with serving(tmp_path / "config") as address, visit(browser, address) as page:
        expect(page.get_by_role("alert")).to_contain_text("Rights are missing")
        expect(page.get_by_role("alert")).to_contain_text("clusterresourceplacements")
        expect(page.get_by_role("main")).to_contain_text("Not known")
        expect(page.get_by_role("main")).not_to_contain_text("No placements")
        go(page, "Clusters")
        page.get_by_role("searchbox", name="Cluster").fill(name)
        expect(page.get_by_role("row", name=cluster.name)).to_contain_text("Ready")
        groups = [kinds.CLUSTER_GROUP, kinds.PLACEMENT_GROUP, kinds.SCHEDULING_GROUP, kinds.DELIVERY_GROUP]
        hub.patch(role, {"rules": [rule | {"apiGroups": groups}]})
        expect(page.locator("#contact")).to_have_text("Live")
        expect(page.get_by_role("alert")).to_be_hidden()


@pytest.mark.long
def test_a_lost_hub_shows_with_the_age_of_the_data_and_the_page_recovers(page, hub_only, sandbox, name):
    cluster = hub_only.simulate("a")
    go(page, "Clusters")
    page.get_by_role("searchbox", name="Cluster").fill(name)
    row = page.get_by_role("row", name=cluster.name)
    expect(row).to_be_visible()
    sandbox.api_server().kill()
    expect(page.get_by_role("alert")).to_contain_text("The hub is lost")
    expect(page.locator("#contact")).to_contain_text(re.compile(r"\d+ s old"))
    expect(row).to_be_visible()
    sandbox.api_server().start()
    cluster.label({"back": "again"})
    expect(row).to_contain_text("back=again")
    expect(page.locator("#contact")).to_have_text("Live")


def test_a_cluster_that_is_no_hub_is_refused_at_the_start(sandbox):
    assert_explained(
        fleetctl("dashboard", "--kubeconfig", sandbox.kubeconfig("member-1"), timeout=30), "does not serve Fleet's API"
    )
