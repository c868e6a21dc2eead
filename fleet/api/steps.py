"""Long pure work, written so that its caller may do something else between its steps."""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Steps = Generator[None, None, Result]
"""At each `yield`, what it reads is as it found it, and may have changed by the next step."""


def at_once(steps: Steps[Result]) -> Result:
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: Result = end.value
        return result
