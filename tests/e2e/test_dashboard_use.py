"""The dashboard as an operator works it, on a desktop and on a phone."""

import asyncio
import re
import threading

import pytest
from playwright.sync_api import expect

from fleet.api import kinds
from fleet.api.meta import Key
from tests.dashboard.generated import GeneratedHub, served, waiting_run
from tests.harness import pick_n
from tests.harness.browser import browser as browser
from tests.harness.browser import visit
from tests.insight.builders import WEB, binding, condition, member, placed, stored

pytestmark = [pytest.mark.xdist_group("page")]
WIDTHS = pytest.mark.parametrize("width", [1280, 390])
PREFIX = "platform-observability-collector-for-the-region"


def window(width):
    return {"viewport": {"width": width, "height": 800}}


def app(name, on=("member-1",), **fields):
    return [*placed(on=list(on), key=Key("", name)), *(binding(each, key=Key("", name), **fields) for each in on)]


def unplaced(name, reason):
    placement, *snapshots = placed(on=[], key=Key("", name))
    placement["status"]["conditions"] = [
        condition("Ready", False, reason) | {"observedGeneration": placement["metadata"]["generation"]}
    ]
    return [placement, *snapshots]


def unavailable(message):
    problem = {
        "kind": "Deployment",
        "name": "web",
        "condition": condition("Available", False, "ManifestNotAvailableYet", message),
    }
    history = {"release": "other", "availability": "Available"}
    return {
        "stuck": ("Available", "NotAllWorkAreAvailable", message),
        "failedPlacements": [problem],
        "history": history,
    }


@WIDTHS
def test_long_names_can_be_told_apart_and_the_place_is_kept(browser, width):
    names = [f"{team}-{PREFIX}-{number}-blue" for team in "ab" for number in range(15)]
    hub = GeneratedHub(member("member-1"), *map(app, names))
    with served(hub) as (address, put), visit(browser, address, **window(width)) as page:
        links, active = page.locator("[role=rowheader] a"), page.locator("#grid .active")
        page.get_by_role("searchbox", name="Placement").fill("blue")
        page.get_by_role("grid").focus()
        for _ in range(22):
            page.keyboard.press("ArrowDown")
        expect(active).to_have_accessible_name(re.compile(names[22]))
        texts = links.all_inner_texts()
        assert len(set(texts)) == len(texts) > 5
        assert links.evaluate_all("all => all.every((each) => each.scrollWidth <= each.clientWidth)")

        put(app("a-first-blue"))
        expect(page.get_by_role("grid")).to_have_attribute("aria-rowcount", "32")
        expect(active).to_have_accessible_name(re.compile(names[22]))
        scrolled = page.get_by_role("grid").evaluate("grid => grid.scrollTop")
        assert scrolled > 0
        for back in (page.go_back, page.get_by_role("link", name="All placements").click):
            page.keyboard.press("Enter")
            expect(page.get_by_role("heading", level=1)).to_have_text(names[22])
            back()
            expect(page.get_by_role("searchbox", name="Placement")).to_have_value("blue")
            expect(active).to_have_accessible_name(re.compile(names[22]))
            assert page.get_by_role("grid").evaluate("grid => grid.scrollTop") == scrolled


@pytest.mark.parametrize("width", [390, 600, 800])
def test_no_column_collapses_and_only_tables_scroll_sideways(browser, width):
    cluster = member("member-1", {"topology.kubernetes.io/region": "europe-west1"}, cpu="8", free="5950m", age=9000)
    hub = GeneratedHub(cluster, app("web", **unavailable("A pod cannot pull the image registry.example.com/web:2.")))
    with served(hub) as (address, _), visit(browser, address, **window(width)) as page:
        for view in ("placement?name=web", "clusters"):
            page.goto(f"{address}#/{view}")
            expect(page.get_by_role("table").first).to_be_visible()
            texts = page.locator("td p:visible").filter(has_text=re.compile(r"\w+ \w+ \w+"))
            assert min(texts.evaluate_all("all => all.map((each) => each.clientWidth)")) > 150
            assert page.get_by_role("main").evaluate("main => main.scrollWidth <= main.clientWidth")
        expect(page.get_by_role("table")).to_contain_text("cpu 8: 0 placed · 0 reserved · 2.05 other · 5.95 free")


