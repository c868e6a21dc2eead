import pytest

from tests.faults.rig import Rig
from tests.soak.run import Soak
from tests.soak.scene import Scene


@pytest.mark.alone
@pytest.mark.long
def test_a_short_soak_breaks_no_invariant(sandbox, hub, members):
    with Rig(sandbox, replicas=2) as rig, Scene(sandbox, hub, members) as scene:
        soak = Soak(rig, scene, seed=1)
        soak.round(steps=90)
        assert soak.faults >= 20
