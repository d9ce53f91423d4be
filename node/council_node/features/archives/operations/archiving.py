import re

from council_node.base import clock
from council_node.base.errors import NotFound
from council_node.base.model import ForwardedResult, Model, PagedResult
from council_node.core.arguments import Paged, RoomId, Write, undecorated
from council_node.core.audit import table as audit
from council_node.core.batches import PAGE_ITEMS, bad_page
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Reading, Where, Writing
from council_node.features.archives.hooks import ArchiveObserver
from council_node.features.archives.reading import ArchiveEntry, ArchiveReading, load_entries, read_page
from council_node.features.archives.table import find_archived, purge_from_archives, store_snapshot
from council_node.rooms.hooks import kind_of
from council_node.rooms.messages.operations.delete import AffectedMessage, Applied, PurgeFallback
from council_node.rooms.messages.operations.fetch import OneMessage
from council_node.rooms.messages.purging import IS_PURGED, PURGED_MESSAGES
from council_node.rooms.operations.delete import forget_everywhere
from council_node.rooms.operations.read import InRoom
from council_node.rooms.removal import RoomRemains, remove_room
from council_node.rooms.table import find_room, load_room, require_may_configure, require_room, set_status

_LIST_PAGE = re.compile(r"(?P<time>-?[0-9]{1,18})\.(?P<uid>[0-9a-f]+)")


class ArchiveRoom(Write):
    room_id: RoomId
    delete: bool = False
    """Then destroy the room."""


class RoomArchived(ForwardedResult):
    room_id: str
    node: str
    message_count: int
    deleted: bool
    # The new name of the archive of an earlier room with this id.
    earlier_archive: str | None = None


class Archival(ForwardedResult):
    archived: RoomArchived
    remains: RoomRemains | None = None


@step(AtRoom())
def archive_one_room(tx: Writing, args: ArchiveRoom) -> Archival:
    room = require_room(tx, args.room_id)
    require_may_configure(tx, room, "Archiving")
    kind_of(tx, room).check_status(tx, room)
    for observer in tx.hooks(ArchiveObserver):
        observer.archiving(tx, room)
    set_status(tx, room, "resolved")
    audit.record(tx, "archive_room", room.id)
    archived = RoomArchived(
        room_id=room.id,
        node=tx.node.name,
        message_count=load_room(tx, room).message_count,
        deleted=args.delete,
        earlier_archive=store_snapshot(tx, room),
    )
    return Archival(archived=archived, remains=remove_room(tx, room) if args.delete else None)


@tool(Access.WRITE, "hub", destructive=True, examples=[{"room_id": "api-auth-redesign"}])
async def archive_room(ctx: Context, args: ArchiveRoom) -> RoomArchived:
    """Resolve a finished room and keep a snapshot that outlives it, replacing its last one."""
    archival = await ctx.call(archive_one_room, args)
    await forget_everywhere(ctx, archival.remains)
    return archival.archived.model_copy(update={"owner_node": archival.owner_node})


class ArchiveList(PagedResult):
    archives: list[ArchiveEntry]


@step()
def list_archives_here(tx: Reading, args: Paged) -> ArchiveList:
    """One more than a page holds. A page names its first archive."""
    where = Where()
    if args.page:
        if not (start := _LIST_PAGE.fullmatch(args.page)):
            raise bad_page()
        where.add("(archived_at, uid) <= (?, ?)", int(start["time"]), start["uid"])
    return ArchiveList(archives=load_entries(tx, where, PAGE_ITEMS + 1))


@tool(Access.READ, "hub", examples=[{}])
async def list_archives(ctx: Context, args: Paged) -> ArchiveList:
    """List the archived rooms of every node, newest first."""
    found = [archive for answer in await ctx.gather(list_archives_here, args) for archive in answer.archives]
    found.sort(key=lambda archive: (archive.archived_at, archive.uid), reverse=True)
    if len(found) <= PAGE_ITEMS:
        return ArchiveList(archives=found)
    following = found[PAGE_ITEMS]
    return ArchiveList(
        archives=found[:PAGE_ITEMS], next_page=f"{clock.to_stored(following.archived_at)}.{following.uid}"
    )


