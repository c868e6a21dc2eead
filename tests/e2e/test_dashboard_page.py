"""The dashboard's page in Chromium, over generated objects that a hub would refuse or be slow to make."""

import re
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from fleet.api import kinds
from fleet.api.meta import Key
from tests.dashboard.generated import GeneratedHub, served, waiting_run
from tests.harness.browser import browser as browser
from tests.harness.browser import visit
from tests.insight.builders import binding, condition, member, placed, stored

pytestmark = pytest.mark.xdist_group("page")

MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"
FAILING = ("Applied", "NotAllWorkHaveBeenApplied", MARKUP)


def test_labels_names_and_messages_stay_text(browser):
    problem = {"kind": "ConfigMap", "name": MARKUP, "condition": condition("Applied", False, message=MARKUP)}
    move = {"placement": MARKUP, "from": MARKUP, "phase": "Blocked", "message": MARKUP}
    hub = GeneratedHub(
        member(MARKUP, {MARKUP: MARKUP}),
        member("constructor", {"__proto__": "x"}),
        placed(on=[MARKUP]),
        binding(MARKUP, stuck=FAILING, failedPlacements=[problem]),
        waiting_run(MARKUP, [MARKUP], []),
        stored(kinds.DESCHEDULING_POLICY.new(Key("", "failover"), status={"moves": [move]})),
    )
    with served(hub) as (address, _), visit(browser, address) as page:
        expect(page.get_by_role("gridcell", name=f"web on {MARKUP}: Failed")).to_be_visible()
        expect(page.get_by_role("gridcell", name="web on constructor: not placed")).to_be_visible()
        for view, heading in (("placement?name=web", "web"), ("clusters", "Clusters"), ("runs", "Staged runs")):
            page.goto(f"{address}#/{view}")
            expect(page.get_by_role("heading", level=1)).to_have_text(heading)
            expect(page.get_by_role("main")).to_contain_text(MARKUP)
            expect(page.locator("main img, main b")).to_have_count(0)
        expect(page.get_by_role("button", name="Approve")).to_have_count(0)
        page.goto(f"{address}#/scheduling")
        expect(page.get_by_role("table", name="Moves")).to_contain_text(MARKUP)
        assert "TrustedHTML" in page.evaluate("try { document.body.innerHTML = '<b>' } catch (error) { error.message }")
        page.faults.clear()


def test_a_large_grid_is_drawn_in_part_and_worked_by_keyboard(browser):
    clusters, keys = [f"c-{n}" for n in range(300)], [Key("", f"app-{n}") for n in range(40)]
    hub = GeneratedHub(
        (member(name, {"edge": "yes"} if name == "c-7" else None) for name in clusters),
        *([*placed(on=["c-0"], key=key), binding("c-0", key=key)] for key in keys),
    )
    with served(hub) as (address, put), visit(browser, address) as page:
        grid, active = page.get_by_role("grid"), page.locator("#grid .active")
        expect(grid).to_have_attribute("aria-colcount", "301")
        assert 100 < page.locator(".cell").count() < 1000
        for key in ("/", "Tab", "Tab", "Tab", "ArrowDown", "ArrowRight"):
            page.keyboard.press(key)
        expect(active).to_have_accessible_name("app-1 on c-0: Ready, revision 1")
        page.keyboard.press("Control+End")
        expect(active).to_have_accessible_name("app-39 on c-299: not placed")
        expect(active).to_be_in_viewport(ratio=1)
        expect(grid).to_have_attribute("aria-activedescendant", active.get_attribute("id"))

        put(binding("c-299", key=keys[39], state="Unscheduled"))
        expect(active).to_have_text(re.compile("^\N{MINUS SIGN}"))
        page.keyboard.press("Enter")
        expect(page.get_by_role("region", name="On c-299")).to_contain_text("Removing")

        page.go_back()
        page.get_by_label("State").select_option("Needs attention")
        expect(page.get_by_role("gridcell")).to_have_text([re.compile("Removing r1")])
        page.get_by_label("State").select_option("")
        page.get_by_role("searchbox", name="Cluster").press_sequentially("edge=yes")
        expect(page.get_by_role("columnheader")).to_have_text(["", "c-7"])


def test_a_stopped_dashboard_leaves_its_data_with_an_age(browser):
    hub = GeneratedHub(member("a"), placed(on=["a"]), binding("a"))
    with ExitStack() as serving, visit(browser, serving.enter_context(served(hub))[0]) as page:
        expect(page.locator("#contact")).to_have_text("Live")
        serving.close()
        expect(page.get_by_role("alert")).to_contain_text("The dashboard does not answer")
        expect(page.get_by_role("region", name="Placements by clusters")).to_contain_text(re.compile(r"was \d+ s ago"))
        expect(page.get_by_role("gridcell", name="web on a: Ready")).to_be_visible()
