"""What a stranger does first: install Fleet into a fresh environment, and run the demo and the dashboard."""

import asyncio
import json
import re
import signal
from pathlib import Path
from unittest import mock

import aiohttp
import pytest

from fleet.api.release import installed_version
from fleet.sandbox.clusters import Clusters
from fleet.sandbox.demo import Demo
from fleet.sandbox.sandbox import Sandbox
from tests.harness import Kube
from tests.harness.in_process import invoke
from tests.lifecycle.installing import CHECKOUT, Installation, Source


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return Source(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def wheel(source):
    return source.install_wheel()


def test_the_wheel_and_a_git_url_install_the_same_files_and_manifests(source, wheel):
    from_git = source.install_from_git()
    assert from_git.files() == wheel.files()
    dry_run = ("install", "--dry-run", "-o", "json")
    assert from_git.fleetctl(*dry_run) == wheel.fleetctl(*dry_run) == invoke(*dry_run).stdout


@pytest.mark.long
def test_the_installed_demo_tells_its_story_and_leaves_a_fleet_to_look_at(wheel, folder, survivors):
    assert_story(wheel.fleetctl("demo", "--keep", "--dir", folder))
    hub = folder / "kubeconfig"

    release = {"version": installed_version()}
    assert json.loads(wheel.fleetctl("version", "-o", "json", "--kubeconfig", hub)) == {
        "client": release,
        "hub": release,
    }
    assert "Hub:" not in invoke("version", "--kubeconfig", hub, "--context", "member-1").stdout

    assert_dashboard(wheel, hub)
    Demo(Sandbox.attach(folder), mock.Mock()).withdraw()  # The last chapter, which --keep leaves out.
    assert Kube(hub, "member-2").find("Deployment", "web", "shop") is None
    wheel.fleetctl("sandbox", "down", "--dir", folder)
    assert survivors() == []
    assert not folder.exists()


def test_without_keep_the_demo_withdraws_and_leaves_no_folder(monkeypatch, tmp_path):
    """With no control planes and no story, which the test above has."""
    made = []
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with (
        mock.patch.object(Clusters, "start"),
        mock.patch.object(Sandbox, "start_fleet", side_effect=lambda *_, **__: made.extend(tmp_path.iterdir())),
        mock.patch("fleet.cli.demo.Demo") as story,
    ):
        assert "Done in" in invoke("demo").stdout
    story.return_value.withdraw.assert_called_once()
    assert [each.exists() for each in made] == [False]


def assert_story(told: str) -> None:
    _, start, placed, changed, broken, back = re.split(r"\n\d\. ", told)
    assert "no containers run" in start
    for chapter, image in ((placed, "nginx:1.27"), (changed, "nginx:1.28"), (back, "nginx:1.28")):
        assert re.findall(rf"(member-\d) .*{image} .*, available", chapter) == ["member-2", "member-3"]
        assert ("Ready=False (RolledBack)" if chapter is back else "Ready=True") in chapter
    assert len(re.findall(r"member-\d .*nginx:broken .*NOT available", broken)) == 1
    assert len(re.findall(r"member-\d .*nginx:1.28 .*, available", broken)) == 1
    assert "Ready=False" in broken
    assert "fleetctl dashboard" in back


def assert_dashboard(installation: Installation, kubeconfig: Path) -> None:
    with installation.start("dashboard", f"--kubeconfig={kubeconfig}") as dashboard:
        try:
            address = dashboard.stdout.readline().strip()
            assert address, dashboard.stderr.read()
            asyncio.run(asyncio.wait_for(visit(address), 30))
        finally:
            dashboard.send_signal(signal.SIGTERM)


async def visit(address: str) -> None:
    page = CHECKOUT / "fleet" / "dashboard" / "page"
    async with aiohttp.ClientSession(raise_for_status=True) as browser:
        for file in [page / "index.html", *page.rglob("*.js"), *page.rglob("*.css"), *page.rglob("*.svg")]:
            async with browser.get(address + file.relative_to(page).as_posix()) as response:
                assert await response.read() == file.read_bytes()
        async with browser.ws_connect(address + "stream", origin=address.rsplit("/", 2)[0]) as stream:
            while "grid" not in (state := await stream.receive_json()):
                pass
    assert sorted(state["clusters"]) == ["member-1", "member-2", "member-3"]
    assert state["placements"]["shop"]["reason"] == "RolledBack"
