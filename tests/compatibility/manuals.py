"""The examples in each release's manual: `python -m tests.compatibility.manuals [CHECKOUT]` writes those of a checkout.

They are kept beside the releases' folders, since that of 0.1.0 was closed before they were collected.
"""

import json
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

from fleet.api.meta import Json
from tests.compatibility.releases import Release
from tests.manual.pages import ROOT, blocks, code_spans, prose
from tests.manual.test_commands import _COMMAND
from tests.manual.test_manifests import _HEREDOC, _WHOLE

_FENCED = ("sh", "console")


def examples(root: Path) -> Json:
    """`commands` are whole. `mentions` are from sentences, which may name a command without its arguments."""
    pages = [x for x in sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")]) if x.parent.name != "reference"]
    scripts = [each.text.replace("\\\n", " ") for page in pages for each in blocks(page) if each.language in _FENCED]
    spans = [span for page in pages for span in code_spans(prose(page))]
    return {
        "manifests": {where: text for where, text in _manifests(root, pages) if _WHOLE.search(text)},
        "commands": sorted({line for text in scripts for line in _COMMAND.findall(text)}),
        "mentions": sorted({line for text in spans for line in _COMMAND.findall(text)}),
    }


def _manifests(root: Path, pages: list[Path]) -> Iterator[tuple[str, str]]:
    for file in sorted(root.glob("docs/examples/**/*.yaml")):
        yield str(file.relative_to(root)), file.read_text()
    for page in pages:
        for number, block in enumerate(blocks(page), start=1):
            if texts := [block.text] if block.language == "yaml" else _HEREDOC.findall(block.text):
                yield f"{page.relative_to(root)}, block {number}", "---\n".join(texts)


def write(root: Path = ROOT) -> None:
    target = Release(tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]).manual
    if target.exists():
        sys.exit(f"{target} exists, and a release's fixtures never change; raise the version in pyproject.toml.")
    target.parent.mkdir(exist_ok=True)
    target.write_text(json.dumps(examples(root), indent=1) + "\n")
    print(f"Wrote {target}.")


if __name__ == "__main__":
    write(*map(Path, sys.argv[1:]))
