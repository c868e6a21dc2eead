"""Asks the queries of analyses in the background, so that no decision waits for a Prometheus."""

import asyncio
import base64
from collections.abc import Callable, Sequence

import aiohttp

from fleet.api import kinds, names
from fleet.api.errors import FleetError
from fleet.api.meta import Key
from fleet.delivery.runs.analysis import Inquiry, Reading, Round
from fleet.hub.delivery.prometheus import NoAnswer, NoValue, Prometheus
from fleet.model.views.run import Run
from fleet.runtime.client import Client
from fleet.runtime.controller import for_each


class Inquiries:
    def __init__(self, client: Client, wake: Callable[[Key], None]) -> None:
        self._client, self._wake = client, wake
        self._tasks: dict[str, dict[Round, asyncio.Task[list[Reading]]]] = {}
        """By the UID of a run."""

    def readings(self, run: Run) -> dict[Round, list[Reading]]:
        return {round_: task.result() for round_, task in self._tasks.get(run.meta.uid, {}).items() if task.done()}

    def keep_to(self, run: Run, inquiries: Sequence[Inquiry]) -> None:
        """Start those that are new, and drop the run's others."""
        known, wanted = self._tasks.pop(run.meta.uid, {}), {}
        for inquiry in inquiries:
            if (task := known.pop(inquiry.round, None)) is None:
                task = asyncio.create_task(self._ask(inquiry))
                task.add_done_callback(lambda _: self._wake(run.placement))
            wanted[inquiry.round] = task
        for task in known.values():
            task.cancel()
        if wanted:
            self._tasks[run.meta.uid] = wanted

    async def _ask(self, inquiry: Inquiry) -> list[Reading]:
        readings: list[Reading] = []
        silence: list[Reading] = []

        async def read(cluster: str) -> None:
            try:
                if not silence:
                    readings.append(Reading(cluster, await prometheus.value_of(inquiry.queries[cluster], session)))
            except NoAnswer as error:
                silence.append(Reading("", problem=str(error)))
            except NoValue as error:
                readings.append(Reading(cluster, problem=str(error)))

        try:
            prometheus = await self._provider(inquiry.provider)
        except FleetError as error:
            return [Reading("", problem=str(error))]
        async with aiohttp.ClientSession() as session:
            await for_each(inquiry.queries, read)
        return silence[:1] + sorted(readings, key=lambda each: each.cluster)

    async def _provider(self, name: str) -> Prometheus:
        """Read each time, so that new credentials count at once."""
        if (provider := await self._client.find(kinds.ANALYSIS_PROVIDER, Key("", name))) is None:
            raise NoAnswer(f"there is no AnalysisProvider {name}")
        spec, data = provider["spec"]["prometheus"], {}
        if reference := spec.get("secretRef"):
            key = Key(names.FLEET_NAMESPACE, reference["name"])
            if (secret := await self._client.find(kinds.SECRET, key)) is None:
                raise NoAnswer(f"the provider's Secret {key} does not exist")
            encoded = secret.get("data") or {}
            data = {name: base64.b64decode(text).decode("utf-8-sig", "replace") for name, text in encoded.items()}
        return Prometheus.of(spec, data)
