import asyncio

from fleet.api import kinds
from fleet.api.meta import Json, Key
from fleet.insight import needs
from fleet.insight.loading import load
from fleet.model.objects import is_heeded
from tests.insight.builders import NOW, binding, member, placed


class Listed:
    """A client whose lists hold these objects, and whose watches stay quiet."""

    def __init__(self, *objects: Json) -> None:
        self._objects = objects

    def server_time(self):
        return NOW

    async def pages(self, resource, *_, **__):
        items = [each for each in self._objects if each["kind"] == resource.kind]
        yield {"metadata": {"resourceVersion": "1"}, "items": items}

    async def watch(self, *_, **__):
        yield "OPENED", {}
        await asyncio.Event().wait()


async def test_what_a_member_writes_in_its_own_namespace_is_ignored_as_by_the_hub():
    tenants, members = Key("team", "web"), Key("fleet-member-a", "web")
    objects = [obj for key in (tenants, members) for obj in (*placed(on=["b"], key=key), binding("b", key=key))]
    fleet = await load(Listed(member("a"), member("b"), *objects), needs.everything)
    assert [each.meta.key for each in fleet.placements.values()] == [tenants]
    assert [each.placement for each in fleet.bindings_on["b"]] == [tenants]


def test_a_members_works_are_read_and_its_runs_are_not():
    key = Key("fleet-member-a", "web")
    assert is_heeded(kinds.WORK, key)
    assert not is_heeded(kinds.NAMESPACED.run, key)
