"""Runs a credential plugin's process, and ends it when nobody waits for its answer any longer."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress

_MAX_OUTPUT_BYTES = 1_000_000
_GRACE_SECONDS = 1.0


class _Child(asyncio.SubprocessProtocol):
    """`asyncio.subprocess` cannot wait for the exit alone, and a child's children may keep its stdout open."""

    def __init__(self) -> None:
        self.output = bytearray()
        self.output_ended = asyncio.Event()
        self.exited = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if len(self.output) > _MAX_OUTPUT_BYTES:
            self.output_ended.set()
        else:
            self.output += data

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.output_ended.set()

    def process_exited(self) -> None:
        self.exited.set()


async def run_child(
    command: Sequence[str], environment: Mapping[str, str], *, with_stdin: bool, seconds: float | None
) -> tuple[int, bytes]:
    """Its exit code and stdout. It shares our stderr. Raises TimeoutError, or OverflowError if it prints too much."""
    # In a session of its own, its children can be ended with it, but it could not ask for a password on /dev/tty.
    own_session = os.name == "posix" and not with_stdin and not _has_terminal()
    process, child = await asyncio.get_running_loop().subprocess_exec(
        _Child,
        *command,
        stdin=None if with_stdin else subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=None,
        env=environment,
        start_new_session=own_session,
    )
    try:
        async with asyncio.timeout(seconds):
            await child.output_ended.wait()
            if len(child.output) > _MAX_OUTPUT_BYTES:
                raise OverflowError
            await child.exited.wait()
    except BaseException:
        await _end(process, child, own_session)
        raise
    finally:
        process.close()
    return process.get_returncode() or 0, bytes(child.output)


async def _end(process: asyncio.SubprocessTransport, child: _Child, whole_group: bool) -> None:
    """SIGTERM comes first, so that a plugin which hides typing can put the terminal right."""

    def send(*, kill: bool) -> None:
        with suppress(ProcessLookupError, PermissionError):
            if whole_group:
                os.killpg(process.get_pid(), signal.SIGKILL if kill else signal.SIGTERM)
            elif kill:
                process.kill()
            else:
                process.terminate()

    try:
        send(kill=False)
        await _wait_briefly(child.exited)
    finally:
        send(kill=True)
    await _wait_briefly(child.exited)


async def _wait_briefly(event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(_GRACE_SECONDS):
            await event.wait()


def _has_terminal() -> bool:
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY))
    except OSError:
        return False
    return True
