"""The manual's whole manifests pass `fleetctl validate --strict`."""

import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from fleet.manifests.reader import read_manifests
from fleet.validation.validate import validate
from tests.manual.pages import HANDWRITTEN, ROOT, blocks, name_of

# The API server's own configuration file is no object.
_WHOLE = re.compile(r"^apiVersion: (?!apiserver\.config\.)", re.MULTILINE)
_HEREDOC = re.compile(r"<<'EOF'\n(.*?)^EOF$", re.MULTILINE | re.DOTALL)


def manifests() -> Iterator[tuple[str, str]]:
    for file in sorted(ROOT.glob("docs/examples/**/*.yaml")):
        yield name_of(file), file.read_text()
    for page in HANDWRITTEN:
        for number, block in enumerate(blocks(page), start=1):
            for text in [block.text] if block.language == "yaml" else _HEREDOC.findall(block.text):
                yield f"{name_of(page)}, block {number}", text


@pytest.mark.parametrize("text", [pytest.param(text, id=where) for where, text in manifests() if _WHOLE.search(text)])
def test_a_manifest_is_valid(text: str, tmp_path: Path) -> None:
    (file := tmp_path / "manifest.yaml").write_text(text)
    assert [str(fault) for fault in validate(read_manifests([str(file)]))] == []
