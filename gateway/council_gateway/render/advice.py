"""The hub's own sentences, without those that name a tool which the reader was not given.

Only the hub's words come through here, and never a finished reply, which has users' text in it. An error holds
such text in its first sentence or between quotes. That sentence is always kept, and a quotation is never read.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from council_gateway.render.next_steps import QUOTATION
from council_gateway.render.reader import Reader
from council_gateway.render.text import inline, shortened
from council_node.app import catalog

WARNINGS_SHOWN = 12

_READER: ContextVar[Reader] = ContextVar("reader")
_QUOTATION = re.compile(QUOTATION, re.DOTALL)
# A name such as `claim` is also a word, so it counts only where it is written as a call.
_NAME = re.compile(
    r"(?<![\w/.@#-])(?:[a-z]+(?:_[a-z]+)+(?![\w/-])|[a-z]+(?=[(`]))"
    r"|(?:(?<=with )|(?<=[Uu]se )|(?<=[Cc]all )|(?<=mean ))[a-z]+\b"
)
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=\S)")
_ALTERNATIVE = re.compile(", or ")
_GUIDE_PART = re.compile(r"\n(?=- |\d+\. |\| )")


@contextmanager
def writing_for(reader: Reader) -> Iterator[None]:
    token = _READER.set(reader)
    try:
        yield
    finally:
        _READER.reset(token)


@lru_cache(256)
def tools_named(text: str) -> frozenset[str]:
    return frozenset(catalog().tools.keys() & _NAME.findall(_masked(text)))


def can_follow(text: str) -> bool:
    """Whether the reader has every tool that the text names."""
    return all(_READER.get().has(catalog().tools[name]) for name in tools_named(text))


def advice(text: str) -> str:
    """The sentences that the reader can follow. Of "do this, or do that", one half may be left."""
    if can_follow(text):
        return text
    return " ".join(filter(None, map(_possible, _split(text, _SENTENCE_END))))


def explained(statement: str, *more: str) -> str:
    """A first sentence that says what is so, then advice. Pass the statement apart if it has users' text."""
    if not more:
        statement, *rest = _split(statement, _SENTENCE_END)
        more = tuple(rest)
    return " ".join(filter(None, [statement, advice(" ".join(more))]))


def warning_lines(warnings: list[str], most_bytes: int) -> list[str]:
    lines = [shortened(inline(explained(warning)), most_bytes) for warning in warnings[:WARNINGS_SHOWN]]
    if (more := len(warnings) - WARNINGS_SHOWN) > 0:
        lines.append(explained(f"and {more} more. See cluster_status."))
    return lines


def abridged(guide: str) -> str:
    """Markdown, without the sections, paragraphs, list items and table rows that the reader cannot follow."""
    sections: list[str] = []
    for section in re.split(r"\n\n(?=#)", guide):
        heading, *paragraphs = section.split("\n\n")
        kept = ["\n".join(filter(can_follow, _GUIDE_PART.split(paragraph))) for paragraph in paragraphs]
        if not sections or (any(kept) and can_follow(heading)):
            sections.append("\n\n".join(filter(None, [heading, *kept])))
    return "\n\n".join(sections)


def _possible(sentence: str) -> str:
    alternatives = _split(sentence, _ALTERNATIVE)
    kept = list(filter(can_follow, alternatives))
    if not kept or kept == alternatives:
        return ", or ".join(kept)
    text = ", or ".join(kept).removesuffix(".") + "."
    return text if tools_named(text.split()[0]) else text[0].upper() + text[1:]


def _masked(text: str) -> str:
    return _QUOTATION.sub(lambda quotation: "'" * len(quotation[0]), text)


def _split(text: str, separator: re.Pattern[str]) -> list[str]:
    """Never within a quotation."""
    pieces, start = [], 0
    for found in separator.finditer(_masked(text)):
        pieces.append(text[start : found.start()])
        start = found.end()
    return [*pieces, text[start:]]
