from unittest import mock

import pytest

from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.cli.run_requests import approve
from tests.dashboard.generated import waiting_run
from tests.insight.builders import stored

REQUEST, UID = Key("", "web-run-before-prod"), "uid-web-run-before-prod"


def client_of(*objects):
    held = {(each["kind"], Key.of(each)): each for each in objects}
    return mock.AsyncMock(find=mock.AsyncMock(side_effect=lambda kind, key: held.get((kind.kind, key))))


async def test_a_request_that_has_taken_the_name_of_the_one_shown_is_not_granted():
    run, request = waiting_run("web", [], ["a"])
    client = client_of(run, stored(request, uid="later"))
    with pytest.raises(FleetError, match="another request"):
        await approve(client, REQUEST, "prod", UID)
    client.patch.assert_not_called()


async def test_a_run_with_the_name_of_the_request_shown_is_not_approved_in_its_place():
    namesake, its_request = waiting_run("other", [], ["a"])
    client = client_of(*waiting_run("web", [], ["a"]), stored(namesake, name=REQUEST.name), its_request)
    await approve(client, REQUEST, "prod", UID)
    assert [call.args[1] for call in client.patch.call_args_list] == [REQUEST]
