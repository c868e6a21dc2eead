import pytest

from fleet.scheduler.plugin import Plugin, Wait
from fleet.scheduler.profiles import compile_profile
from tests.scheduler.builders import binding, cluster, fleet_of, labelled, on, placement, refusals, run


def profile(*plugins, name="custom", disabled=(), installed=None):
    spec = {"plugins": [{"name": each} if isinstance(each, str) else each for each in plugins], "disabled": disabled}
    return compile_profile({"metadata": {"name": name}, "spec": spec}, installed or {})


def fleet_with(custom, *more):
    fleet = fleet_of(cluster("a", {"env": "prod"}, cpu=2), cluster("b", cpu=8), cluster("c", cpu=4), *more)
    fleet.set_profile("custom", custom)
    return fleet


INVALID = {
    "an unknown plugin": (profile("Nope"), '"Nope" is not installed'),
    "an unknown plugin disabled": (profile(disabled=["Nope"]), '"Nope" is not installed'),
    "bad args": (profile({"name": "LeastFree", "args": {"x": 1}}), 'args of the plugin "LeastFree" are wrong'),
    "a weight that would do nothing": (profile({"name": "ClusterAffinity", "weight": 5}), "takes no weight"),
    "a built-in's name": (profile(name="pack"), "built-in profile"),
    "not a plugin": (profile("X", installed={"X": dict}), "not a subclass"),
    **{x: (profile(disabled=[x]), "cannot be disabled") for x in ("ClusterEligibility", "Capacity", "Groups", "Gangs")},
}


@pytest.mark.parametrize(("custom", "problem"), INVALID.values(), ids=INVALID.keys())
def test_an_invalid_profile_says_why_to_its_placements(custom, problem):
    outcome = run(placement(1, profile="custom"), fleet_with(custom))
    assert problem in outcome.message
    assert outcome.changes == []


def test_a_default_plugin_can_be_disabled():
    fleet = fleet_with(profile(disabled=["TaintToleration"]), cluster("d", taints=[{"key": "gpu"}]))
    assert list(run(placement(1, profile="custom"), fleet).selected) == ["d"]


@pytest.mark.parametrize(("least", "most", "chosen"), [(2, 1, "a"), (1, 2, "b")])
def test_weights_decide_between_plugins(least, most, chosen):
    custom = profile({"name": "LeastFree", "weight": least}, {"name": "MostFree", "weight": most})
    assert list(run(placement(1, profile="custom"), fleet_with(custom)).selected) == [chosen]


def test_affinity_outranks_any_weight():
    likes_a = [{"weight": 1, "preference": labelled(env="prod")}]
    fleet = fleet_with(profile({"name": "MostFree", "weight": 1000}))
    assert list(run(placement(1, profile="custom", prefer=likes_a), fleet).selected) == ["a"]


def recording(calls, name, refuses="", waits=False):
    class Recorder(Plugin):
        def reserve(self, cluster):
            calls.append(f"{name}+{cluster.name}")
            return "no licence left" if cluster.name == refuses else None

        def unreserve(self, cluster):
            calls.append(f"{name}-{cluster.name}")

        def permit(self, clusters):
            return Wait("Outside the change window.", 0) if waits else None

    return Recorder


def test_a_refusal_at_reserve_undoes_that_pick_and_tries_the_next():
    calls = []
    fleet = fleet_with(profile("X", "Y", installed={"X": recording(calls, "X"), "Y": recording(calls, "Y", "c")}))
    outcome = run(placement(1, profile="custom"), fleet)
    assert calls == ["X+c", "Y+c", "X-c", "X+b", "Y+b"]
    assert (on(fleet), refusals(outcome)["c"]) == (["b"], "ClusterUnschedulable, no licence left")


def test_waiting_at_permit_unreserves_in_reverse_and_changes_nothing():
    calls = []
    fleet = fleet_with(profile("X", installed={"X": recording(calls, "X", waits=True)}), binding("a", snapshot=0))
    outcome = run(placement(2, profile="custom"), fleet)
    assert calls == ["X+a", "X+c", "X-c", "X-a"]
    assert (outcome.changes, outcome.message, outcome.retry_after) == ([], "Outside the change window.", 1)


def boom(*_):
    raise KeyError("boom")


POINTS = ["__init__", "applies", "pre_filter", "filter", "score", "domain", "reserve", "permit"]
FAULTS = [
    *((point, boom) for point in POINTS),
    ("filter", lambda *_: True),
    ("score", lambda *_: float("nan")),
    ("domain", lambda *_: []),
    ("permit", lambda *_: Wait("soon", "later")),
]


@pytest.mark.parametrize(("point", "fault"), FAULTS)
def test_a_broken_plugin_fails_its_placements_cycle_and_no_other(point, fault):
    fleet = fleet_with(profile("X", installed={"X": type("X", (Plugin,), {point: fault})}), binding("a", snapshot=0))
    outcome = run(placement(2, profile="custom"), fleet)
    assert f'plugin "X" failed in {point}' in outcome.message
    assert (outcome.changes, outcome.fulfilled, list(outcome.selected)) == ([], False, ["a"])
    assert run(placement(2, name="other"), fleet).fulfilled
