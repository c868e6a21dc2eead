"""The flags of the commands that read manifests."""

from typing import Annotated

import typer

FILES = typer.Option("--filename", "-f", metavar="PATH", help="A file, a folder, or - for stdin. Repeatable.")
Recursive = Annotated[bool, typer.Option("--recursive", "-R", help="Also read the subfolders of a folder.")]
