"""Shows long work as a list of steps: a spinner on a terminal, and one plain line a step in a pipe."""

import time
from typing import Self

from rich.console import Console
from rich.status import Status
from rich.text import Text

from fleet.cli.text import harmless, one_line


class ProgressDisplay:
    def __init__(self, *, stderr: bool = True) -> None:
        self._console = Console(stderr=stderr, highlight=False, markup=False, emoji=False, soft_wrap=True)
        self._spinner = Status("", console=self._console)
        self._doing, self._since = "", 0.0
        self._chapters = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        self._finish(succeeded=failure is None)

    def chapter(self, title: str) -> None:
        self._finish()
        self._chapters += 1
        self._console.print(f"\n{self._chapters}. {title}", style="bold")

    def step(self, doing: str) -> None:
        """Begin a step. It lasts until the next call."""
        self._finish()
        doing = one_line(doing)
        self._doing, self._since = doing, time.monotonic()
        if self._console.is_interactive:
            self._spinner.update(Text(doing))
            self._spinner.start()
        else:
            self._console.print(f"- {doing}")

    def say(self, text: str) -> None:
        self._finish()
        self._console.print(f"    {harmless(text)}")

    def _finish(self, *, succeeded: bool = True) -> None:
        if self._doing and self._console.is_interactive:
            self._spinner.stop()
            mark = ("✓", "green") if succeeded else ("✗", "red")
            self._console.print(
                Text.assemble(mark, f" {self._doing} ", (f"{time.monotonic() - self._since:.1f} s", "dim"))
            )
        self._doing = ""
