"""One sandbox of a hub and three members serves every test here. Fleet's own processes start on first need."""

import gc
import re
import secrets
import sys
from contextlib import nullcontext

import pytest

from tests.harness import Fleet, Kube, waiting
from tests.harness.attached import AttachedSandbox
from tests.harness.hub_progress import HubProgress
from tests.harness.roles import Shift, role_of
from tests.harness.shared import SharedSandbox, running_sandbox
from tests.harness.works import Works


@pytest.fixture(scope="session")
def shift_worker(pytestconfig):
    """None unless the tests run side by side."""
    return pytestconfig.pluginmanager.get_plugin("shifts")


@pytest.fixture(scope="session")
def shared(shift_worker, tmp_path_factory):
    # Fault proxies run in this process, and a Lease's renewal through one must not wait for the collector or the GIL.
    gc.freeze()
    sys.setswitchinterval(0.001)
    folder = shift_worker.sandbox_folder if shift_worker else tmp_path_factory.mktemp("sandbox")
    with nullcontext() if shift_worker else running_sandbox(folder):
        yield SharedSandbox(AttachedSandbox.attach(folder), side_by_side=shift_worker is not None)


@pytest.fixture(scope="session")
def sandbox(shared):
    """For stopping, pausing and starting processes. All of that is undone after the test."""
    return shared.sandbox


@pytest.fixture(scope="module", autouse=True)
def _up_to_date(shared):
    """A module's fixtures can start processes, so they must know what other workers have started."""
    shared.sandbox.supervisor.refresh()


@pytest.fixture(scope="session")
def clusters(sandbox):
    """A Kube for each cluster, for fixtures of a wider scope: take `.scoped()`, and call its `clean_up`."""
    return {name: Kube(sandbox.kubeconfig(name)) for name in ("hub", *sandbox.members)}


@pytest.fixture
def scoped_clusters(shared, clusters, name, request):
    scoped = {name: kube.scoped() for name, kube in clusters.items()}
    scoped["hub"].exempts_placements = role_of(request.node).shift is not Shift.ALONE
    scoped["hub"].keeps_namespace = name
    yield scoped
    shared.restore()
    for kube in scoped.values():
        kube.clean_up()


@pytest.fixture
def hub(scoped_clusters):
    """The hub's API server, as its administrator. This alone does not start the hub process."""
    return scoped_clusters["hub"]


@pytest.fixture
def members(scoped_clusters):
    """The members' API servers, by name."""
    return {name: kube for name, kube in scoped_clusters.items() if name != "hub"}


@pytest.fixture
def name(request):
    """Unique to this test, and short enough to be the start of a cluster's name."""
    words = re.sub("[^a-z0-9]+", "-", request.node.name.lower().removeprefix("test_"))
    return f"t-{words[:20].strip('-')}-{secrets.token_hex(3)}"


@pytest.fixture
def hub_process(shared):
    """The hub process runs. The real members may or may not have joined."""
    shared.ensure(hub=True)
    return shared.sandbox.hub_process


@pytest.fixture
def agents(shared):
    """The agents run, by member. They may or may not have joined."""
    shared.ensure(agents=True)
    return {member: shared.sandbox.agent(member) for member in shared.sandbox.members}


@pytest.fixture
def hub_only(hub_process, sandbox, hub, members, name):
    """A Fleet for tests that use simulated clusters alone."""
    view = Fleet(sandbox, hub, members, name, HubProgress(sandbox, hub).wait)
    yield view
    view.close()


@pytest.fixture
def fleet(shared, sandbox, hub, members, name):
    """A Fleet in which the hub and the agents run, and the three members have joined."""
    shared.ensure(hub=True, agents=True)
    view = Fleet(sandbox, hub, members, name, HubProgress(sandbox, hub).wait)
    yield view
    view.close()


@pytest.fixture
def works(fleet):
    """For tests of the agent: Works made by hand on one member."""
    return Works(fleet)


@pytest.fixture(autouse=True)
def _supervised(shared, shift_worker, monkeypatch, request):
    role = role_of(request.node)
    if shift_worker and role.shift is not Shift.ALONE:
        # Joining takes both the hub process and the agents, and a lead may be about to stop one of them.
        shift_worker.once_a_shift(lambda: shared.ensure(hub=True, agents=True))
    monkeypatch.setattr(waiting, "give_up_checks", [shared.fail_if_dead])
    if role.leads:  # The whole run waits for these, and they leave the processors time to look more often.
        monkeypatch.setattr(waiting, "longest_pause", 0.1)
    with shared.test(role):
        yield


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    item.funcargs["shared"].fail_if_crashed()
    for obj in item.funcargs["hub"].created if "hub" in item.funcargs else ():
        if why := role_of(item).overstepped_by(obj):
            pytest.fail(f"{why} ({obj['metadata']['name']}); mark this test controls_hub.", pytrace=False)
    return result


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (shared := (item.funcargs or {}).get("shared")):
        report.sections += shared.log_tails().items()
    return report
