import pytest

from fleet.api.errors import FleetError
from fleet.sandbox.options import numbered_members
from fleet.sandbox.sizes import resized

MEMBERS = numbered_members(2)


def test_a_size_changes_only_what_it_names():
    first, second = resized(MEMBERS, ["member-2:cpu=32,gpus=4", "member-2:nodes=3"])
    assert first == MEMBERS[0]
    assert (second.nodes, second.cpu, second.memory, second.gpus) == (3, "32", "32Gi", 4)
    assert second.labels == MEMBERS[1].labels


@pytest.mark.parametrize(
    ("size", "complaint"),
    [
        ("cpu=4", "write it like member-1:"),
        ("member-3:cpu=4", "no member-3; choose from member-1, member-2"),
        ("member-1:gpu=4", "'gpu' is not a size; choose from nodes, cpu, memory, gpus"),
        ("member-1:memory=4GB", "'4GB' is not a quantity"),
        ("member-1:cpu=-1", "cpu must be more than 0"),
        ("member-1:gpus=0.5", "gpus must be a whole number"),
        ("member-1:nodes=1001", "from 0 to 1000"),
    ],
)
def test_a_bad_size_is_explained(size, complaint):
    with pytest.raises(FleetError, match=complaint):
        resized(MEMBERS, [size])