@WIDTHS
def test_filters_find_exact_clusters_and_every_failed_or_pending_placement(browser, width):
    hub = GeneratedHub(
        *(member("member-1"), member("member-10"), member("silent", age=200)),
        app("starting", **unavailable("Not all of the Deployment's replicas are updated and available.")),
        app("broken", **unavailable("A pod fits on no node.")),
        app("away", ["silent"]),
        unplaced("typo", "InvalidResourceSelectors"),
        unplaced("homeless", "NoClusters"),
    )
    with served(hub) as (address, _), visit(browser, address, **window(width)) as page:
        names = page.locator("[role=rowheader] a")
        expect(page.get_by_role("gridcell", name="starting on member-1: Updating")).to_have_class(re.compile("busy"))
        expect(page.get_by_role("gridcell", name="away on silent: Unknown")).to_have_count(1)
        for state, expected in (("Failed", ["broken", "typo"]), ("Pending", ["homeless"]), ("Updating", ["starting"])):
            page.get_by_label("State").select_option(state)
            expect(names).to_have_text(expected)
        page.get_by_label("State").select_option("")
        page.get_by_role("searchbox", name="Cluster").fill("member-1")
        expect(page.get_by_role("columnheader")).to_have_text(["", "member-1"])
        page.get_by_role("searchbox", name="Cluster").fill("nothing")
        expect(page.get_by_role("main")).to_contain_text("No cluster matches")


@WIDTHS
def test_an_approval_says_what_will_happen_and_cannot_seem_to_be_cancelled(browser, width):
    answered = threading.Event()

    async def approver(*_):
        await asyncio.to_thread(answered.wait, 30)

    hub = GeneratedHub(member("a"), member("b"), waiting_run("web", ["a"], ["b"]))
    with served(hub, approver) as (address, _), visit(browser, address, **window(width)) as page:
        page.goto(f"{address}#/runs")
        page.get_by_role("button", name="Approve prod").click()
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text("Stage prod has yet to get revision 1 of web")
        expect(dialog.get_by_role("listitem")).to_have_text(["b"])
        dialog.get_by_role("button", name="Approve").click()
        expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
        page.keyboard.press("Escape")
        expect(dialog).to_be_visible()
        answered.set()
        expect(dialog).to_be_hidden()


def test_a_placement_counts_what_it_asks_for_and_gives_the_real_causes(browser):
    missing = {"kind": "ConfigMap", "name": "gone", "observedDiffs": [{"path": "/"}]}
    move = {"placement": WEB.name, "from": "c", "to": "a", "phase": "Completed", "trigger": "ClusterUnreachable"}
    short, *snapshots = placed(pick_n(5), ["a"], key=Key("", "short"))
    short["status"]["summary"] = {"desired": 5}
    hub = GeneratedHub(
        *map(member, "ac"),
        placed(pick_n(1), ["a"]),
        binding("a", diffedPlacements=[missing]),
        [short, *snapshots, binding("a", key=Key("", "short"))],
        stored(kinds.DESCHEDULING_POLICY.new(Key("", "failover"), status={"moves": [move]})),
    )
    with served(hub) as (address, _), visit(browser, address) as page:
        page.goto(f"{address}#/placement?name=web")
        expect(page.get_by_role("table", name="Objects")).to_contain_text("The object is missing on the member")
        why = page.get_by_role("region", name="Why these clusters")
        expect(why).to_contain_text("it took over from c (ClusterUnreachable, by the policy failover)")
        expect(why).to_contain_text("the placement was moved off it")
        page.goto(f"{address}#/placement?name=short")
        expect(page.get_by_role("region", name="Rollout")).to_contain_text("1 of 5 clusters")
