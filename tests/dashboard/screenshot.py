"""Makes docs/images/dashboard.png from a generated fleet: python -m tests.dashboard.screenshot [FOLDER].

With a folder, it saves every view there instead, in both themes and at a phone's width.
"""

import sys
from pathlib import Path

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.api.times import parse_time
from tests.compatibility.releases import RELEASES
from tests.dashboard.generated import GeneratedHub, served, waiting_run
from tests.harness.browser import chromium, visit
from tests.harness.builders import pick_all
from tests.insight.builders import binding, condition, member, placed, stored

IMAGE = Path(__file__).parents[2] / "docs/images/dashboard.png"
REGIONS = ("ap-south", "eu-north", "eu-west", "us-east", "us-west")
CLUSTERS = {
    f"{region}-{n}": {"region": region, "env": "prod" if n > 1 else "canary"} for region in REGIONS for n in range(1, 6)
}
APPS = {
    "billing": (7, {"region": "eu-west"}),
    "catalog": (12, {}),
    "cert-manager": (2, {}),
    "checkout": (9, {}),
    "feature-flags": (4, {"env": "canary"}),
    "inference": (3, {"region": "us-east"}),
    "ingress": (5, {}),
    "ledger": (8, {"env": "prod"}),
    "log-shipper": (3, {}),
    "network-policy": (1, {}),
    "search": (6, {}),
    "storefront": (14, {}),
}
HELD = ("RolloutStarted", "RolloutNotStartedYet", "maxUnavailable is 2, and 2 clusters are unavailable")
PAGES = ("", "clusters", "runs", "scheduling")
VIEWS = {
    "showcase": (*PAGES, "placement?name=checkout&focus=ap-south-1"),
    "captured": (*PAGES, *(f"placement?name={name}" for name in ("piped", "held", "split", "paused", "frozen"))),
}
LOOKS = {
    "light": {"color_scheme": "light", "viewport": {"width": 1400, "height": 800}},
    "dark": {"color_scheme": "dark", "viewport": {"width": 1400, "height": 800}},
    "phone": {"color_scheme": "light", "viewport": {"width": 390, "height": 800}},
}


def fault(app, position, cluster, revision):
    """How this copy differs from one that is ready."""
    deployment = {"group": "apps", "version": "v1", "kind": "Deployment", "namespace": app, "name": app}
    if app == "checkout" and position < 2:
        cause = condition("Available", False, "ManifestNotAvailableYet", "The container web keeps crashing.")
        stuck = ("Available", "NotAllWorkAreAvailable", "1 object is not available")
        return {"stuck": stuck, "failedPlacements": [deployment | {"condition": cause}]}
    if app == "checkout" or (app == "storefront" and position > 12):
        return {"revision": revision - 1, "stuck": HELD}
    if app == "storefront" and position > 9:
        return {"stuck": ("Applied", "ApplyInProgress")}
    if app == "search" and CLUSTERS[cluster]["env"] == "prod":
        return {"revision": revision - 1}
    if (app, cluster) == ("ingress", "eu-west-3"):
        return {"driftedPlacements": [deployment | {"observedDrifts": [{"path": "/spec/replicas"}]}]}
    return {}


def application(app, revision, labels):
    key, on = Key("", app), [name for name, each in CLUSTERS.items() if labels.items() <= each.items()]
    faults = {name: fault(app, position, name, revision) for position, name in enumerate(on)}
    ready = app not in ("checkout", "storefront", "search")
    strategy = {"type": "External" if app == "search" else "RollingUpdate"}
    placement, policy, snapshot = placed(pick_all(labels), on, key=key, ready=ready, strategy=strategy)
    snapshot["metadata"]["name"] = f"{app}-{revision}-snapshot"
    snapshot["metadata"]["labels"][names.RESOURCE_INDEX] = str(revision)
    down = sum("stuck" in each and "revision" not in each for each in faults.values())
    placement["status"]["summary"] = {"desired": len(on), "available": len(on) - down}
    copies = [binding(name, key=key, **{"revision": revision} | faults[name]) for name in on]
    for each in copies:
        each["spec"]["requests"] = {"cpu": "4"}
    return [placement, policy, snapshot, *copies]


def showcase():
    nodes = {"kubernetes-fleet.io/node-count": 8}
    members = [member(name, labels, cpu="64", free="56", properties=nodes) for name, labels in CLUSTERS.items()]
    canaries, others = ([name for name, each in CLUSTERS.items() if each["env"] == env] for env in ("canary", "prod"))
    return GeneratedHub(
        members,
        *(application(app, *details) for app, details in APPS.items()),
        waiting_run("search", canaries, others),
        stored(kinds.GANG.new(Key("", "training"), spec={"minMembers": 2})),
        stored(kinds.GROUP.new(Key("", "databases"), spec={"limits": [{"max": 1}]})),
    )


def captured():
    """The latest release's fixtures, which have what the showcase lacks: holds, a pipeline, shares and a Tenant."""
    release, hub = RELEASES[-1], GeneratedHub()
    hub.now = hub.heard_at = parse_time(release.json("export.json")["time"])
    hub.put(release.objects("hub"))
    return hub


async def refuse(*_):
    """The buttons are there to be seen."""
    raise FleetError("This fleet is only a picture.")


def shoot(page, address, view, path, *, whole=False):
    page.goto(f"{address}#/{view}")
    page.locator("main .card").first.wait_for()
    page.wait_for_timeout(150)  # A placement's details follow its first card.
    size = page.viewport_size
    if whole:  # It is `main` that scrolls, so Playwright's `full_page` would add nothing.
        hidden = page.get_by_role("main").evaluate("main => main.scrollHeight - main.clientHeight")
        page.set_viewport_size(size | {"height": size["height"] + hidden})
    page.screenshot(path=path)
    page.set_viewport_size(size)
    print(path)


def main(folder=None):
    with chromium() as browser:
        if not folder:
            with served(showcase()) as (address, _), visit(browser, address, **LOOKS["light"]) as page:
                shoot(page, address, "", IMAGE)
            return
        for fleet, views in VIEWS.items():
            with served({"showcase": showcase, "captured": captured}[fleet](), refuse, refuse) as (address, _):
                for look, options in LOOKS.items():
                    with visit(browser, address, **options) as page:
                        for n, view in enumerate(views):
                            shoot(page, address, view, Path(folder, f"{fleet}-{look}-{n}.png"), whole=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
