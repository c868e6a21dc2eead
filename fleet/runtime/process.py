"""The outermost shell of a long-running process: logs, the event loop and signals."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any

import structlog
import uvloop

from fleet.api.errors import FleetError


def configure_logging(*, verbose: bool = False) -> None:
    """One JSON object a line on stderr, or aligned text on a terminal."""
    # The default formatter prints local variables, which can hold a Secret.
    console = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    render: list[Any] = [structlog.processors.format_exc_info, structlog.processors.JSONRenderer()]
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            *([console] if sys.stderr.isatty() else render),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.DEBUG if verbose else logging.INFO),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )


def serve(main: Callable[[], Coroutine[Any, Any, None]], *, verbose: bool = False) -> None:
    """Run `main` until it raises, or until SIGTERM or SIGINT cancels it, which is a clean exit."""
    configure_logging(verbose=verbose)
    # Decoding JSON makes many short-lived containers and no cycles, so frequent collections find nothing.
    gc.set_threshold(50_000, 20, 100)

    async def until_signalled() -> None:
        asyncio.get_running_loop().set_exception_handler(_report_loop_error)
        task = asyncio.create_task(main())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    try:
        uvloop.run(until_signalled())
    except Exception as error:
        if not isinstance(error, FleetError):
            structlog.get_logger().exception("Crashed")
        raise


def _report_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """uvloop's TLS layer can flush onto a socket that has just been closed. That connection was over anyway."""
    error = context.get("exception")
    if "transport" in context and isinstance(error, RuntimeError) and "the handler is closed" in str(error):
        structlog.get_logger().debug("A connection closed before its last write")
    else:
        loop.default_exception_handler(context)
