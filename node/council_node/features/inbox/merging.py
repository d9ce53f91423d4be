"""Making one reply of what several rooms and nodes hold."""

import heapq
from collections.abc import Iterable, Sequence

from council_node.features.inbox.model import PAGE_ITEMS, InboxItem, Returned, Waiting

# With room for warnings this fits an MCP reply, which must never be cut: its cursor would cover unseen items.
PAGE_BYTES = 15_000
HEADING_BYTES = 200
ESCAPE_BYTES = 6


def first_page(lists: Iterable[Sequence[Waiting]]) -> tuple[list[Waiting], bool]:
    """The oldest items, and whether any are left. Each list keeps its order, which `in_turn` relies on."""
    page: dict[tuple[str, Returned | None], Waiting] = {}
    size = 0
    for waiting in heapq.merge(*lists, key=lambda it: it.item.created_at):
        if (key := (waiting.item.id, waiting.item.returned)) in page:
            continue
        size += _longest_rendering(waiting.item)
        if page and (len(page) == PAGE_ITEMS or size > PAGE_BYTES):
            return list(page.values()), True
        page[key] = waiting
    return list(page.values()), False


def _longest_rendering(item: InboxItem) -> int:
    names = len(item.author + (item.session or "") + item.room_id + item.node + item.message_type)
    names += len(item.returned.problem if item.returned else item.meant_for or "")
    escaped = sum(not character.isprintable() for character in item.text) + item.text.count("```")
    return HEADING_BYTES + len(item.text.encode()) + ESCAPE_BYTES * (names + escaped)
