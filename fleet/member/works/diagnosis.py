"""Looks at the pods of a workload that stays unavailable, ever less often. The agent does not watch them for this."""

from typing import NamedTuple

import structlog

from fleet.api.kinds import POD
from fleet.api.meta import Json, Key
from fleet.member.objects.pod_trouble import pod_selector, pod_trouble, unschedulable_among
from fleet.runtime import clock
from fleet.runtime.client import Client, path_of
from fleet.runtime.errors import RequestFailed

log = structlog.get_logger()

_SHORTEST_PAUSE, _LONGEST_PAUSE = 2.0, 30.0
_MOST_PODS = "200"


class Diagnosis(NamedTuple):
    since: float
    due: float
    trouble: str = ""
    unschedulable: tuple[int, str] | None = None


async def diagnose(client: Client, unavailable: Json, last: Diagnosis | None, *, is_new: bool) -> Diagnosis | None:
    """None for an object that has no pods. One that `is_new` is given time to start."""
    now = clock.monotonic()
    if not (selector := pod_selector(unavailable)):
        return None
    last = last or Diagnosis(now, now + _SHORTEST_PAUSE if is_new else now)
    if now < last.due:
        return last
    path = path_of(POD, unavailable["metadata"]["namespace"])
    try:
        answer = await client.request("GET", path, params={"labelSelector": selector, "limit": _MOST_PODS})
        pods = answer.get("items") or []
    except RequestFailed as error:
        log.warning("Cannot read a workload's pods", object=str(Key.of(unavailable)), error=str(error))
        pods = []
    now = clock.monotonic()
    due = now + min(max((now - last.since) / 2, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    return Diagnosis(last.since, due, pod_trouble(pods, client.server_time()), unschedulable_among(pods))
