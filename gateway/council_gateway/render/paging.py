"""Cutting a reply to size, so that following its continuations reads everything once.

A `page` is the operation's own page and, after a "~", a position in the text rendered from that.
Sizes are in UTF-8 bytes, and a position is in characters.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from council_gateway.render.document import Block, JsonDocument
from council_gateway.render.text import head, json_size, size
from council_node.core.batches import bad_page, page_number

_ITEM_MARKS = ("- ", "  - ")


class Position(NamedTuple):
    """In the text of one result. The checksum finds the block if the index has shifted."""

    result_page: str = ""
    checksum: int = 0
    block: int = 0
    offset: int = 0

    @classmethod
    def parse(cls, page: str) -> Self:
        result_page, *numbers = page.strip().split("~")
        if len(numbers) not in (0, 3):
            raise bad_page()
        return cls(result_page, *map(page_number, numbers))

    def __str__(self) -> str:
        return "~".join(map(str, self)) if any(self[1:]) else self.result_page


@dataclass(frozen=True)
class Cut:
    text: str
    # The blocks that ended in it.
    shown: Sequence[Block]
    rest: Position | None


def cut_blocks(blocks: Sequence[Block], start: Position, room: int) -> Cut:
    first, offset = _find(blocks, start)
    text, used, in_list = "", 0, False
    for index, block in enumerate(blocks[first:], first):
        was_in_list, in_list = in_list, block.text.startswith(_ITEM_MARKS)
        gap = "" if not text else "\n" if was_in_list and in_list else "\n\n"
        lead = _continuing(block, offset) if offset else ""
        left = block.text[offset:]
        space, needed = room - used - len(gap + lead), size(left)
        if needed > space:
            # A block that would fit in a reply of its own is kept whole.
            if not text or (needed > room and space > room // 4):
                end = _break_before(block.text, offset, offset + len(head(left, space)))
                text += gap + lead + block.text[offset:end].removesuffix("\n")
                offset = end
            return Cut(text, blocks[first:index], _position(block, index, offset, start))
        text += gap + lead + left
        used += len(gap + lead) + needed
        offset = 0
    return Cut(text, blocks[first:], None)


def cut_json(document: JsonDocument, start: Position, room: int) -> tuple[dict[str, Any], Position | None]:
    items = document.data.get(document.items)
    if not items or (not start.block and json_size(document.data) <= room):
        return dict(document.data), None
    space = room - json_size({**document.data, document.items: []})
    end = start.block
    for item in items[start.block :]:
        space -= json_size(item) + 2
        if space < 0 and end > start.block:
            break
        end += 1
    rest = Position(start.result_page, block=end) if end < len(items) else None
    if rest and document.resume:
        rest = Position(document.resume[end])
    return {**document.data, document.items: items[start.block : end]}, rest


def _checksum(block: Block) -> int:
    return zlib.crc32((block.key or block.text).encode()) % 1_000_000 + 1


def _find(blocks: Sequence[Block], start: Position) -> tuple[int, int]:
    if not start.checksum:
        return 0, 0
    same = [index for index, block in enumerate(blocks) if _checksum(block) == start.checksum]
    if not same:
        return start.block, 0
    return min(same, key=lambda index: abs(index - start.block)), start.offset


def _position(block: Block, index: int, offset: int, start: Position) -> Position:
    if block.resume is None:
        return Position(start.result_page, _checksum(block), index, offset)
    return Position(block.resume, _checksum(block), 0, offset) if offset else Position(block.resume)


def _continuing(block: Block, offset: int) -> str:
    # Text that resumes within a line is quoted, or it could begin a line of its own choosing.
    return "_(continued)_\n" if block.text[offset - 1 : offset] == "\n" else "_(continued, in mid-line)_\n> "


def _break_before(text: str, start: int, limit: int) -> int:
    """After a line if that wastes little, else after a word, else anywhere."""
    for separator in ("\n", " "):
        if (at := text.rfind(separator, start + (limit - start) * 3 // 4, limit)) >= 0:
            return at + 1
    return limit
