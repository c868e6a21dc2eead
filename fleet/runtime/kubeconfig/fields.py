"""Typed access to the YAML of a kubeconfig. An error names the field and never its value, which may be a credential."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

import yaml

from fleet.api.meta import Json

if TYPE_CHECKING:
    _SafeLoader = yaml.SafeLoader
else:
    _SafeLoader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

T = TypeVar("T")
_TYPE_NAMES = {str: "a string", bool: "true or false", list: "a list", dict: "a mapping"}


class Unusable(Exception):
    """The two halves of a sentence that `Kubeconfig.load` completes with the file's name."""

    def __init__(self, cause: str, fix: str = "check it with `kubectl config view`") -> None:
        super().__init__(f"{cause}; {fix}")
        self.cause = cause


class _Loader(_SafeLoader):
    """To kubectl an unquoted date, or a lone `=`, is a string."""


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


@dataclass(frozen=True, slots=True)
class Fields:
    """A mapping in which a missing, null or empty field is unset."""

    values: Json = field(repr=False)
    owner: str
    """What errors call it, such as `the user "admin"`."""
    folder: Path
    """Where its relative paths start: the folder of the file that it came from."""

    @classmethod
    def parse(cls, content: bytes, owner: str, folder: Path) -> Self:
        """The first document. Given bytes, the parser tells UTF-8 from UTF-16 itself."""
        try:
            values = next(yaml.load_all(content, _Loader), None)
        except (yaml.YAMLError, ValueError, LookupError) as error:
            mark = getattr(error, "problem_mark", None)
            raise Unusable(f"{f'line {mark.line + 1} of ' if mark else ''}{owner} is not valid YAML") from None
        if not isinstance(values, dict | None):
            raise Unusable(f"{owner} is not a mapping")
        return cls(values or {}, owner, folder)

    def has(self, key: str) -> bool:
        return self.values.get(key) not in (None, "", [], {})

    def text(self, key: str) -> str:
        return self._typed(key, str)

    def flag(self, key: str) -> bool:
        return self._typed(key, bool)

    def texts(self, key: str) -> list[str]:
        return self._items(key, str)

    def section(self, key: str, owner: str = "") -> "Fields":
        return Fields(self._typed(key, dict), owner or f"`{key}` of {self.owner}", self.folder)

    def sections(self, key: str) -> list["Fields"]:
        return [Fields(each, f"an entry in `{key}` of {self.owner}", self.folder) for each in self._items(key, dict)]

    def file(self, key: str) -> bytes:
        try:
            return (self.folder / self.text(key)).read_bytes()
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", "not a path")
            raise Unusable(f"the file in `{key}` of {self.owner} cannot be read ({reason})") from None

    def file_or_data(self, key: str) -> bytes:
        """The file that `key` names, or the base64 in `key-data`."""
        inline = f"{key}-data"
        if self.has(key) and self.has(inline):
            raise Unusable(f"{self.owner} has both `{key}` and `{inline}`", "remove one of them")
        if self.has(key):
            return self.file(key)
        try:
            return base64.b64decode("".join(self.text(inline).splitlines()), validate=True)
        except ValueError:
            raise Unusable(f"`{inline}` of {self.owner} is not base64") from None

    def _typed(self, key: str, kind: type[T]) -> T:
        value = self.values.get(key)
        if value is None:
            return kind()
        if not isinstance(value, kind):
            raise Unusable(f"`{key}` of {self.owner} is not {_TYPE_NAMES[kind]}")
        return value

    def _items(self, key: str, kind: type[T]) -> list[T]:
        items: list[Any] = self._typed(key, list)
        if not all(isinstance(each, kind) for each in items):
            raise Unusable(f"an entry in `{key}` of {self.owner} is not {_TYPE_NAMES[kind]}")
        return items
