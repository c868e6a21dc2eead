"""Runs the asynchronous half of a command against a cluster."""

import asyncio
import logging
import re
import sys
from collections.abc import Awaitable, Callable, Coroutine
from pathlib import Path
from typing import Any, TypeVar

import structlog

from fleet.api.errors import FleetError
from fleet.api.kinds import NAMESPACED
from fleet.cli.usage import could_take_namespace
from fleet.insight.absent import Named, suggesting
from fleet.runtime.client import Client
from fleet.runtime.credentials import Kubeconfig
from fleet.runtime.errors import Forbidden, NotFound

T = TypeVar("T")
_SEEN_BY_EVERY_ROLE = {each.plural for each in (NAMESPACED.placement, NAMESPACED.binding, NAMESPACED.run)}


async def connect(kubeconfig: str | Path | None, context: str | None) -> Client:
    """For a command that needs several clusters: `async with await connect(...) as client`, inside `run`."""
    return await Client.connect(Kubeconfig(kubeconfig, context), field_manager="fleetctl")


def with_client(
    kubeconfig: str | Path | None, context: str | None, work: Callable[[Client], Awaitable[T]], *about: Named
) -> T:
    """`about` are the objects that the user has named, so that a mistake in a name gets a suggestion."""

    async def connected() -> T:
        async with await connect(kubeconfig, context) as client, suggesting(client, about):
            return await work(client)

    return run(connected())


def run(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C cancels `work`, so its `finally` blocks run, and the command then exits with 130."""
    # By default structlog writes to stdout, which is for data alone.
    structlog.configure(
        wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR),
        processors=[structlog.processors.format_exc_info, structlog.processors.JSONRenderer()],
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    try:
        return asyncio.run(work)
    except Exception as error:
        raise _with_advice(_first(error)) from None


def _with_advice(error: Exception) -> Exception:
    if isinstance(error, Forbidden):
        return FleetError(_refusal(error))
    if isinstance(error, NotFound) and not error.details.get("name"):
        return FleetError(
            "This cluster does not serve Fleet's API; choose the hub with --context, or run `fleetctl install`."
        )
    return error


def _refusal(error: Forbidden) -> str:
    """A team's member is far more likely to have left out -n, or mistyped it, than to lack a right."""
    message, first = error.message.rstrip("."), ""
    if could_take_namespace.get() and error.details.get("group") == NAMESPACED.placement.group:
        first = "give your namespace with -n, or "
    elif error.details.get("kind") in _SEEN_BY_EVERY_ROLE and re.search(r" cannot (get|list) .* namespace ", message):
        first = "check the namespace, or "
    return f"{message}; {first}ask the cluster's administrator for that right."


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error
