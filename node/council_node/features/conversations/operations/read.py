from typing import Annotated

from council_node.base.errors import NotFound
from council_node.base.model import PagedResult
from council_node.core.arguments import Name, Paged, counted
from council_node.core.batches import fill_page, offset_of, page_at
from council_node.core.caller import Access
from council_node.core.operation import tool
from council_node.core.transaction import Reading, Where
from council_node.features.conversations.model import Conversation, Record, Todo, Untrusted
from council_node.features.conversations.reading import (
    current_records,
    record_of,
    require_conversation,
    todos_of,
)

# Of each record in a conversation. read_record has the rest.
SHOWN_DIALOGUE, SHOWN_TOOL = 8000, 1000
# Before a record that is asked for.
LEAD_IN = 3


class ReadConversation(Paged):
    conversation: Name
    """Its id, or the agent's own id for it."""
    around: Name | None = None
    """Begin just before this record."""
    tools: bool = True
    """Include tool calls and their output."""
    limit: Annotated[int, counted(50, 200)] = 50
    """Default 50, max 200."""


class ConversationPage(PagedResult, Untrusted):
    conversation: Conversation
    todos: list[Todo]
    records: list[Record]
    # The `page` for the records before these.
    previous_page: str | None = None


@tool(Access.READ, "context", examples=[{"conversation": "c_5d41402abc4b2a76"}])
def read_conversation(tx: Reading, args: ReadConversation) -> ConversationPage:
    """Read an archived conversation in order. Long records are cut: read_record gives them whole."""
    conversation = require_conversation(tx, args.conversation)
    roles = "1" if args.tools else "cr.role <> 'tool'"

    def step_back(seq: int, records: int) -> int:
        before = Where.of(f"{roles} AND cr.seq < ?", seq)
        rows = current_records(tx, conversation, before, records, backwards=True)
        return min((row["seq"] for row in rows), default=seq)

    start = offset_of(args.page)
    if args.around and not args.page:
        start = step_back(_seq_of(tx, conversation, args.around), min(LEAD_IN, args.limit - 1))
    rows = current_records(tx, conversation, Where.of(f"{roles} AND cr.seq >= ?", start), args.limit + 1)
    placed = [
        (it["seq"], record_of(it, SHOWN_TOOL if it["role"] == "tool" else SHOWN_DIALOGUE)) for it in rows
    ]
    shown, _ = fill_page(placed[: args.limit], lambda it: len(it[1].text))
    earlier = step_back(start, args.limit)
    return ConversationPage(
        conversation=conversation,
        todos=todos_of(tx, conversation),
        records=[record for _, record in shown],
        previous_page=page_at(earlier) if earlier < start else None,
        next_page=page_at(placed[len(shown)][0]) if len(placed) > len(shown) else None,
    )


def _seq_of(tx: Reading, conversation: Conversation, record_id: str) -> int:
    seq: int | None = tx.value(
        """SELECT cr.seq FROM conversation_records cr JOIN conversations c ON c.key = cr.conversation_key
           WHERE cr.id = ? AND c.id = ?""",
        (record_id, conversation.id),
    )
    if seq is None:
        raise NotFound(f"Conversation {conversation.id} has no record {record_id!r}. Leave out `around`.")
    return seq
