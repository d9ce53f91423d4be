"""Edits JSON with comments and trailing commas in place: what is not edited keeps its bytes."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

Steps = Sequence[str | int]

_BLANK = " \t\r\n"
_GAP = re.compile(r"(?:[ \t\r\n]+|//[^\r\n]*|/\*.*?\*/)*", re.DOTALL)
_INDENT = re.compile(r"[ \t]*")
_DEEPEST = 100
_scalars = json.JSONDecoder()


@dataclass
class _Value:
    start: int
    end: int
    data: Any
    items: list["_Item"] = field(default_factory=list)

    def item(self, step: str | int) -> "_Item":
        # Of two members with one name, programs take the last.
        return next(item for item in reversed(self.items) if item.step == step)


@dataclass
class _Item:
    step: str | int
    start: int
    value: _Value
    comma: int | None


def loads(text: str) -> Any:
    """Raises ValueError, which names the line."""
    try:
        return json.loads(text)  # Much quicker, and some of these files hold megabytes.
    except (ValueError, RecursionError):
        return _parse(text).data


def put(text: str, steps: Steps, data: Any) -> str:
    """Set a member, making the objects above it. An index past a list's end appends."""
    value = _parse(text)
    for depth, step in enumerate(steps):
        if not any(item.step == step for item in value.items):
            for inner in reversed(steps[depth + 1 :]):
                data = [data] if isinstance(inner, int) else {inner: data}
            return _insert(text, value, step, data)
        value = value.item(step).value
    if value.data == data:
        return text
    shown = _format(text, data, _indent_at(text, value.start) if _is_tall(text, value) else None)
    return text[: value.start] + shown + text[value.end :]


def remove(text: str, steps: Steps) -> str:
    parent = _parse(text)
    for step in steps[:-1]:
        parent = parent.item(step).value
    item = parent.item(steps[-1])
    start, end = item.start, item.value.end
    if item.comma is not None:
        text = text[: item.comma] + text[item.comma + 1 :]
    head, tail = text[:start], text[end:]
    # The line break before it may be what ends a comment.
    if tail.lstrip(" \t").startswith(("\r", "\n")) or "\n" not in head[len(head.rstrip(_BLANK)) :]:
        head = head.rstrip(_BLANK)
    if len(parent.items) == 1:
        if len(head) == parent.start + 1 and tail.lstrip(_BLANK)[0] in "]}":
            tail = tail.lstrip(_BLANK)
    elif item.comma is None and (comma := parent.items[-2].comma) is not None:
        head = head[:comma] + head[comma + 1 :]
    return head + tail


def _insert(text: str, parent: _Value, step: str | int, data: Any) -> str:
    last = parent.items[-1] if parent.items else None
    label = f"{json.dumps(step, ensure_ascii=False)}: " if isinstance(step, str) else ""
    # After any comment, which belongs to what is there already.
    head = text[: parent.end - 1].rstrip(_BLANK)
    tail = text[len(head) :]
    if last and not _is_tall(text, parent):
        added = f" {label}{_format(text, data, None)}"
    else:
        outer = _indent_at(text, parent.start)
        on_own_line = last and "\n" in text[parent.start : last.start]
        indent = _indent_at(text, last.start) if last and on_own_line else outer + _indent_unit(text)
        added = f"{newline_of(text)}{indent}{label}{_format(text, data, indent)}"
        if not _is_tall(text, parent):
            tail = newline_of(text) + outer + tail.lstrip(_BLANK)
    if last and last.comma is None:
        head = f"{head[: last.value.end]},{head[last.value.end :]}"
    elif last:
        added += ","
    return head + added + tail


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def _format(text: str, data: Any, indent: str | None) -> str:
    if indent is None:
        return json.dumps(data, ensure_ascii=False)
    shown = json.dumps(data, ensure_ascii=False, indent=_indent_unit(text))
    return shown.replace("\n", newline_of(text) + indent)


def _is_tall(text: str, value: _Value) -> bool:
    return "\n" in text[value.start : value.end]


def _indent_at(text: str, position: int) -> str:
    line = text.rfind("\n", 0, position) + 1
    return text[line : _after(_INDENT, text, line)]


def _indent_unit(text: str) -> str:
    found = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return found[1] if found else "  "


def _after(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def is_empty(text: str) -> bool:
    """Whether it holds comments at most."""
    return _after(_GAP, text, 0) == len(text)


def _parse(text: str) -> _Value:
    value = _value(text, _after(_GAP, text, 0), 0)
    if (end := _after(_GAP, text, value.end)) < len(text):
        raise json.JSONDecodeError("Extra data", text, end)
    return value


def _value(text: str, start: int, depth: int) -> _Value:
    if not text.startswith(("{", "["), start):
        data, end = _scalars.raw_decode(text, start)
        return _Value(start, end, data)
    if depth > _DEEPEST:
        raise json.JSONDecodeError("Nested too deeply", text, start)
    items = list(_items(text, start, depth))
    last = start + 1 if not items else items[-1].comma + 1 if items[-1].comma else items[-1].value.end
    data = {item.step: item.value.data for item in items}
    return _Value(
        start, _after(_GAP, text, last) + 1, data if text[start] == "{" else [*data.values()], items
    )


def _items(text: str, opening: int, depth: int) -> Iterator[_Item]:
    closer = "}" if text[opening] == "{" else "]"
    at, index = _after(_GAP, text, opening + 1), 0
    while not text.startswith(closer, at):
        start = at
        step: str | int = index
        if closer == "}":
            step, at = _name(text, at)
        value = _value(text, at, depth + 1)
        at = _after(_GAP, text, value.end)
        if not text.startswith((",", closer), at):
            raise json.JSONDecodeError(f"Expecting ',' or '{closer}'", text, at)
        comma = at if text[at] == "," else None
        yield _Item(step, start, value, comma)
        at, index = _after(_GAP, text, at + 1) if comma else at, index + 1


def _name(text: str, at: int) -> tuple[str, int]:
    """A member's name, and where its value starts."""
    if not text.startswith('"', at):
        raise json.JSONDecodeError("Expecting a name in double quotes", text, at)
    name, at = _scalars.raw_decode(text, at)
    if not text.startswith(":", at := _after(_GAP, text, at)):
        raise json.JSONDecodeError("Expecting ':'", text, at)
    return name, _after(_GAP, text, at + 1)
