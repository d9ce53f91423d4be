"""Reading JSON in which any key may be missing, or hold anything."""

import json
from datetime import UTC, datetime
from typing import Any

from council_node.base.clock import to_stored
from council_node.features.conversations.formats.model import Json

_LATEST = to_stored(datetime(3000, 1, 1, tzinfo=UTC)) // 1000
_DEEPEST = 12
_PICTURES = ("image", "input_image", "document")


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def mappings(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def parsed(document: Any) -> Json | None:
    """The object that text or bytes spell, if they do."""
    try:
        value = json.loads(document)
    except (ValueError, TypeError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def moment(value: Any) -> int | None:
    """Unix milliseconds, from those or from ISO 8601."""
    try:
        if isinstance(value, str):
            time = datetime.fromisoformat(value)
            unix = to_stored(time if time.tzinfo else time.replace(tzinfo=UTC)) // 1000
        else:
            unix = int(value)
    except (ValueError, TypeError, OverflowError):
        return None
    return unix if 0 < unix < _LATEST else None


def texts(content: Any) -> list[str]:
    """The text of a message, whose content is a string, a block or a list of either."""
    blocks = content if isinstance(content, list) else [content]
    found = (block.get("text") if isinstance(block, dict) else block for block in blocks)
    return [text for text in found if isinstance(text, str)]


def plain(value: Any, depth: int = 0) -> str:
    """A tool's input or output as lines. JSON's escapes would glue an `n` to each line's first word."""
    if isinstance(value, str):
        return value
    if value is None or depth > _DEEPEST:
        return ""
    if isinstance(value, list):
        return "\n".join(filter(None, (plain(item, depth + 1) for item in value)))
    if not isinstance(value, dict):
        return json.dumps(value)
    if value.get("type") in _PICTURES or "inlineData" in value:
        return "[attachment]"
    if string(value.get("type")).endswith("text") and "text" in value:
        return plain(value["text"], depth + 1)
    return "\n".join(f"{key}: {plain(item, depth + 1)}" for key, item in value.items())


def call(name: Any, arguments: Any) -> str:
    return f"{string(name)}\n{plain(arguments)}"
