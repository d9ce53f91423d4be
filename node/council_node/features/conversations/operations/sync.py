"""What goes into the archive of conversations, and what is taken out of it."""

import asyncio
import os
from pathlib import Path
from typing import Annotated

from council_node.base import limits
from council_node.base.errors import InvalidArgument, NotFound, TooLarge
from council_node.base.model import Result
from council_node.core.arguments import Arguments, LongPoll, Text, Write, local_path
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.database import Database
from council_node.core.operation import step, tool
from council_node.core.purges import finish_purge
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Reading, Writing
from council_node.core.visibility import Sight
from council_node.features.conversations import storing
from council_node.features.conversations.formats.model import Agent
from council_node.features.conversations.hooks import ArchiveObserver
from council_node.features.conversations.model import ContextStatus, Source, SyncRun
from council_node.features.conversations.reading import require_conversation
from council_node.features.conversations.sources import known_sources
from council_node.features.conversations.syncer import Syncer

MAX_SOURCES = 500


class AskStatus(Arguments):
    wait_seconds: Annotated[int, LongPoll] = 0
    """How long to wait for a running sync to end, at most 50."""


class RefreshContext(Write):
    wait_seconds: Annotated[int, LongPoll] = 30
    """How long to wait for the end, at most 50. The sync goes on regardless."""
    verify: bool = False
    """Also check the logs that look unchanged, as the daily pass does."""


class NameSource(Write):
    kind: Agent
    path: Text
    """A file or a folder: a full path on the node's machine."""


class SourceChanged(Result):
    source: Source
    changed: bool


class PurgeConversation(Write):
    conversation: Text
    """Its id, or the agent's own id for it."""


class ConversationPurged(Result):
    conversation_id: str
    records: int
    # False while a long read or a large copy keeps the old bytes on disk. They then go by themselves.
    scrubbed: bool = False
    # The backups that the node knows of, which may still hold it.
    copies: list[str] = []


@tool(Access.READ, "context", examples=[{}])
async def context_status(ctx: Context, args: AskStatus, syncer: Syncer) -> ContextStatus:
    """Say how much of agents' past conversations this node holds, and how its last sync went."""
    if not Sight(ctx.caller).sees_whole_node:
        return ContextStatus(readable=False)
    await syncer.wait(ctx.caller, min(args.wait_seconds, limits.WAIT_SECONDS))
    running, last_run = syncer.running(), await syncer.last_run()
    conversations, records = await ctx.read(_totals)
    operator = ctx.caller.may(Access.ADMINISTER)

    def shown(run: SyncRun | None) -> SyncRun | None:
        return run if operator or run is None else run.model_copy(update={"errors": []})

    return ContextStatus(
        conversations=conversations,
        records=records,
        sources=await ctx.read(known_sources) if operator else [],
        running=shown(running),
        last_run=shown(last_run),
    )


@tool(Access.ADMINISTER, "context", examples=[{}])
async def refresh_context(ctx: Context, args: RefreshContext, syncer: Syncer) -> ContextStatus:
    """Archive what is new in the agents' logs that this node follows. It also does so every few minutes."""
    Sight(ctx.caller).require_whole_node("Reading local paths")
    syncer.request(verify=args.verify)
    return await ctx.call(context_status, AskStatus(wait_seconds=args.wait_seconds))


@tool(Access.ADMINISTER, examples=[{"kind": "codex", "path": "/home/ada/.codex"}])
async def add_context_source(ctx: Context, args: NameSource) -> SourceChanged:
    """Follow an agent's logs from the next sync on. They are only ever read."""
    source = _source(ctx, args)
    try:
        await asyncio.to_thread(Path(source.path).stat)
    except OSError as error:
        raise InvalidArgument(
            f"Cannot read {source.path} on node {ctx.identity.name}: {error.strerror}."
        ) from None

    def add(tx: Writing) -> bool:
        added = tx.execute(
            "INSERT OR IGNORE INTO conversation_sources VALUES (?, ?)", (source.kind, source.path)
        )
        if len(known_sources(tx)) > MAX_SOURCES:
            raise TooLarge(f"A node follows at most {MAX_SOURCES} sources. Give a folder, not its files.")
        return bool(added)

    return SourceChanged(source=source, changed=await ctx.write(add))


@tool(Access.ADMINISTER, examples=[{"kind": "codex", "path": "/home/ada/.codex"}])
async def remove_context_source(ctx: Context, args: NameSource) -> SourceChanged:
    """Stop following an agent's logs. What was archived from them stays."""
    source = _source(ctx, args)
    removed = await ctx.write(
        lambda tx: tx.execute(
            "DELETE FROM conversation_sources WHERE agent = ? AND path = ?", (source.kind, source.path)
        )
    )
    return SourceChanged(source=source, changed=bool(removed))


@step()
def delete_conversation(tx: Writing, args: PurgeConversation) -> ConversationPurged:
    tx.sight.require_whole_node("Purging a conversation")
    try:
        conversation = require_conversation(tx, args.conversation).id
    except NotFound:
        if not storing.is_purged(tx, args.conversation):
            raise
        return ConversationPurged(conversation_id=args.conversation, records=0)
    request_scrub(tx)
    return ConversationPurged(conversation_id=conversation, records=storing.purge(tx, conversation))


@tool(Access.ADMINISTER, destructive=True, examples=[{"conversation": "c_5f2a9c1e7b3d4086"}])
async def purge_conversation(ctx: Context, args: PurgeConversation, database: Database) -> ConversationPurged:
    """Destroy an archived conversation for good: no later sync brings it back. The agent's own log stays."""
    for observer in database.hooks(ArchiveObserver):
        await observer.prepare_purge(ctx)
    purged = await ctx.call(delete_conversation, args)
    scrubbed = await finish_purge(database)
    return purged.model_copy(update={"scrubbed": scrubbed.clean, "copies": scrubbed.copies})


def _source(ctx: Context, args: NameSource) -> Source:
    Sight(ctx.caller).require_whole_node("Reading local paths")
    return Source(kind=args.kind, path=os.path.normpath(local_path(args.path)))


def _totals(tx: Reading) -> tuple[int, int]:
    [(conversations, records)] = tx.rows(
        f"SELECT count(*), total(record_count) FROM conversations c WHERE {tx.sight.rows_of('conversations', 'c')}"
    )
    return conversations, int(records)
