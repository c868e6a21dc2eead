"""YAML that kubectl reads back as it was."""

from typing import TYPE_CHECKING, Any

import yaml

from fleet.manifests.scalars import resolve

if TYPE_CHECKING:
    _SafeDumper = yaml.SafeDumper
else:
    _SafeDumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


class _Dumper(_SafeDumper):
    """Also quotes text such as `y` and `1234e56`, which PyYAML alone takes for text."""


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if isinstance(resolve(text), str) else "'")


_Dumper.add_representer(str, _text)


def as_yaml(value: Any, *, explicit_start: bool = False) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, explicit_start=explicit_start, width=10_000)
