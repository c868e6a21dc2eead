import re
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.manual.pages import PAGES, ROOT, anchors, name_of, prose


def links(page: Path) -> Iterator[tuple[Path, str]]:
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]+`", "", prose(page))):
        if not re.match(r"\w+:", target):
            path, _, anchor = target.partition("#")
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_their_anchors_resolve(page: Path) -> None:
    broken = [
        f"{file}#{anchor}"
        for file, anchor in set(links(page))
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


def test_the_readme_links_to_every_page() -> None:
    readme = ROOT / "README.md"
    assert set(PAGES) - {readme} - {file for file, _ in links(readme)} == set()
