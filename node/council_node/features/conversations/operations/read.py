import re
from typing import Annotated

from council_node.base import clock
from council_node.base.errors import NotFound
from council_node.base.model import PagedResult
from council_node.core.arguments import Name, Paged, Text, counted
from council_node.core.batches import bad_page, fill_page, offset_of, page_at
from council_node.core.caller import Access
from council_node.core.operation import tool
from council_node.core.transaction import Reading, Where
from council_node.features.conversations.reading import (
    current_records,
    load_conversations,
    record_of,
    require_conversation,
    todos_of,
)
from council_node.features.conversations.reading_model import Conversation, Record, Todo, Untrusted
from council_node.features.matters.links import in_matter
from council_node.features.matters.table import require_matter

# Of each record in a conversation. read_record has the rest.
SHOWN_DIALOGUE, SHOWN_TOOL = 8000, 1000
# Before a record that is asked for.
LEAD_IN = 3


class ListConversations(Paged):
    from_agent: Name | None = None
    """codex, claude, gemini, opencode or zcode."""
    directory: Text | None = None
    """Held in this directory or below it."""
    matter: Name | None = None
    limit: Annotated[int, counted(20, 100)] = 20
    """Default 20, max 100."""


class ConversationList(PagedResult, Untrusted):
    conversations: list[Conversation]


@tool(Access.READ, "context", examples=[{}, {"from_agent": "codex", "limit": 5}])
def list_conversations(tx: Reading, args: ListConversations) -> ConversationList:
    """List the agents' archived conversations, the most recently active first."""
    where = Where()
    where.given("c.agent = ?", args.from_agent and args.from_agent.lower())
    if args.directory:
        folder = args.directory.replace("\\", "/").rstrip("/") + "/"
        where.add(r"instr(replace(c.directory, '\', '/') || '/', ?) = 1", folder)
    if args.matter:
        where.add(*in_matter(tx, require_matter(tx, args.matter)))
    if args.page:
        last_id, _, last_time = args.page.rpartition(".")
        if not (last_id and re.fullmatch(r"-?[0-9]{1,18}", last_time)):
            raise bad_page()
        where.add("(c.updated_at, c.id) < (?, ?)", int(last_time), last_id)
    found = load_conversations(tx, where, args.limit + 1)
    last = found[args.limit - 1] if len(found) > args.limit else None
    return ConversationList(conversations=found[: args.limit], next_page=_page_after(last) if last else None)


def _page_after(conversation: Conversation) -> str:
    return f"{conversation.id}.{clock.to_stored(conversation.updated_at)}"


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
