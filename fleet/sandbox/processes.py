"""Starts and stops the sandbox's processes so that none is ever left behind.

Every process joins the process group of a guard: a shell that waits on a pipe from us, and kills the group when the
pipe closes. The system closes it however we end, SIGKILL included. `Supervisor.detach` dismisses the guard, and from
then on a process is known by its pid together with its arguments, which name the sandbox's folder.
"""

import os
import signal
import ssl
import subprocess
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import httpx
import psutil

from fleet.api.errors import FleetError
from fleet.sandbox.state import Folder, ProcessRecord, State

_GUARD = "trap '' HUP INT TERM; read -r dismissed || kill -s KILL 0"
PATIENCE_SECONDS = 120.0
_GRACE_SECONDS = 15.0


def start_guard() -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        ["/bin/sh", "-c", _GUARD], stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    )


class Process:
    """One program of the sandbox. It keeps its arguments, ports and log across restarts."""

    def __init__(self, supervisor: "Supervisor", name: str, record: ProcessRecord) -> None:
        self.name = name
        self.record = record
        self.log: Path = supervisor.folder.logs / f"{name}.log"
        self._supervisor = supervisor
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return self.record.pid

    @property
    def metrics_address(self) -> str:
        return self.record.metrics_address

    @property
    def health_address(self) -> str:
        return self.record.health_address

    @property
    def running(self) -> bool:
        return self._find() is not None

    @property
    def died(self) -> bool:
        """Whether it ended without being told to."""
        return self.pid is not None and not self.running

    @property
    def paused(self) -> bool:
        with suppress(psutil.Error):
            return (found := self._find()) is not None and found.status() == psutil.STATUS_STOPPED
        return False

    @property
    def exit_code(self) -> int | None:
        return self._child.poll() if self._child else None

    def start(self, *, wait: bool = True) -> None:
        if not self.running:
            self._child = self._supervisor.spawn(self)
            self.record.pid = self._child.pid
            self._supervisor.save()
        if wait:
            self.wait_ready()

    def wait_ready(self) -> None:
        if url := self.record.ready_url:
            self._supervisor.wait_until(lambda: self._supervisor.answers(url), f"{self.name} to be ready", [self])

    def stop(self) -> None:
        """Ask it to end, as a pod is asked, and kill it if it does not."""
        if found := self._find():
            self._signal(signal.SIGTERM)
            self.resume()
            _within(_GRACE_SECONDS, lambda: has_ended(found))
        self.kill()

    def kill(self) -> None:
        if family := self.family():
            self._signal(signal.SIGKILL)
            if not _within(PATIENCE_SECONDS, lambda: all(map(has_ended, family))):
                raise FleetError(f"The sandbox's {self.name} (pid {self.pid}) does not end; try again in a moment.")
        if self._child:
            self._child.wait()
        self.record.pid = None
        self._supervisor.save()

    def family(self) -> list[psutil.Process]:
        """It and all that ends with it."""
        with suppress(psutil.Error):
            if found := self._find():
                return [found, *(found.children(recursive=True) if self.record.ends_its_children else ())]
        return []

    def restart(self) -> None:
        self.stop()
        self.start()

    def pause(self) -> None:
        """Returns once it shows as paused: a signal takes effect only when the process next runs."""
        self._signal(signal.SIGSTOP)
        _within(5, lambda: not self.running or self.paused)

    def resume(self) -> None:
        self._signal(signal.SIGCONT)

    def last_words(self) -> str:
        lines = self.log.read_text(errors="replace").strip().splitlines() if self.log.exists() else []
        return lines[-1].strip()[:300] if lines else "no output"

    def _signal(self, number: signal.Signals) -> None:
        if found := self._find():
            with suppress(psutil.NoSuchProcess):
                found.send_signal(number)

    def _find(self) -> psutil.Process | None:
        if self.pid is None:
            return None
        try:
            found = psutil.Process(self.pid)
            if self._child:
                return found if self._child.poll() is None else None
            arguments = self.record.argv[1:]
            return found if found.cmdline()[-len(arguments) :] == arguments else None
        except psutil.Error:
            return None


def _within(seconds: float, done: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + seconds
    while not done():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def has_ended(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        # A zombie's other threads can still hold its ports and files.
        return not process.is_running() or (process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1)
    return True


class Supervisor:
    def __init__(self, folder: Folder, state: State) -> None:
        self.folder = folder
        self.processes = {name: Process(self, name, record) for name, record in state.processes.items()}
        self._state = state
        self._guard: subprocess.Popen[bytes] | None = None

    def define(self, name: str, record: ProcessRecord) -> Process:
        """Set what runs under this name, stopping what ran under it before."""
        if process := self.processes.get(name):
            process.stop()
            process.record = record
        else:
            process = self.processes[name] = Process(self, name, record)
        self._state.processes[name] = record
        return process

    def spawn(self, process: Process) -> subprocess.Popen[bytes]:
        if self._guard is None:
            self._guard = start_guard()
        try:
            with process.log.open("ab") as log:
                return subprocess.Popen(
                    process.record.argv,
                    env=_inherited_environment() | process.record.env,
                    cwd=self.folder.etcd,  # Where etcd's socket is: its full path could pass the limit of 104 bytes.
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    process_group=self._guard.pid,
                )
        except OSError as error:
            raise FleetError(
                f"Cannot run {process.record.argv[0]} ({error.strerror}); check that it is built for this machine."
            ) from error

    def save(self) -> None:
        with suppress(FileNotFoundError):  # Another command has taken the sandbox down.
            self.folder.save(self._state)

    def wait_until(self, done: Callable[[], object], what: str, needs: Iterable[Process] = ()) -> None:
        """Poll `done`, and fail at once if a process that it needs has died."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        needed = list(needs)
        while not done():
            if dead := next((process for process in needed if not process.running), None):
                raise FleetError(f"The sandbox's {dead.name} ended early ({dead.last_words()}); see {dead.log}.")
            if time.monotonic() > deadline:
                raise FleetError(f"Gave up waiting for {what}; see the logs in {self.folder.logs}.")
            time.sleep(0.1)

    def answers(self, url: str) -> bool:
        try:
            return self._probes.get(url).is_success
        except httpx.TransportError:
            return False

    def detach(self) -> None:
        """Let the processes outlive this one."""
        self._end_guard(b"dismissed\n")

    def kill_all(self) -> None:
        families = [each for process in self.processes.values() for each in process.family()]
        self._end_guard(b"")
        for process in reversed(self.processes.values()):
            process.kill()
        _within(PATIENCE_SECONDS, lambda: all(map(has_ended, families)))

    def _end_guard(self, message: bytes) -> None:
        if guard := self._guard:
            self._guard = None
            guard.communicate(message)

    @cached_property
    def _probes(self) -> httpx.Client:
        trust = ssl.create_default_context(cafile=self.folder.ca)
        return httpx.Client(verify=trust, trust_env=False, timeout=5, headers={"Connection": "close"})


def _inherited_environment() -> dict[str, str]:
    """Ours, without what would send a process to a proxy or reconfigure etcd."""
    return {
        name: value
        for name, value in os.environ.items()
        if not name.upper().endswith("_PROXY") and not name.startswith("ETCD_")
    }
