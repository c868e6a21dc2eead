"""Two replicas of the hub or of an agent, each behind a proxy of its own."""

from contextlib import ExitStack

import pytest

from fleet.api import kinds
from tests.faults.proxy import Proxy
from tests.faults.rig import SHORT_LEASE
from tests.faults.scraping import sample
from tests.harness import eventually, pick_fixed
from tests.soak.scene import Scene

pytestmark = [pytest.mark.alone, pytest.mark.long]
# A hub that takes over reopens every watch, and a renewal can wait for seconds behind their handshakes at the proxy.
HUB_LEASE = (*SHORT_LEASE, "--leader-lease-duration=8s", "--leader-renew-deadline=7s")


@pytest.fixture
def scene(fleet):
    with Scene(fleet.sandbox, fleet.hub, fleet.members) as scene:
        yield scene


@pytest.fixture
def replicas(sandbox, scene):
    """Starts a leader and a standby. Returns each with its proxy, which for an agent leads to the hub."""
    with ExitStack() as stack:

        def start_one(program, suffix):
            link = stack.enter_context(Proxy(sandbox))
            if program == "hub":
                process = sandbox.start_hub(HUB_LEASE, server=link.url, name=f"fleet-hub{suffix}")
            else:
                process = sandbox.start_agent(
                    "member-1", SHORT_LEASE, hub_server=link.url, name=f"member-1-agent{suffix}"
                )
            stack.callback(process.stop)
            return process, link

        def start(program):
            leader = start_one(program, "")
            eventually(lambda: leads(leader[0]))
            return *leader, *start_one(program, "-2")

        yield start


def leads(process):
    return sample(process, "leader_election_master_status") == 1


def writes(link):
    return [call for call in link.calls if call.is_write and call.resource != "leases"]


@pytest.mark.parametrize("program", ["hub", "member"])
def test_a_standby_carries_on_after_sigterm_and_after_the_lease_has_run_out(scene, replicas, program):
    def takes_over(process):
        scene.edit(app)
        scene.settle()
        assert leads(process)

    first, _, second, second_link = replicas(program)
    app = scene.launch(pick_fixed("member-1"))
    scene.settle()
    assert writes(second_link) == []

    home = scene.hub if program == "hub" else scene.members["member-1"]
    with home.watch(kinds.LEASE, "fleet-system") as changes:
        first.stop()
        assert first.exit_code == 0
        eventually(lambda: [lease for _, lease in changes if not lease["spec"].get("holderIdentity")])
    first.start(wait=False)
    takes_over(second)

    second.pause()
    takes_over(first)
    second_link.calls.clear()
    second.resume()
    eventually(lambda: not second.running)
    assert (second.exit_code, writes(second_link)) == (1, [])
    assert "Lost the Lease" in second.last_words()


def test_a_standby_whose_watches_had_stalled_undoes_nothing_when_it_takes_over(scene, replicas):
    leader, _, _, link = replicas("hub")
    app = scene.launch(pick_fixed("member-1"))
    scene.settle()
    eventually(lambda: link.stall_watches(lambda call: call.resource == "configmaps"))
    link.stall_watches(lambda call: call.resource in ("resourcebindings", "resourcesnapshots", "works"))
    scene.set_config(app)
    scene.settle()

    leader.stop()
    scene.edit(app)
    scene.settle()
    assert [call.method for call in writes(link) if call.resource == "resourcebindings"].count("PATCH") == 1
