"""Blanks and lists as agents send them. The bridge and the node must read them alike."""

import json
from contextlib import suppress
from typing import Any

# OpenAI's models fill an id that they have no use for with this.
ZERO_UUID = "00000000-0000-0000-0000-000000000000"


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value or value.isspace() or value == ZERO_UUID
    return value is None or value == []


def as_list(value: Any) -> list[Any]:
    """Raises ValueError for an array that was cut short."""
    if isinstance(value, list):
        return value
    if not isinstance(value, str):
        return [value]
    text = value.strip()
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError, RecursionError):
            return list(json.loads(text))
        # Brackets around something that is not quite JSON, such as ['a', 'b'] or [a, b].
        return [item.strip().strip("'\"") for item in text[1:-1].split(",")]
    if text.startswith('["'):
        raise ValueError("the array has no end")
    return [item.strip() for item in text.split(",")]
