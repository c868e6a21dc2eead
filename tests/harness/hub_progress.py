"""How far the hub process has got with what a test has created."""

import re
from urllib.request import urlopen

from tests.harness.waiting import TIMEOUT, eventually

_POSITION = re.compile(r'^fleet_selection_resource_version\{api="(.*)",kind="(.*)"\} (.*)$', re.MULTILINE)


class HubProgress:
    """Each kind has its own watch, so a placement could overtake the objects that it selects."""

    def __init__(self, sandbox, hub):
        self._sandbox, self._hub, self._positions = sandbox, hub, {}

    def wait(self):
        process = self._sandbox.hub_process

        def has_seen_all():
            with urlopen(f"http://{process.metrics_address}/metrics", timeout=TIMEOUT) as response:
                found = _POSITION.findall(response.read().decode())
            self._positions = {(api, kind): float(position) for api, kind, position in found}
            assert not self._unseen()

        if process.running and not process.paused and (not self._positions or self._unseen()):
            eventually(has_seen_all)

    def _unseen(self):
        """A kind that is not watched yet will be listed."""
        versions = {(x["apiVersion"], x["kind"]): int(x["metadata"]["resourceVersion"]) for x in self._hub.created}
        return [kind for kind, version in versions.items() if self._positions.get(kind, version) < version]
