from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated

from council_node.base.errors import InvalidArgument
from council_node.base.model import LocalResult, PagedResult
from council_node.core.arguments import Arguments, Name, Paged, Survey, Text, counted
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.core.transaction import Reading, Where, json_list
from council_node.core.visibility import Sight
from council_node.features.conversations.model import Untrusted
from council_node.features.conversations.reading import CLOSED, require_conversation
from council_node.features.conversations.search import ArchiveSearch, snapshot_now
from council_node.features.conversations.search_model import (
    ContextHit,
    PartialHits,
    Rank,
    page_after,
    parse_page,
)
from council_node.features.conversations.words import conversation_token
from council_node.features.embeddings.embedder import EmbedderUnavailable
from council_node.features.embeddings.indexer import Indexer
from council_node.features.matters.links import linked_conversations, stored_links
from council_node.features.matters.locating import locate
from council_node.features.matters.model import Matter
from council_node.features.matters.search_notes import find_notes
from council_node.features.search.index import WordIndexer
from council_node.features.search.operations import await_new_words, embedded
from council_node.features.search.query import Query

# With more conversations than this, checking each match is quicker than naming them to the word index.
MOST_IN_SCOPE = 200


class SearchContext(Survey, Paged):
    query: Text
    """Plain words."""
    matter: Name | None = None
    """Only its notes and conversations."""
    conversation: Name | None = None
    """Only this conversation."""
    limit: Annotated[int, counted(10, 50)] = 10
    """Default 10, max 50."""
    semantic: bool = True
    """Also match by meaning, where the node can."""

    @property
    def reaches_other_nodes(self) -> bool:
        return bool(self.cluster_wide or self.matter or self.conversation)


class ContextFound(LocalResult, PagedResult, Untrusted):
    hits: list[ContextHit]
    # How the search differed from what was asked.
    notes: list[str] = []


class SearchNotes(Arguments):
    query: Text
    matter_id: str | None = None
    semantic: bool
    until: int
    after: tuple[int, int, str] | None = None
    limit: int


@step(from_copy=True)
async def search_notes(
    ctx: Context, args: SearchNotes, words: WordIndexer, indexer: Indexer | None
) -> PartialHits:
    asked = None
    if args.semantic:
        with suppress(EmbedderUnavailable):
            asked = await embedded(ctx, indexer, args.query)
    after = Rank(*args.after) if args.after else None
    await await_new_words(ctx, words)
    return await ctx.read(
        lambda tx: find_notes(
            tx, args.query, asked, matter_id=args.matter_id, until=args.until, after=after, limit=args.limit
        )
    )


@tool(Access.READ, "context", examples=[{"query": "database migration"}])
async def search_context(ctx: Context, args: SearchContext, indexer: Indexer | None) -> ContextFound:
    """Search every agent's past conversations on this node, and matters' notes. Hits' ids serve as evidence."""
    query = Query.parse(args.query)
    if not any(term.tokens for term in query.terms):
        raise InvalidArgument("Parameter 'query' needs at least one word.", parameter="query")
    pinned, after = parse_page(args.page) if args.page else (None, None)
    matter = await locate(ctx, args.matter) if args.matter else None
    asked, notes = None, []
    if args.semantic and (not pinned or pinned.by_meaning):
        try:
            asked = await embedded(ctx, indexer, args.query)
        except EmbedderUnavailable as error:
            if indexer:  # Having no embedder is a choice, and not worth a remark in every reply.
                notes.append(f"Matched words only, not meaning: {error}.")
    snapshot = pinned or await ctx.read(lambda tx: snapshot_now(tx, by_meaning=asked is not None))
    # One more than is shown tells whether there is another page.
    wanted = args.limit + 1

    def search_archive(tx: Reading) -> PartialHits:
        where, scope = _narrowed(tx, matter, args.conversation)
        return ArchiveSearch(tx, query, where, scope, snapshot).find(asked, after, wanted)

    parts = []
    if Sight(ctx.caller).sees_whole_node or args.conversation:
        parts.append(await ctx.read(search_archive))
    else:
        notes.append(f"{CLOSED} Only notes were searched.")
    search = SearchNotes(
        query=args.query,
        matter_id=matter.id if matter else None,
        semantic=snapshot.by_meaning,
        until=snapshot.time,
        after=after,
        limit=wanted,
    )
    if matter and not args.conversation:
        parts += await ctx.ask(search_notes, search, of=matter.node_id)
    elif not args.conversation:
        parts += await ctx.gather(search_notes, search, everywhere=args.cluster_wide)
        if args.cluster_wide and len(ctx.cluster.status().nodes) > 1:
            notes.append(
                f"Conversations stay on their node, so only those of {ctx.identity.name} can be found."
            )

    if any(part.behind for part in parts):
        notes.append("Embedding is still under way, so some texts matched by words only.")
    # Settling for any word is right only if nothing had them all.
    parts = [part for part in parts if part.found and not part.any_word] or parts
    hits = sorted((hit for part in parts for hit in part.hits), key=lambda hit: hit.rank, reverse=True)
    if hits and any(part.any_word for part in parts):
        notes.append("Nothing has all the words, so these have some of them.")
    if any(part.cut for part in parts):
        notes.append(
            "Only the latest matches were ranked. Add words, a matter or a conversation for older ones."
        )
    shown = hits[: args.limit]
    next_page = page_after(snapshot, shown[-1].rank) if len(hits) > args.limit else None
    return ContextFound(hits=shown, notes=notes, next_page=next_page)


def _narrowed(tx: Reading, matter: Matter | None, conversation: str | None) -> tuple[Where, list[str]]:
    where, scope = Where(), []
    if matter:
        linked = linked_conversations(tx, matter)
        where.add("c.id IN (SELECT value FROM json_each(?))", json_list(linked))
        if len(linked) <= MOST_IN_SCOPE:
            scope.append(_among(linked))
        rejected = [
            it.target for it in stored_links(tx, matter) if (it.kind, it.status) == ("record", "rejected")
        ]
        where.add("cr.id NOT IN (SELECT value FROM json_each(?))", json_list(rejected))
    if conversation:
        conversation_id = require_conversation(tx, conversation).id
        where.add("c.id = ?", conversation_id)
        scope.append(_among([conversation_id]))
    return where, scope


def _among(conversation_ids: Iterable[str]) -> str:
    tokens = " OR ".join(f'"{conversation_token(it)}"' for it in conversation_ids)
    return f"scope : ({tokens or 'none'})"
