import asyncio
import time

import jwt
import pytest

from fleet.api.errors import FleetError
from fleet.api.secrets import encoded
from fleet.api.tokens import newest_token, origin_of
from fleet.insight.rows import cluster_rows
from fleet.member.membership.token import TokenKeeper
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from tests.harness.kubeconfigs import config
from tests.insight.builders import NOW, member, state_with


def token(expires):
    account = {"namespace": "fleet-system", "serviceaccount": {"name": "east-agent", "uid": "1"}}
    return jwt.encode({"kubernetes.io": account, "iat": expires - 600, "exp": expires}, "k" * 32)


def test_a_renewed_token_counts_only_for_the_one_that_it_comes_from():
    renewed = {"data": {"token": encoded("later"), "origin": encoded(origin_of("first"))}}
    assert [newest_token(each, renewed) for each in ("first", "rotated")] == ["later", "rotated"]


def test_both_sides_say_how_to_join_again_after_the_expiry(tmp_path):
    (tmp_path / "config").write_text(config())

    async def start(expires):
        async with await Client.connect(Kubeconfig(tmp_path / "config")) as client:
            return await TokenKeeper(client, "east", 60).newest(token(expires))

    later = int(time.time()) + 60
    assert asyncio.run(start(later)) == token(later)
    with pytest.raises(FleetError, match=r"expired at .* `fleetctl join east`"):
        asyncio.run(start(later - 120))
    (row,) = cluster_rows(state_with(member("east", age=9000, tokenExpiresAt="2001-01-01T00:00:00Z")), NOW)
    assert "`fleetctl join east`" in row["message"]
