"""Turns whatever a command raises into one sentence and an exit code."""

import os
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from fleet.api.errors import FleetError
from fleet.cli.output import Failure

_SANDBOX_EXTRA = ("cryptography", "httpx", "psutil", "rattler")
_DEBUG = "FLEETCTL_TRACEBACK"


@contextmanager
def errors_exit_with(exit_code: int) -> Iterator[None]:
    """Every error leaves as a Failure. One that already is keeps its code."""
    try:
        yield
    except (Failure, typer.Exit, typer.Abort):
        raise
    except Exception as error:
        if os.environ.get(_DEBUG):
            traceback.print_exc()
        raise Failure(_sentence(error), exit_code) from error


def _sentence(error: Exception) -> str:
    if isinstance(error, FleetError):
        return str(error)
    if isinstance(error, OSError) and error.filename is not None:
        return f"Cannot use {error.filename} ({error.strerror}); check the path, its permissions and the free space."
    if isinstance(error, OSError) and error.errno:
        return f"The system refused an operation ({os.strerror(error.errno)}); mend that and try again."
    if isinstance(error, ModuleNotFoundError) and error.name in _SANDBOX_EXTRA:
        return f"The sandbox needs {error.name}; install Fleet with its extra: pip install '.[sandbox]' in a checkout."
    # Its own text is left out, as it could quote a credential.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{Path(frame.filename).name}:{frame.lineno}"
    return f"Fleet did not expect a {type(error).__name__} at {where}; set {_DEBUG}=1 for details, and report it."