class ReadArchive(InRoom, Paged):
    pass


class FoundArchive(Model):
    node_id: str
    archive: ArchiveEntry | None = None
    # The name is private there, and must not be put to other nodes.
    private: bool = False


def _no_archive(name: str) -> NotFound:
    return NotFound(f"There is no archive of {name!r}. See list_archives, or use archive_room.", subject=name)


@step()
def find_archive(tx: Reading, args: InRoom) -> FoundArchive:
    for name in (args.room_id, undecorated(args.room_id)):
        archive = next(iter(load_entries(tx, Where.of("a.id = ?", name))), None)
        room = find_room(tx, name)
        if archive or room:
            private = any(held and held.visibility == "private" for held in (archive, room))
            return FoundArchive(node_id=tx.node.id, archive=archive, private=private)
    return FoundArchive(node_id=tx.node.id)


@step()
def read_archive_here(tx: Reading, args: ReadArchive) -> ArchiveReading:
    if not (found := load_entries(tx, Where.of("a.id = ?", args.room_id))):
        raise _no_archive(args.room_id)
    return read_page(tx, found[0], args.page)


@tool(Access.READ, "hub", examples=[{"room_id": "billing-retries"}])
async def read_archive(ctx: Context, args: ReadArchive) -> ArchiveReading:
    """Read a room as it was archived, even if it has been deleted."""
    wanted = InRoom(room_id=args.room_id)
    own = await ctx.call(find_archive, wanted)
    answers = [own] if own.private else await ctx.gather(find_archive, wanted)
    held = [(answer.archive, answer.node_id) for answer in answers if answer.archive]
    if not held and ctx.warnings:
        raise NotFound(
            f"No node that answered has an archive of {args.room_id!r}.",
            subject=args.room_id,
            silent=ctx.silent,
        )
    if not held:
        raise _no_archive(args.room_id)
    archive, node_id = max(held, key=lambda pair: (pair[1] == ctx.here, pair[0].archived_at))
    if others := [other.node for other, _ in held if other is not archive]:
        ctx.warn(f"There is another archive of that name on {', '.join(others)}. Ask there to read it.")
    return await ctx.call(read_archive_here, ReadArchive(room_id=archive.room_id, page=args.page), on=node_id)


class ArchivedPurge(Model):
    applied: Applied | None = None


@step(idempotent=True)
def purge_archived(tx: Writing, args: OneMessage) -> ArchivedPurge:
    if not (found := find_archived(tx, args.message_id)):
        return ArchivedPurge()
    tx.caller.require_to_destroy(f"Message {found['id']}", tx.node.name)
    audit.record(tx, "purge", found["id"])
    ids = filter(None, (found["id"], found["revises"]))
    PURGED_MESSAGES.note(tx, ids, shared=found["visibility"] == "public", made_at=found["created_at"])
    purge_from_archives(tx, [found["id"]], [found["content"]])
    request_scrub(tx)
    message = AffectedMessage(id=found["id"], handle=found["handle"], room_id=found["room_id"], changed=True)
    return ArchivedPurge(applied=Applied(message=message, node=tx.node.name, node_id=tx.node.id))


class PurgeFromArchives(PurgeFallback):
    async def purge(self, ctx: Context, message_id: str) -> Applied | None:
        answers = await ctx.gather(purge_archived, OneMessage(message_id=message_id))
        return next((answer.applied for answer in answers if answer.applied), None)


def erase_purged_from_archives(tx: Writing) -> bool:
    held = tx.rows(
        f"SELECT m.id, m.content FROM {PURGED_MESSAGES.entries} p CROSS JOIN archived_messages m ON {IS_PURGED}"
    )
    if held:
        purge_from_archives(tx, [row["id"] for row in held], [row["content"] for row in held])
    return bool(held)
