"""Listing the archive's conversations, which can be narrowed to those of a matter."""

import re
from typing import Annotated

from council_node.base import clock
from council_node.base.errors import InvalidArgument
from council_node.base.model import LocalResult, PagedResult
from council_node.core.arguments import Name, Paged, Text, counted
from council_node.core.batches import bad_page
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import tool
from council_node.core.transaction import Reading, Where, json_list
from council_node.features.conversations.model import Conversation, Untrusted
from council_node.features.conversations.reading import load_conversations
from council_node.features.matters.links import linked_conversations
from council_node.features.matters.locating import locate
from council_node.features.matters.table import require_matter


class ListConversations(Paged):
    from_agent: Name | None = None
    """codex, claude, gemini, opencode or zcode."""
    directory: Text | None = None
    """Held in this directory or below it."""
    matter: Name | None = None
    limit: Annotated[int, counted(20, 100)] = 20
    """Default 20, max 100."""


class ConversationList(LocalResult, PagedResult, Untrusted):
    conversations: list[Conversation]


@tool(Access.READ, "context", examples=[{}, {"from_agent": "codex", "limit": 5}])
async def list_conversations(ctx: Context, args: ListConversations) -> ConversationList:
    """List the agents' archived conversations, the most recently active first."""
    if args.matter and (matter := await locate(ctx, args.matter)).node_id != ctx.here:
        raise InvalidArgument(
            f"Matter {matter.name!r} lives on node {matter.node}, and only that node lists its conversations.",
            parameter="matter",
        )
    return await ctx.read(lambda tx: _listed(tx, args))


def _listed(tx: Reading, args: ListConversations) -> ConversationList:
    where = Where()
    where.given("c.agent = ?", args.from_agent and args.from_agent.lower())
    if args.directory:
        folder = args.directory.replace("\\", "/").rstrip("/") + "/"
        where.add(r"instr(replace(c.directory, '\', '/') || '/', ?) = 1", folder)
    if args.matter:
        linked = linked_conversations(tx, require_matter(tx, args.matter))
        where.add("c.id IN (SELECT value FROM json_each(?))", json_list(linked))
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
