from typing import Annotated

from pydantic import Field

from council_node.base.errors import InvalidArgument, RoomNotFound
from council_node.base.model import Failure, LocalResult, PagedResult
from council_node.core.arguments import (
    Name,
    Paged,
    Project,
    RoomId,
    Since,
    Survey,
    Text,
    Unlisted,
    Until,
    counted,
)
from council_node.core.batches import distinct, require_any
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.features.embeddings.embedder import EmbedderUnavailable
from council_node.features.embeddings.indexer import EmbeddedQuery, Indexer
from council_node.features.search.by_meaning import search_fused
from council_node.features.search.by_words import search_words
from council_node.features.search.fusion import RANKED
from council_node.features.search.index import WordIndexer
from council_node.features.search.model import Hit, Hits, Search, best_first
from council_node.rooms.messages.model import TypeFilter
from council_node.rooms.operations.read import InRoom, describe_room
from council_node.rooms.table import require_room

EXCERPT, SUMMARY_EXCERPT = 300, 120
# At once, and with `offset`.
HITS_AT_ONCE, MOST_HITS = 100, 1000
# How long a search waits for an index or embedder. A peer must answer within a fan-out's deadline.
WAIT_SECONDS, SHORT_WAIT_SECONDS = 5.0, 1.2


class SearchMessages(Survey, Paged):
    query: Text | None = None
    """Plain words."""
    author: Name | None = None
    message_type: TypeFilter | None = None
    room_id: RoomId | None = None
    room_ids: list[RoomId] = []
    include_related: bool = False
    project: Project | None = None
    limit: Annotated[int, counted(20, HITS_AT_ONCE)] = 20
    """Default 20, max 100."""
    # How many of the best hits to skip.
    offset: Annotated[int, Field(ge=0, le=MOST_HITS - HITS_AT_ONCE), Unlisted] = 0
    since: Since | None = None
    until: Until | None = None
    summary_only: bool = False
    """One line each."""
    full_content: bool = False
    semantic: bool = False
    """Also match by meaning."""

    @property
    def reaches_other_nodes(self) -> bool:
        return bool(self.cluster_wide or self.room_id or self.room_ids)


class Found(LocalResult, PagedResult):
    hits: list[Hit]
    # How the search differed from what was asked.
    notes: list[str] = []
    failures: list[Failure] = []


async def embedded(ctx: Context, indexer: Indexer | None, query: str) -> EmbeddedQuery:
    if ctx.on_copy:
        raise EmbedderUnavailable("a copy answered for it")
    if indexer is None:
        raise EmbedderUnavailable("it has no embedder")
    return await indexer.embed_query(query, _wait_seconds(ctx))


def _wait_seconds(ctx: Context) -> float:
    return SHORT_WAIT_SECONDS if ctx.allow_partial or ctx.caller.via_peer else WAIT_SECONDS


async def await_new_words(ctx: Context, words: WordIndexer) -> None:
    if not await words.caught_up(_wait_seconds(ctx)):
        ctx.warn(f"Node {ctx.identity.name} cannot write just now, so its newest posts were not searched.")


@step(AtRoom(), project_field="project")
async def search_here(ctx: Context, args: Search, words: WordIndexer, indexer: Indexer | None) -> Hits:
    await await_new_words(ctx, words)
    if not (args.semantic and args.query and args.query.strip()):
        return await ctx.read(lambda tx: search_words(tx, args))
    if room_id := args.room_id:
        await ctx.read(lambda tx: require_room(tx, room_id))  # A peer's room is no reason to wait here.
    asked, words_only = None, None
    try:
        asked = await embedded(ctx, indexer, args.query)
    except EmbedderUnavailable as error:
        words_only = str(error)
    hits = await ctx.read(lambda tx: search_fused(tx, args, asked))
    return hits.model_copy(update={"node": ctx.identity.name, "words_only": words_only})


@tool(
    Access.READ,
    "daily",
    "core",
    "hub",
    examples=[
        {"query": "refresh tokens", "room_id": "api-auth-redesign"},
        {"query": "refresh tokens", "cluster_wide": True},
    ],
)
async def search_messages(ctx: Context, args: SearchMessages) -> Found:
    """Find what was already said or decided, before you ask or redo it. Needs a query or a filter."""
    if not (args.query or args.author or args.message_type or args.room_id or args.room_ids or args.project):
        raise InvalidArgument(
            "Give at least one of query, author, message_type, room_id, room_ids or project."
        )
    if args.offset and args.full_content:
        raise InvalidArgument("Hits after an offset come as excerpts only, not in full.", parameter="offset")
    # Any one node may hold all the hits that come before those that are wanted.
    end = args.offset + args.limit
    search = Search(
        **args.model_dump(include={"query", "author", "message_type", "project", "since", "until"}),
        limit=end,
        semantic=args.semantic,
        excerpt=SUMMARY_EXCERPT if args.summary_only else None if args.full_content else EXCERPT,
    )
    parts, failures = await _gather_hits(ctx, args, search)
    notes = _notes_on_meaning(parts)
    # Settling for any word is right only if no node found them all.
    parts = [part for part in parts if part.hits and not part.any_word] or parts
    hits = best_first([hit for part in parts for hit in part.hits])[args.offset : end]
    if hits and any(part.any_word for part in parts):
        notes.append("No message has all the words, so these have some of them.")
    if any(part.cut for part in parts):
        notes.append(
            f"Only the newest matches (up to {RANKED} on each node) were ranked. "
            "Add words or filters to reach older ones."
        )
    return Found(hits=hits, notes=notes, failures=failures)


def _notes_on_meaning(parts: list[Hits]) -> list[str]:
    return distinct(
        [
            f"Node {part.node} matched words only, not meaning: {part.words_only}."
            for part in parts
            if part.words_only
        ],
        [
            f"Node {part.node} is still embedding, so some messages matched by words only."
            for part in parts
            if part.behind
        ],
    )


async def _gather_hits(
    ctx: Context, args: SearchMessages, search: Search
) -> tuple[list[Hits], list[Failure]]:
    named = distinct(args.room_ids or [args.room_id])
    if not named:
        return await ctx.gather(search_here, search, everywhere=args.cluster_wide), []
    rooms = named
    if args.include_related and args.room_id and not args.room_ids:
        rooms = distinct(named, (await ctx.call(describe_room, InRoom(room_id=args.room_id))).related_rooms)
    outcomes = await ctx.each(search_here, [search.model_copy(update={"room_id": room}) for room in rooms])
    parts, failures = require_any(rooms, outcomes)
    # A related room need not exist.
    return parts, [
        failure for failure in failures if failure.item in named or failure.code != RoomNotFound.code
    ]
