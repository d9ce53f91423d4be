from math import ceil

from council_gateway.render.advice import explained
from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import Style, message_block, message_text, room_blocks, window_blocks
from council_gateway.render.text import count, name, quoted, when
from council_node.features.archives.operations.archiving import (
    ArchiveList,
    RoomArchived,
    archive_room,
    list_archives,
    read_archive,
)
from council_node.features.archives.reading import ArchiveEntry, ArchiveReading

FULL = Style(link_commits=True)


@renders(archive_room)
def _archived(result: RoomArchived) -> Document:
    done = explained(
        f"Archived {name(result.room_id)} with {count(result.message_count, 'message')} on node "
        f"{name(result.node)}, and {'deleted' if result.deleted else 'resolved'} the room.",
        "Read it with read_archive.",
    )
    earlier = result.earlier_archive
    return Document(
        [done, f"The archive of an earlier room with this id is now {name(earlier)}." if earlier else ""]
    )


@renders(list_archives)
def _list(result: ArchiveList) -> Document:
    return Document(
        [Block(_line(archive), key=archive.uid) for archive in result.archives] or [Absence("No archives.")]
    )


def _line(archive: ArchiveEntry) -> str:
    private = " | private" if archive.visibility == "private" else ""
    size = ceil(archive.size_bytes / 1024)
    return f"- **{name(archive.room_id)}** [{name(archive.node)}] | {size} KB | {when(archive.archived_at)}{private}"


@renders(read_archive)
def _archive(reading: ArchiveReading) -> Document:
    body = (
        [Block(quoted(reading.text.removesuffix("\n")), key="text")]
        if reading.text
        else window_blocks(reading, FULL)
    )
    if reading.continued:
        return Document(body or ["No more messages."])
    archive = reading.archive
    blocks: list[Block | str] = [
        f"Archive of {name(archive.room_id)}, made {when(archive.archived_at)}, on node {name(archive.node)}."
    ]
    if reading.outcome:
        blocks.append("## Summary")
        blocks += [f"Last {last.message_type}: {message_text(last, FULL)}" for last in reading.outcome]
    if reading.room:
        blocks += room_blocks(reading.room, node=False)
    if reading.pinned:
        blocks += ["## Pinned", message_block(reading.pinned, FULL)]
    return Document([*blocks, "## Messages" if reading.messages else "", *body])
