import pytest

from fleet.api.models import strategy as models
from fleet.api.strategy import ApplyStrategy, RollingUpdate, scaled

FORCED = {
    "type": "ServerSideApply",
    "comparisonOption": "FullComparison",
    "whenToApply": "IfNotDrifted",
    "whenToTakeOver": "Never",
    "allowCoOwnership": True,
    "serverSideApplyConfig": {"force": True},
}


def test_the_defaults_assumed_on_reading_are_those_of_the_crd():
    assert ApplyStrategy.from_wire(None) == ApplyStrategy()
    assert ApplyStrategy().to_wire() == models.ApplyStrategy().model_dump(by_alias=True, exclude_none=True)
    declared = RollingUpdate.from_wire(models.RollingUpdate().model_dump(by_alias=True))
    assert RollingUpdate.from_wire(None) == RollingUpdate() == declared


def test_every_setting_survives_reading_and_writing():
    assert ApplyStrategy.from_wire(FORCED).to_wire() == FORCED


def test_force_counts_only_for_server_side_apply():
    strategy = ApplyStrategy.from_wire(FORCED | {"type": "ReportDiff"})
    assert (strategy.force, strategy.reports_diff) == (False, True)


def test_a_patch_clears_what_another_strategy_left():
    merged = {field: value for field, value in (FORCED | ApplyStrategy().to_patch()).items() if value is not None}
    assert merged == ApplyStrategy().to_wire()


def test_zero_is_not_taken_for_absent():
    zeros = {"maxUnavailable": 0, "maxSurge": 0, "unavailablePeriodSeconds": 0}
    assert RollingUpdate.from_wire(zeros) == RollingUpdate(0, 0, 0)


@pytest.mark.parametrize(
    ("amount", "total", "up", "down"),
    [
        (5, 3, 5, 5),
        ("2", 3, 2, 2),
        ("25%", 3, 1, 0),
        ("25%", 4, 1, 1),
        ("7%", 100, 7, 7),
        ("0%", 9, 0, 0),
        ("50%", 0, 0, 0),
    ],
)
def test_scaling_an_amount(amount, total, up, down):
    assert (scaled(amount, total), scaled(amount, total, round_up=False)) == (up, down)
