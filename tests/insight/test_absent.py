"""A name that the hub does not have gets the one that was probably meant."""

from collections.abc import AsyncIterator
from typing import Any, cast

import pytest

from fleet.api.errors import FleetError
from fleet.api.kinds import CLUSTER_SCOPED, MEMBER_CLUSTER, NAMESPACED
from fleet.api.meta import Json, Key, Resource
from fleet.insight.absent import suggesting, suggestion
from fleet.runtime.client import Client
from fleet.runtime.errors import Forbidden

CRP, RP, RUN = CLUSTER_SCOPED.placement, NAMESPACED.placement, CLUSTER_SCOPED.run
OBJECTS = [
    CRP.new(Key("", "shop")),
    RP.new(Key("payments", "web")),
    RP.new(Key("search", "index")),
    MEMBER_CLUSTER.new(Key("", "member-1")),
    *(
        RUN.new(Key("", name), metadata={"creationTimestamp": created}, spec={"placementName": "shop"})
        for name, created in (("v1", "2026-01-01T00:00:00Z"), ("v2", "2026-01-02T00:00:00Z"))
    ),
]


class Hub:
    def __init__(self, only: str) -> None:
        self._only = only

    async def list_all(self, kind: Resource, namespace: str) -> list[Json]:
        if self._only not in ("", namespace):
            raise Forbidden(403, "forbidden")
        return [each for each in OBJECTS if each["kind"] == kind.kind and namespace in ("", Key.of(each).namespace)]

    async def pages(self, kind: Resource, namespace: str, **_: Any) -> AsyncIterator[Json]:
        yield {"items": await self.list_all(kind, namespace)}


def client(only: str = "") -> Client:
    return cast(Client, Hub(only))


@pytest.mark.parametrize(
    ("kind", "key", "hint"),
    [
        (CRP, Key("", "shop"), ""),
        (CRP, Key("", "unlike-any"), ""),
        (CRP, Key("", "shpo"), "; did you mean shop?"),
        (CRP, Key("", "Shop"), "; did you mean shop?"),
        (CRP, Key("", "web"), "; did you mean `web -n payments`?"),
        (RP, Key("paymnts", "web"), "; did you mean `web -n payments`?"),
        (RP, Key("shop", "shop"), "; did you mean `shop` without -n?"),
        (MEMBER_CLUSTER, Key("", "membr-1"), "; did you mean member-1?"),
        (RUN, Key("", "shop"), "; that is a placement, so name one of its runs: v2, v1."),
    ],
)
async def test_suggestions(kind: Resource, key: Key, hint: str) -> None:
    assert await suggestion(client(), kind, key) == hint


async def test_a_team_is_sent_to_a_command_that_it_may_run_and_learns_no_other_name() -> None:
    hint = await suggestion(client(only="payments"), RP, Key("payments", "index"))
    assert hint == "; see `fleetctl get placements -n payments`."


@pytest.mark.parametrize(
    ("name", "error", "said"),
    [
        ("shpo", FleetError("its own"), "There is no ClusterResourcePlacement shpo; did you mean shop?"),
        ("shop", FleetError("its own"), "its own"),
        ("shpo", Forbidden(403, "its own"), "its own"),
    ],
)
async def test_only_an_error_about_an_absent_object_is_replaced(name: str, error: FleetError, said: str) -> None:
    with pytest.raises(FleetError) as raised:
        async with suggesting(client(), [(CRP, Key("", name))]):
            raise error
    assert str(raised.value) == said
