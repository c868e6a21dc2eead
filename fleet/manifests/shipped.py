"""The manifests that come with Fleet."""

from collections.abc import Collection, Iterator
from pathlib import Path

import yaml

import fleet
from fleet.api.errors import FleetError
from fleet.api.meta import Json

_PACKAGE = Path(fleet.__file__).parent
_ROOTS = (_PACKAGE / "shipped", _PACKAGE.parent)  # In a wheel, and in a checkout.
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def shipped(relative: str) -> Path:
    for root in _ROOTS:
        if (root / relative).exists():
            return root / relative
    raise FleetError(f"This installation of Fleet lacks {relative}; install it again.")


def read(path: Path, without: Collection[str] = ()) -> Iterator[Json]:
    """The objects of a YAML file, or of a kustomize base that only lists `resources`."""
    if path.is_dir():
        for entry in yaml.load((path / "kustomization.yaml").read_bytes(), _LOADER)["resources"]:
            if entry not in without:
                yield from read(path / entry)
    else:
        yield from filter(None, yaml.load_all(path.read_bytes(), _LOADER))
