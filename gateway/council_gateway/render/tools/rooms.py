from council_gateway.render.document import Absence, Block, Document, renders
from council_gateway.render.parts import (
    THERE_ARE_MORE,
    Style,
    advice_blocks,
    message_block,
    on_node,
    pending_blocks,
    related_blocks,
    room_blocks,
    room_title,
    window_blocks,
)
from council_gateway.render.text import count, inline, name, names, when
from council_node.rooms.messages.model import clip
from council_node.rooms.model import Room
from council_node.rooms.operations.concept_map import RelatedRoomList, list_related_rooms
from council_node.rooms.operations.create import NewRoom, Opened, create_room, get_or_create_room
from council_node.rooms.operations.listing import ListRooms, RoomList, list_rooms
from council_node.rooms.operations.read import (
    ReadRoom,
    RoomReading,
    RoomStats,
    Stats,
    StatsList,
    read_room,
    room_stats,
)
from council_node.rooms.operations.update import StatusChanged, signal_status

LISTED_TOPIC, LISTED_PIN = 100, 60
PIN_LOOKS_STALE = 5
FULL = Style(link_commits=True, fold=True)


@renders(create_room)
@renders(get_or_create_room)
def _opened(opened: Opened, args: NewRoom) -> Document:
    messages = window_blocks(opened, FULL)
    if opened.continued:
        return Document([*messages, *pending_blocks(opened)])
    room = opened.room
    if opened.created:
        lead = f"Created room {name(room.id)} on node {name(room.node)}."
    else:
        change = f"Filled in: {', '.join(opened.filled)}." if opened.filled else "Nothing was changed."
        lead = f"Found room {name(room.id)}: it already exists on node {name(room.node)}. {change}"
    if args.visibility == "private" != room.visibility:
        lead += " **It is public, not private:** other nodes can read what you post there."
    similar = (
        f"Similar active rooms, in case one already covers this: {names(opened.similar)}."
        if opened.similar
        else ""
    )
    recent = f"## Last {count(len(opened.messages), 'message')}" if messages else ""
    about = [Block(lead, key="lead"), *room_blocks(room, node=False), similar]
    return Document([*about, recent, *messages, *pending_blocks(opened)])


@renders(read_room)
def _room(reading: RoomReading, args: ReadRoom) -> Document:
    blocks: list[Block | str] = []
    if not reading.continued:
        blocks += room_blocks(reading.room, node=args.cluster_wide)
        if reading.pinned:
            blocks += ["## Pinned", message_block(reading.pinned, FULL)]
        if reading.messages:
            blocks.append("## Last messages" if args.include_last_n else "## Newest of each type")
    blocks += [*window_blocks(reading, FULL), *pending_blocks(reading)]
    return Document(
        [*blocks, *related_blocks(reading.related, node=args.cluster_wide), *advice_blocks(reading.room.tags)]
    )


@renders(list_rooms)
def _list(found: RoomList, args: ListRooms) -> Document:
    end = args.offset + len(found.rooms)
    if not found.total:
        return Document([Absence("No rooms found.")])
    if not found.rooms:
        return Document([Absence(f"No rooms at offset {args.offset}: there are only {found.total}.")])
    whole = len(found.rooms) == found.total
    lead = (
        f"{count(found.total, 'room')}:" if whole else f"Rooms {args.offset + 1} to {end} of {found.total}:"
    )
    return Document(
        [
            "No room has all the words, so these have some of them." if found.any_word else "",
            Block(lead, key="lead"),
            *(Block(_room_line(room, args), key=room.uid) for room in found.rooms),
            f"For the next ones, pass offset={end}." if end < found.total else "",
        ]
    )


def _room_line(room: Room, args: ListRooms) -> str:
    verbose = args.verbose or not args.compact
    parts = [
        f"- **{name(room.id)}**{on_node(room.node, args.cluster_wide)}",
        inline(room.project),
        room.status + (", private" if room.visibility == "private" else ""),
        count(room.message_count, "message"),
        f"cursor:{room.latest.handle}" if room.latest else "",
        inline(room.topic if verbose else clip(room.topic, LISTED_TOPIC)),
        f"pinned: {inline(clip(room.pinned_excerpt, LISTED_PIN)) or '_[retracted]_'}" if room.pinned else "",
        when(room.updated_at),
    ]
    if verbose:
        extra = {
            "tags": names(room.tags),
            "stack": inline(room.tech_stack),
            "related": names(room.related_rooms),
        }
        parts += [f"{label}: {value}" for label, value in extra.items() if value]
    return " | ".join(filter(None, parts))


@renders(room_stats)
def _stats(result: StatsList, args: RoomStats) -> Document:
    return Document([Block(_stats_text(stats, args), key=stats.room.uid) for stats in result.rooms])


def _stats_text(stats: Stats, args: RoomStats) -> str:
    room = stats.room
    lines = [
        room_title(room, node=args.cluster_wide),
        f"- **Status:** {room.status}",
        f"- **Messages:** {room.message_count}",
    ]
    if room.latest and stats.first_at and stats.last_at:
        lines += [
            f"- **Latest:** #{room.latest.handle}",
            f"- **By author:** {_tally(stats.by_author)}",
            f"- **By type:** {_tally(stats.by_type)}",
            f"- **First:** {when(stats.first_at)}",
            f"- **Last:** {when(stats.last_at)}",
        ]
    if room.pinned and stats.messages_since_pin is not None:
        stale = (
            ". The pin may be stale: consider a new synthesis."
            if stats.messages_since_pin >= PIN_LOOKS_STALE
            else ""
        )
        lines.append(
            f"- **Pinned:** #{room.pinned.handle}, {count(stats.messages_since_pin, 'message')} since{stale}"
        )
    return "\n".join(lines)


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{name(value)} ({number})" for value, number in counts.items())


@renders(signal_status)
def _status(changed: StatusChanged) -> str:
    if changed.previous == changed.status:
        return f"Room {name(changed.room_id)} is already {changed.status}."
    return f"Room {name(changed.room_id)} is now {changed.status} (it was {changed.previous})."


@renders(list_related_rooms)
def _related(found: RelatedRoomList) -> Document:
    lines = [
        Block(f"- {name(it.id)}: {', '.join(map(name, it.related_rooms))}", key=it.uid) for it in found.rooms
    ]
    return Document(
        [*lines, THERE_ARE_MORE if found.truncated else ""] if lines else [Absence("No rooms are related.")]
    )
