"""`python -m tools.charts [--check]`."""

import argparse
import sys
from pathlib import Path

from tools.charts.files import CHARTS, files_of

_FOLDER = Path(__file__).resolve().parents[2] / "charts"


def stale_files(folder: Path) -> dict[Path, str | None]:
    """The text that each out-of-date file should have, or None if it should not exist."""
    wanted = {folder / chart.name / name: text for chart in CHARTS for name, text in files_of(chart).items()}
    found = {path: path.read_text("utf-8", "replace") for path in folder.glob("*/**/*") if path.is_file()}
    return {path: wanted.get(path) for path in sorted({*wanted, *found}) if wanted.get(path) != found.get(path)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.charts", description="Generate charts/.")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    check = parser.parse_args().check
    stale = stale_files(_FOLDER)
    if check and stale:
        names = ", ".join(str(path.relative_to(_FOLDER.parent)) for path in stale)
        sys.exit(f"Out of date, so run `make generate`: {names}")
    for path, text in stale.items():
        if text is None:
            path.unlink()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8")


if __name__ == "__main__":
    main()
