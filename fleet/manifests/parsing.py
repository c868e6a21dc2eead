"""From the bytes of one file to its values."""

import base64
import codecs
import json
import re
from typing import Any

import yaml

from fleet.manifests.documents import Lines, Unreadable
from fleet.manifests.scalars import resolve
from fleet.manifests.tree import MERGE, TOO_DEEP, TreeBuilder

UNRENDERED = "this looks like a template that has not been rendered; run it through helm template, envsubst or the like"

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_INVISIBLE = re.compile("[\u00a0\u2000-\u200b\u202f\u3000]")
_TYPOGRAPHIC_QUOTES = "\u201c\u201d\u2018\u2019"
_CONFLICT = re.compile(r"^<{7} ", re.MULTILINE)
_JSON_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[][{}\n]|[^][{}\s,:"]+')
_NOT_SPACE = re.compile(r"\S")
_STANDARD_TAG = "tag:yaml.org,2002:"

_ODD_SPACE = "there is a non-breaking or invisible space here; replace it with a plain one"
_LAST_COMMA = "JSON allows no comma after the last item; remove it"
_ANY_CAUSES = (
    (re.compile(r"\{\{|\{%|\$\{(?!MEMBER-CLUSTER-)"), UNRENDERED),
    (re.compile("^ *```"), "this is a Markdown fence; remove it and the closing one"),
    (_INVISIBLE, _ODD_SPACE),
)
_YAML_CAUSES = ((re.compile(r"^[ -]*\t"), "this line is indented with a tab; YAML allows only spaces"), *_ANY_CAUSES)
_JSON_CAUSES = (
    *_ANY_CAUSES,
    (re.compile(r"^\s*(//|/\*|#)"), "JSON allows no comments; remove this one, or write YAML"),
    (re.compile(r",\s*[]}]"), _LAST_COMMA),
)


def parse(data: bytes, *, json_only: bool = False) -> list[tuple[Any, Lines]]:
    """One value for each document. Raises Unreadable."""
    text = decode(data)
    if json_only or text.lstrip().startswith(("{", "[")):
        try:
            return _parse_json(text)
        except json.JSONDecodeError as error:
            if json_only:
                raise _explained(text, error.lineno, f"this is not valid JSON: {error.msg.lower()}") from None
    return _parse_yaml(text)


def decode(data: bytes) -> str:
    encoding = next((name for mark, name in _BYTE_ORDER_MARKS.items() if data.startswith(mark)), "utf-8")
    if encoding == "utf-8" and data[:2].count(0) == 1:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise Unreadable(line, f"this is not valid {encoding[:6].upper()}; save the file as UTF-8") from None
    # Files that were joined with `cat` have a byte order mark at the start of each part.
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\n\ufeff", "\n").lstrip("\ufeff").rstrip("\x1a")
    if control := _CONTROL.search(text):
        raise Unreadable(_line_at(text, control.start()), f"remove the control character U+{ord(control[0]):04X}")
    return text


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _parse_json(text: str) -> list[tuple[Any, Lines]]:
    """YAML's parser will not do: it refuses surrogate pairs, and objects that follow each other as `jq` prints them."""
    decoder, end = json.JSONDecoder(parse_int=str), 0
    try:
        while start := _NOT_SPACE.search(text, end):
            end = decoder.raw_decode(text, start.start())[1]
    except RecursionError:
        raise Unreadable(_line_at(text, end), TOO_DEEP) from None
    builder, line = TreeBuilder(), 1
    for token in (match[0] for match in _JSON_TOKEN.finditer(text)):
        if token == "\n":
            line += 1
        elif token in ("{", "["):
            builder.open({} if token == "{" else [], line)
        elif token in ("}", "]"):
            builder.close()
        elif token[0] == '"':
            builder.scalar(json.loads(token).encode(errors="replace").decode() if "\\" in token else token[1:-1], line)
        elif token.lstrip("-") in ("NaN", "Infinity"):
            raise Unreadable(line, f"JSON has no {token}; write a number")
        else:
            builder.scalar(resolve(token), line)
    return builder.documents


def _parse_yaml(text: str) -> list[tuple[Any, Lines]]:
    builder = TreeBuilder()
    try:
        for event in yaml.parse(text, _LOADER):
            _feed(builder, event)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        if "nesting depth" in str(error.problem):  # Some builds of libyaml look ahead and notice first.
            raise Unreadable(line, TOO_DEEP) from None
        began = error.context_mark.line + 1 if error.context_mark else line
        context = f" ({error.context} that starts on line {began})" if began != line else ""
        raise _explained(text, line, f"this is not valid YAML: {error.problem}{context}", began) from None
    return builder.documents


def _feed(builder: TreeBuilder, event: Any) -> None:
    line = event.start_mark.line + 1
    if isinstance(event, yaml.ScalarEvent):
        builder.scalar(_scalar(event, line, is_key=builder.expects_key), line, event.anchor)
    elif isinstance(event, yaml.CollectionStartEvent):
        is_map = isinstance(event, yaml.MappingStartEvent)
        if is_map and event.flow_style and builder.expects_key:  # `{{ x }}` is valid YAML: a map as a key.
            raise Unreadable(line, UNRENDERED)
        builder.open({} if is_map else [], line, event.anchor)
    elif isinstance(event, yaml.CollectionEndEvent):
        builder.close()
    elif isinstance(event, yaml.AliasEvent):
        builder.alias(event.anchor or "", line)


def _scalar(event: Any, line: int, *, is_key: bool) -> Any:
    text: str = event.value
    if event.tag:
        return _tagged(event.tag, text, line)
    if event.style:
        return text
    if not text.isascii():
        if _INVISIBLE.search(text if is_key else text[0] + text[-1]):
            raise Unreadable(line, _ODD_SPACE)
        if text[0] in _TYPOGRAPHIC_QUOTES and text[-1] in _TYPOGRAPHIC_QUOTES:
            raise Unreadable(line, "these quotes are typographic and would be part of the value; use plain ones")
    return MERGE if is_key and text == "<<" else resolve(text)


def _tagged(tag: str, text: str, line: int) -> Any:
    match tag.removeprefix(_STANDARD_TAG):
        case "str" | "timestamp" | "!":
            return text
        case "int" | "float" | "bool" | "null":
            return resolve(text)
        case "binary":
            try:
                return base64.b64decode(text).decode(errors="replace")
            except ValueError:
                raise Unreadable(line, "a !!binary value must be base64") from None
    raise Unreadable(line, "Kubernetes knows no such tag; render the file first, or quote a value that starts with !")


def _explained(text: str, line: int, message: str, began: int = 0) -> Unreadable:
    """Name the usual causes, which parsers describe only by their effects, and often a line late."""
    if conflict := _CONFLICT.search(text):
        return Unreadable(_line_at(text, conflict.start()), "a merge conflict starts here; resolve it")
    lines = dict(enumerate(text.split("\n", line)[:line], start=1))
    for number in (line, began):
        for sign, cause in _JSON_CAUSES if "JSON" in message else _YAML_CAUSES:
            if sign.search(lines.get(number, "")):
                return Unreadable(number, cause)
    if _INVISIBLE.search(lines.get(line - 1, "")):
        return Unreadable(line - 1, _ODD_SPACE)
    if (
        "JSON" in message
        and lines.get(line - 1, "").rstrip().endswith(",")
        and lines.get(line, "").lstrip()[:1] in ("]", "}")
    ):
        return Unreadable(line - 1, _LAST_COMMA)
    return Unreadable(line, message)
