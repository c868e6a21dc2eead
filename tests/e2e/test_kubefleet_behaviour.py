"""Where programs that were written for KubeFleet depend on a detail."""

from tests.harness import config_map, eventually, pick_n, states
from tests.harness.objects import entries, override, rule
from tests.harness.scheduling import edit_policy
from tests.harness.staged import Staged, stage


def test_an_override_that_makes_an_invalid_object_ships_nothing(hub_only, hub, name):
    cluster = hub_only.simulate("a", answer_works=True)
    hub_only.app()
    hub.create(override("bad", config_map("settings", name), rule(("add", "/metadata/annotations", "text"))))
    hub_only.place(pick_n(1, hub_only.simulated_labels))
    hub_only.wait_for("ClusterResourcePlacementWorkSynchronized", False)
    hub_only.wait_for("Ready", False, message="metadata.annotations must be a map of strings")
    assert cluster.works() == []


def test_after_an_edit_adds_a_cluster_the_others_have_not_started_until_the_next_run(hub_only):
    staged = Staged(hub_only)
    staged.join(a="all", b="all")
    staged.set_up(stage("all"), policy=pick_n(1, hub_only.simulated_labels))
    staged.wait(staged.run(), "Succeeded")
    edit_policy(hub_only, numberOfClusters=2, tolerations=[{"operator": "Exists"}])

    def started(state):
        found = [states(each)["RolloutStarted"] for each in entries(hub_only.placement()).values()]
        assert found == [state] * 2
        return True

    hub_only.wait_for("ClusterResourcePlacementScheduled")
    eventually(lambda: started("Unknown/RolloutStartedUnknown"))
    staged.wait(staged.run("next"), "Succeeded")
    eventually(lambda: started("True/RolloutStarted"))
