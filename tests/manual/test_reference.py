"""`make lint` checks that the reference is current. These check that it has something to say."""

from collections.abc import Iterator
from pathlib import Path

import typer

from fleet.api.meta import Json
from fleet.api.models import KINDS
from fleet.api.openapi import structural_schema
from fleet.cli.main import app
from tools.reference import commands, kinds
from tools.reference.__main__ import stale_pages


def undescribed(path: str, schema: Json) -> Iterator[str]:
    for name, field in schema.get("items", schema).get("properties", {}).items():
        if not field.get("description"):
            yield f"{path}.{name}"
        yield from undescribed(f"{path}.{name}", field)


def test_every_field_that_a_user_writes_has_a_description() -> None:
    specs = {
        kind.resource.kind: structural_schema(kind.model)["properties"].get("spec", {})
        for kind in KINDS
        if not kinds.is_written_by_fleet(kind)
    }
    assert [path for name, spec in specs.items() for path in undescribed(name, spec)] == []


def test_every_argument_and_option_has_help() -> None:
    found = commands.walk("fleetctl", typer.main.get_command(app))
    assert [(path, each.name) for path, command in found for each in command.params if not each.help] == []


def test_a_field_is_shown_with_its_type_default_and_limits() -> None:
    page = "\n".join(kinds.page())
    assert "| `revisionHistoryLimit` | integer | `10` | 1 to 1000 | How many " in page
    assert (
        "| `resourceSelectors` | list of [ResourceSelector](#resourceselector) | required | items: 1 to 100 |" in page
    )


def test_a_page_is_stale_when_absent_or_edited(tmp_path: Path) -> None:
    for path, text in stale_pages(tmp_path).items():
        path.write_text(text + "An edit." * (path.name == "kinds.md"))
    assert list(stale_pages(tmp_path)) == [tmp_path / "kinds.md"]
