"""Council Hub's values, as any release or a hand at the SQL prompt may have left them."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import count
from typing import Any

from council_node.base import clock, limits

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
# Go prints a time as 2026-03-01 14:30:00.5 +0200 CEST m=+0.1.
_GO_ZONE = re.compile(r" ([+-]\d{4})( .*)?$")
_NUMBER = re.compile(r"\d{9,11}(\.\d+)?", re.ASCII)


def text(value: Any) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return "" if value is None else str(value)


def flag(value: Any) -> bool:
    return text(value).strip().lower() in ("1", "1.0", "true")


def time(value: Any) -> int | None:
    written = text(value).strip()
    if _NUMBER.fullmatch(written):
        return int(float(written) * clock.SECOND)
    try:
        moment = datetime.fromisoformat(_GO_ZONE.sub(r"\1", written).upper().removesuffix(" UTC"))
        return clock.to_stored(moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        return None


def items(value: Any) -> list[str]:
    return [item for part in text(value).split(",") if (item := part.strip())]


def tags(value: Any) -> list[str]:
    """Early releases stored the text of a JSON array."""
    written = text(value).strip()
    if written.startswith("[") and written.endswith("]"):
        written = written[1:-1]
    return items(written.replace('"', ""))


def reactions(value: Any) -> list[tuple[str, str]] | None:
    """Each emoji with each of its authors, or None if this is not what a release writes."""
    try:
        parsed = json.loads(text(value).strip() or "{}") or {}
    except (ValueError, RecursionError):
        return None
    if not isinstance(parsed, dict) or not all(isinstance(names, list | None) for names in parsed.values()):
        return None
    return [
        (_encodable(emoji), _encodable(author))
        for emoji, authors in parsed.items()
        for author in authors or ()
        if isinstance(author, str)
    ]


def names_for(wanted: str) -> Iterator[str]:
    """The name itself, as far as a tool can take it, and then others to fall back on."""
    usable = _CONTROL.sub(" ", wanted)
    usable = usable if usable.strip() else "unfiled"
    for attempt in count():
        suffix = {0: "", 1: "-imported"}.get(attempt, f"-imported-{attempt}")
        yield usable.encode()[: limits.NAME_BYTES - len(suffix)].decode(errors="ignore") + suffix


def _encodable(written: str) -> str:
    """JSON can spell half of a surrogate pair."""
    return written.encode(errors="replace").decode()
