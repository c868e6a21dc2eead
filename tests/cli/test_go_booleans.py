from typing import Annotated

import pytest
import typer

from fleet.cli.go_booleans import as_switches

app = typer.Typer()


@app.callback()
def group(): ...


@app.command()
def run(elect: bool = True, verbose: Annotated[bool, typer.Option("--verbose")] = False, name: str = ""): ...


CASES = {
    "true turns it on": ("--elect=true", "--elect"),
    "false turns it off": ("--elect=False", "--no-elect"),
    "the last one wins": ("--elect=0 --elect=1", "--no-elect --elect"),
    "a switch with no opposite is left out": ("--verbose --verbose=false", ""),
    "another value is left for the parser to refuse": ("--elect=maybe", "--elect=maybe"),
    "other options keep their values": ("--name=false", "--name=false"),
    "a value that looks like a switch is kept": ("--name --elect=false", "--name --elect=false"),
    "nothing changes after two dashes": ("-- --elect=false", "-- --elect=false"),
}


@pytest.mark.parametrize(("given", "wanted"), CASES.values(), ids=CASES.keys())
def test_switches_take_values(given, wanted):
    assert as_switches(typer.main.get_command(app), ["run", *given.split()]) == ["run", *wanted.split()]
