"""How soon the dashboard is usable, and how soon it shows a change: python -m tests.benchmarks.dashboard."""

import argparse
import os
import statistics
import time

from fleet.api.meta import Key
from tests.dashboard.generated import GeneratedHub, served
from tests.harness.browser import chromium, visit
from tests.insight.builders import binding, member, placed

GATHER_SECONDS = 0.1
"""As long as a followed hub waits for changes that come together."""
FAILING = ("Applied", "NotAllWorkHaveBeenApplied")


def wait_for(page, selector, text=""):
    """Polls at each frame, where a locator would back off to half a second."""
    page.evaluate(
        """([selector, text]) => new Promise((done) => {
            const look = () => document.querySelector(selector)?.textContent.includes(text)
                ? requestAnimationFrame(done) : requestAnimationFrame(look);
            look();
        })""",
        [selector, text],
    )


def cell(placement, cluster, state):
    return f'[aria-label^="{placement} on {cluster}: {state}"]'


def measure(what, runs, step):
    seconds = []
    for run in range(runs):
        started = time.monotonic()
        step(run)
        seconds.append(time.monotonic() - started)
    print(f"{what:<52} median {statistics.median(seconds):5.2f} s, worst {max(seconds):5.2f} s", flush=True)


def measure_page(page, address, put, clusters, keys, runs):
    first, name = clusters[0], keys[0].name

    def load(_):
        page.reload(wait_until="commit")
        wait_for(page, cell(name, first, "Ready"))

    def change_one(run):
        put(binding(clusters[run + 1], key=keys[0], stuck=FAILING))
        wait_for(page, cell(name, clusters[run + 1], "Failed"))

    def change_row(run):
        put([binding(each, key=keys[run + 1], stuck=FAILING) for each in clusters])
        wait_for(page, cell(keys[run + 1].name, first, "Failed"))

    def change_column(run):
        put(member(clusters[run + 1], cpu="64", age=600))
        wait_for(page, ".tallies", f"{(run + 1) * len(keys):,} Unknown")

    def scroll(run):
        page.get_by_role("grid").press("Control+Home" if run % 2 else "Control+End")
        wait_for(page, cell(name, first, "") if run % 2 else cell(keys[-1].name, clusters[-1], ""))

    def explain(run):
        page.goto(f"{address}#/placement?name={keys[-1 - run].name}")
        wait_for(page, "h1", keys[-1 - run].name)
        wait_for(page, ".cause")

    measure("Page load until the grid is drawn", runs, load)
    measure("One binding changes, until it shows", runs, change_one)
    measure("Every binding of a placement changes", runs, change_row)
    measure("A cluster is lost, until its whole column shows it", runs, change_column)
    measure("Jump to the grid's far corner", runs, scroll)
    measure("Open one placement with its explanation", runs, explain)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clusters", type=int, default=1000)
    parser.add_argument("--placements", type=int, default=100)
    parser.add_argument("--runs", type=int, default=5, choices=range(1, 11))
    options = parser.parse_args()
    clusters = [f"cluster-{n:04}" for n in range(options.clusters)]
    keys = [Key("", f"app-{n:03}") for n in range(options.placements)]
    print(f"{len(clusters)} clusters, {len(keys)} placements, {len(clusters) * len(keys)} bindings.")
    print("The objects are generated and put straight into the dashboard's caches: no API server, list or watch.")
    hub = GeneratedHub(
        (member(name, cpu="64") for name in clusters),
        (obj for key in keys for obj in placed(on=clusters, key=key)),
        (binding(name, key=key) for key in keys for name in clusters),
        gather=GATHER_SECONDS,
    )
    with chromium() as browser, served(hub) as (address, put), visit(browser, address) as page:
        measure("Once, at the start: every cell is worked out", 1, lambda _: wait_for(page, "#contact", "Live"))
        measure_page(page, address, put, clusters, keys, options.runs)
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}.")


if __name__ == "__main__":
    main()
