"""What `-f` names: files, folders, and `-` for standard input."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from fleet.api.errors import FleetError
from fleet.manifests.documents import Document, Fault, Lines, Unreadable, did_you_mean
from fleet.manifests.parsing import UNRENDERED, parse

MAX_FILE_BYTES = 32 * 2**20
PLACEHOLDER = re.compile(r"\{\{.*\}\}|\$\{(?!MEMBER-CLUSTER-)\w|^\$[A-Z_]+$")
_SUFFIXES = (".yaml", ".yml", ".json")
_HELM_FILES = re.compile(r"Chart|(.*[-_.])?values([-_.].*)?")
_OF_OBJECTS = {"apiVersion", "kind", "metadata", "items"}
_STDIN = "-"
_SHOWN = 20


@dataclass(slots=True)
class Manifests:
    documents: list[Document] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)


def read_manifests(paths: Iterable[str], *, recursive: bool = False, may_be_empty: bool = False) -> Manifests:
    """A fault in one file does not keep the others from being read."""
    found, seen = Manifests(), set()
    paths = list(paths)
    for name in (file for path in paths for file in _files(path, recursive, found.faults)):
        if (real := os.path.realpath(name)) not in seen:
            seen.add(real)
            _read_file(name, found, was_named=name in paths)
    if paths and not (found.documents or may_be_empty) and all(fault.warning for fault in found.faults):
        hint = "" if recursive or not any(map(os.path.isdir, paths)) else "; add -R to read subfolders"
        found.faults.append(Fault(", ".join(map(_label, paths)), 0, f"there are no objects here{hint}"))
    return found


def refuse(faults: Iterable[Fault]) -> None:
    """Raise unless all are warnings."""
    if errors := sorted(fault for fault in faults if not fault.warning):
        more = [f"and {len(errors) - _SHOWN} more, which `fleetctl validate` lists"] if errors[_SHOWN:] else []
        raise FleetError("\n".join([*map(str, errors[:_SHOWN]), *more]))


def _label(name: str) -> str:
    return "<stdin>" if name == _STDIN else name


def _files(path: str, recursive: bool, faults: list[Fault]) -> Iterator[str]:
    if path == _STDIN or not path or not Path(path).is_dir():
        yield path
        return

    def unlistable(error: OSError) -> None:
        faults.append(Fault(error.filename, 0, f"cannot list it ({error.strerror}); check its permissions"))

    for folder, subfolders, names in os.walk(path, onerror=unlistable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for file in (Path(folder, name) for name in sorted(names) if not name.startswith(".")):
            if file.stem == "kustomization":
                advice = "skipped; to have it take effect, use `kubectl kustomize FOLDER | fleetctl ... -f -`"
                faults.append(Fault(str(file), 0, advice, warning=True))
            elif file.suffix.lower() in _SUFFIXES:
                yield str(file)
        if subfolders and not recursive:
            faults.append(Fault(path, 0, "its subfolders are not read without -R", warning=True))
            return


def _read_file(name: str, into: Manifests, *, was_named: bool) -> None:
    try:
        content = _content(name)
        is_helms = not was_named and _is_helms(name, content)
        values = [] if is_helms else list(parse(content, json_only=name.lower().endswith(".json")))
        if is_helms or (not was_named and _holds_settings([value for value, _ in values])):
            into.faults.append(Fault(name, 0, "left out, as it holds no Kubernetes object", warning=True))
            return
        for value, lines in values:
            _collect(value, lines, _label(name), into)
    except Unreadable as error:
        into.faults.append(Fault(_label(name), error.line, error.message))
    except OSError as error:
        into.faults.append(Fault(_label(name), 0, f"cannot read it ({error.strerror}); check the path"))


def _is_helms(name: str, content: bytes) -> bool:
    """Judged unparsed, since values may be templates. The zeros are those of UTF-16."""
    text = content.replace(b"\0", b"")
    may_be_object = b"apiVersion" in text and re.search(rb'(?m)^kind\s*:|"kind"\s*:', text)
    return bool(_HELM_FILES.fullmatch(Path(name).stem)) and not may_be_object


def _holds_settings(values: list[Any]) -> bool:
    """Such as a JSON patch. An object with one field misspelt is still an error."""
    maps = [each for value in values if value for each in (value if isinstance(value, list) else [value])]
    return bool(maps) and all(isinstance(each, dict) and each.keys().isdisjoint(_OF_OBJECTS) for each in maps)


def _content(name: str) -> bytes:
    if name == _STDIN:
        return _bounded(sys.stdin.buffer)
    if name.startswith(("http://", "https://")):
        raise Unreadable(0, "addresses are not fetched; download the file, or pipe it into -f -")
    with Path(name).open("rb") as file:
        return _bounded(file)


def _bounded(stream: BinaryIO) -> bytes:
    if len(data := stream.read(MAX_FILE_BYTES + 1)) > MAX_FILE_BYTES:
        raise Unreadable(0, f"it is larger than {MAX_FILE_BYTES >> 20} MiB, which is the limit; split it")
    return data


def _collect(value: Any, lines: Lines, file: str, into: Manifests) -> None:
    if isinstance(value, list):
        for item, item_lines in zip(value, lines.inside.values(), strict=True):
            _collect(item, item_lines, file, into)
    elif isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        for item in value["items"] if isinstance(value["items"], list) and value["kind"] != "List" else ():
            if isinstance(item, dict):  # The API leaves both out of the items of, say, a ConfigMapList.
                item.setdefault("apiVersion", value.get("apiVersion"))
                item.setdefault("kind", value["kind"].removesuffix("List"))
        _collect(value["items"], lines.inside["items"], file, into)
    elif value not in (None, {}):
        try:
            _check_identity(value, lines)
            into.documents.append(Document(value, file, lines))
        except Unreadable as error:
            into.faults.append(Fault(file, error.line, error.message))


def _check_identity(obj: Any, lines: Lines) -> None:
    if not isinstance(obj, dict):
        raise Unreadable(lines.line, "this is not a Kubernetes object, which is a map with apiVersion and kind")
    for name in ("apiVersion", "kind", "metadata"):
        if not obj.get(name):
            misspelt = [key for key in obj if key != name and did_you_mean(key, [name])]
            hint = f"; did you mean {name} in place of {misspelt[0]}?" if misspelt else ""
            raise Unreadable(lines.line, f"this object has no {name}{hint}")
    if not isinstance(obj["metadata"], dict):
        raise Unreadable(lines.inside["metadata"].line, "metadata must be a map")
    for holder, where, names in (
        (obj, lines, ("apiVersion", "kind")),
        (obj["metadata"], lines.inside["metadata"], ("name", "generateName", "namespace")),
    ):
        for name in (each for each in names if holder.get(each) is not None):
            line = where.inside.get(name, where).line
            if not isinstance(holder[name], str):
                raise Unreadable(line, f"{name} must be text; put it in quotes")
            if PLACEHOLDER.search(holder[name][:1000]):
                raise Unreadable(line, UNRENDERED)
