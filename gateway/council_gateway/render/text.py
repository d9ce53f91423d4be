"""Users' text, made unable to pass for anything else.

Only the hub starts a line: what a user wrote is either inside one of the hub's lines, or quoted with "> ".
"""

import json
import re
from datetime import UTC, datetime
from functools import lru_cache

_BREAK = re.compile(r"\r\n|[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
# What could steer a terminal or reorder a line.
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_JSON_FENCE = re.compile(r"(?<=```)(?=json)", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[\w.@/+:-]+(?: [\w.@/+:-]+)*")
_AGES = ((86_400, "d"), (3600, "h"), (60, "min"))
_JSON = json.JSONEncoder(ensure_ascii=False)
_UNSAFE_IN_JSON = re.compile("[`\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def _is_harmless(text: str) -> bool:
    """True of most text, and much quicker to find out than by the patterns. No break or control is printable."""
    return text.isprintable() and "```" not in text


def _defused(text: str) -> str:
    visible = _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    # The space changes nothing in Markdown, and keeps even a careless search for the footer off this text.
    return _JSON_FENCE.sub(" ", visible) if "```" in visible else visible


def inline(text: str) -> str:
    """For the middle of a line."""
    line = text if _is_harmless(text) else _defused(_BREAK.sub(" ", text))
    return line.replace("**Cluster Warning:**", "Cluster Warning:")


def quoted(text: str) -> str:
    """As lines of their own."""
    if _is_harmless(text.replace("\n", " ")):
        return "> " + text.replace("\n", "\n> ")
    return "> " + _defused(_BREAK.sub("\n> ", text))


def fenced(text: str) -> str:
    """As a block of code that nothing in it can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"


@lru_cache(1024)
def name(text: str) -> str:
    """An author, id or tag. One that could be mistaken for the marks around it is a JSON string."""
    if _PLAIN_NAME.fullmatch(text):
        return text
    return inline(_JSON.encode(text)).replace("**", "*\\u002a")


def names(texts: list[str]) -> str:
    return ", ".join(map(name, texts))


def when(moment: datetime) -> str:
    return moment.isoformat(" ", "seconds")[:19]


def ago(moment: datetime, *, to_the_second: bool = False) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if to_the_second and seconds < 60:
        return f"{max(0, int(seconds))} s ago"
    for length, unit in _AGES:
        if seconds >= length:
            return f"{int(seconds // length)} {unit} ago"
        # Rounded, or what was just given 7 days would have 6.
        if -seconds >= 0.98 * length:
            return f"in {round(-seconds / length)} {unit}"
    return "just now" if seconds >= -1 else "in under a minute"


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def size(text: str) -> int:
    """In UTF-8 bytes, by which clients reckon whether a reply is too long."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def characters(text: str) -> int:
    """In UTF-16 units, which is the most that any language counts."""
    return len(text.encode("utf-16-le", errors="replace")) // 2


def head(text: str, most: int) -> str:
    """As much of the beginning as fits in so many bytes."""
    fitting = text[:most].encode(errors="replace")[:most].decode(errors="ignore")
    return text[: len(fitting)]


def shortened(text: str, most: int) -> str:
    return text if size(text) <= most else f"{head(text, most - 3)}..."


def json_size(data: object) -> int:
    return size(one_line_json(data))


def one_line_json(data: object) -> str:
    """JSON that stays on one line by anyone's idea of a line, and cannot close its fence."""
    text = _JSON.encode(data)
    if text.isascii() and "`" not in text and "\x7f" not in text:
        return text
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
