"""`fleetctl demo`."""

import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from fleet.cli.progress import ProgressDisplay
from fleet.cli.sandbox import DEFAULT_FOLDER, NO_CONTAINERS, FolderOption, summary
from fleet.sandbox.demo import Demo
from fleet.sandbox.options import Options
from fleet.sandbox.sandbox import Sandbox
from fleet.sandbox.status import describe


def demo(
    keep: Annotated[
        bool, typer.Option("--keep", help="Leave the fleet and the application running, in --dir.")
    ] = False,
    folder: FolderOption = DEFAULT_FOLDER,
) -> None:
    """Start a local fleet, place an application on it, roll out a change, and see a bad one come back."""
    started = time.monotonic()
    if not keep:
        folder = Path(tempfile.mkdtemp(prefix="fleet-demo-"))
    try:
        with ProgressDisplay(stderr=False) as progress:
            _play(folder, progress, keep)
    except KeyboardInterrupt:
        if not keep:
            Sandbox.remove(folder)
        raise
    if not keep:
        Sandbox.remove(folder)
        typer.echo(f"\nDone in {time.monotonic() - started:.0f} s. To explore such a fleet: fleetctl demo --keep")


def _play(folder: Path, progress: ProgressDisplay, keep: bool) -> None:
    progress.chapter("Start a hub and three members")
    progress.say(NO_CONTAINERS)
    with Sandbox.start(folder, Options(), progress.step) as sandbox:
        story = Demo(sandbox, progress)
        story.place()
        story.roll_out_change()
        story.roll_out_bad_image()
        story.see_it_come_back()
        if keep:
            typer.echo("\n" + summary(describe(sandbox)))
            typer.echo("\nTo see it in a browser, export KUBECONFIG as above and run: fleetctl dashboard")
            sandbox.detach()
        else:
            progress.chapter("Clean up")
            story.withdraw()
            progress.step("Ending every process")
