"""The runtime's metrics, under controller-runtime's names so that existing dashboards work."""

import collections
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10, 60)

RECONCILES = Counter("controller_runtime_reconcile_total", "Reconciles, by outcome.", ["controller", "result"])
RECONCILE_ERRORS = Counter("controller_runtime_reconcile_errors_total", "Reconciles that failed.", ["controller"])
RECONCILE_TIME = Histogram(
    "controller_runtime_reconcile_time_seconds", "Length of a reconcile.", ["controller"], buckets=_SECONDS
)
ACTIVE_WORKERS = Gauge("controller_runtime_active_workers", "Reconciles in progress.", ["controller"])
QUEUE_DEPTH = Gauge("workqueue_depth", "Keys waiting for a worker.", ["name"])
QUEUE_ADDS = Counter("workqueue_adds_total", "Keys queued, repeats not counted.", ["name"])
QUEUE_RETRIES = Counter("workqueue_retries_total", "Keys queued again after a failure.", ["name"])
QUEUE_WAIT = Histogram("workqueue_queue_duration_seconds", "Time a key waited.", ["name"], buckets=_SECONDS)
REQUESTS = Counter("rest_client_requests_total", "API requests, by answer.", ["code", "method", "host"])
REQUEST_TIME = Histogram(
    "rest_client_request_duration_seconds", "Length of an API request.", ["verb", "host"], buckets=_SECONDS
)
LEADER = Gauge("leader_election_master_status", "1 while this process holds the Lease.", ["name"])
HELD_BACK = Counter("fleet_watch_held_back_total", "Changes held back as part of a flood.", ["resource", "source"])
_WATCH_CONTACT = Gauge(
    "fleet_watch_last_contact_timestamp_seconds", "When a watch last heard from its API server.", ["resource"]
)
_watches = collections.Counter[str]()


@contextmanager
def watch_contact(resource: str) -> Iterator[Gauge]:
    """The series goes with the last watch of its kind, or it would look like a stall for ever."""
    _watches[resource] += 1
    try:
        yield _WATCH_CONTACT.labels(resource)
    finally:
        _watches[resource] -= 1
        if not _watches[resource]:
            _WATCH_CONTACT.remove(resource)
