"""Builds values and their lines from a stream of tokens, within limits and without recursion."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson

from fleet.manifests.documents import Lines, Unreadable

MAX_DEPTH = 100
MAX_ALIAS_BYTES = 32 * 2**20
TOO_DEEP = f"values are nested more than {MAX_DEPTH} deep, which is the limit"
MERGE = object()
"""The key `<<`."""
_BYTES_PER_VALUE = 16
_NOTHING_INSIDE: dict[str | int, Lines] = {}


class _Node(NamedTuple):
    value: Any
    lines: Lines
    size: int
    height: int


@dataclass(slots=True)
class _Open:
    value: Any
    lines: Lines
    anchor: str | None
    size: int = _BYTES_PER_VALUE
    height: int = 1
    key: _Node | None = None
    """The key whose value comes next."""
    merges: tuple[_Node, ...] = ()


class TreeBuilder:
    def __init__(self) -> None:
        self.documents: list[tuple[Any, Lines]] = []
        self._open: list[_Open] = []
        self._anchors: dict[str, _Node] = {}
        self._alias_bytes = 0

    @property
    def expects_key(self) -> bool:
        return bool(self._open) and isinstance(self._open[-1].value, dict) and self._open[-1].key is None

    def scalar(self, value: Any, line: int, anchor: str | None = None) -> None:
        size = _BYTES_PER_VALUE + (len(value) if isinstance(value, str) else 0)
        self._add(_Node(value, Lines(line, _NOTHING_INSIDE), size, 0), anchor)

    def open(self, empty: dict[str, Any] | list[Any], line: int, anchor: str | None = None) -> None:
        if len(self._open) >= MAX_DEPTH:
            raise Unreadable(line, TOO_DEEP)
        self._open.append(_Open(empty, Lines(line, {}), anchor))

    def close(self) -> None:
        done = self._open.pop()
        for merge in done.merges:
            _merge(merge, done)
        self._add(_Node(done.value, done.lines, done.size, done.height), done.anchor)

    def alias(self, anchor: str, line: int) -> None:
        if (node := self._anchors.get(anchor)) is None:
            raise Unreadable(line, "this alias has no complete anchor before it; quote a value that starts with *")
        self._alias_bytes += node.size
        if self._alias_bytes > MAX_ALIAS_BYTES:
            raise Unreadable(line, f"aliases expand to more than {MAX_ALIAS_BYTES >> 20} MiB, which is the limit")
        if len(self._open) + node.height > MAX_DEPTH:
            raise Unreadable(line, TOO_DEEP)
        self._add(node._replace(lines=Lines(line, node.lines.inside)), None)

    def _add(self, node: _Node, anchor: str | None) -> None:
        if anchor:
            self._anchors[anchor] = node
        if not self._open:
            # The copy keeps an edit of one field from reaching its aliases.
            self.documents.append((orjson.loads(orjson.dumps(node.value)), node.lines))
            self._anchors.clear()
            return
        parent = self._open[-1]
        parent.size += node.size
        parent.height = max(parent.height, node.height + 1)
        if isinstance(parent.value, list):
            parent.lines.inside[len(parent.value)] = node.lines
            parent.value.append(node.value)
        elif parent.key is None:
            parent.key = node
        else:
            _set(parent, parent.key, node)
            parent.key = None


def _set(parent: _Open, key: _Node, node: _Node) -> None:
    if key.value is MERGE:
        parent.merges += (node,)
        return
    name, line = key.value, key.lines.line
    if name is None or key.height:
        raise Unreadable(line, "a key must be text; put it in quotes")
    if not isinstance(name, str):
        name = orjson.dumps(name).decode()
    if name in parent.value:
        first = parent.lines.inside[name].line
        fix = "put a line with --- between two objects" if name in ("apiVersion", "kind") else "keep one of them"
        raise Unreadable(line, f"the key {name[:100]} is already on line {first}; {fix}")
    parent.value[name] = node.value
    parent.lines.inside[name] = Lines(line, node.lines.inside)


def _merge(merge: _Node, into: _Open) -> None:
    is_list = isinstance(merge.value, list)
    sources = zip(merge.value, merge.lines.inside.values(), strict=True) if is_list else [(merge.value, merge.lines)]
    for source, lines in sources:
        if not isinstance(source, dict):
            raise Unreadable(merge.lines.line, "<< takes a map, or a list of maps")
        for name, value in source.items():
            into.value.setdefault(name, value)
            into.lines.inside.setdefault(name, lines.inside[name])
