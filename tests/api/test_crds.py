from pathlib import Path

from fleet.api import crds

ROOT = Path(__file__).parents[2]


def test_generated_files_are_up_to_date():
    assert not list(crds.stale_files(ROOT)), f"run `{crds.COMMAND}`"
