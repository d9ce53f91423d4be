"""Adding a message to the end of a room: the one path that every new message takes."""

from itertools import count

from council_node.core.caller import SYSTEM
from council_node.core.feed.model import Post
from council_node.core.transaction import Writing, json_list
from council_node.features.huddles.speaking import addressees, admit
from council_node.features.huddles.table import huddle_in
from council_node.features.inbox.delivery import author_replied_to, deliver, is_followed, recipients
from council_node.features.inbox.guard import silences
from council_node.features.linter.flags import CLEARED_BY_PIN, cleared_by_post
from council_node.rooms.messages.derived import list_mentions, tally
from council_node.rooms.messages.draft import Draft, Original
from council_node.rooms.messages.mentions import is_plain, mentioned
from council_node.rooms.messages.model import Reference
from council_node.rooms.messages.table import HANDLE_LENGTH, LAST_CHARACTER, MessageRow, find_message
from council_node.rooms.table import RoomRow, change_room, drop_tags


def append(tx: Writing, room: RoomRow, draft: Draft) -> Reference:
    verified = draft.relayed or draft.vouched or draft.author in (tx.caller.name, SYSTEM.name)
    mentions = draft.mentions
    if draft.original:
        verified = draft.original.verified
    elif huddle := huddle_in(tx, room):
        verified |= draft.relayed or admit(tx, huddle, draft.author)
        mentions = addressees(huddle, draft.author, draft.content, mentions)
    elif draft.author != SYSTEM.name:
        mentions = _with_those_in_prose(tx, room, draft)
    replied_author = draft.replied_author or author_replied_to(tx, room, draft.reply_to)
    reasons = recipients(tx, draft.author, mentions, replied_author, draft.revises)
    is_news = not draft.revises and draft.author != SYSTEM.name
    silenced = silences(
        tx,
        room,
        waking=bool(reasons) or (is_news and is_followed(tx, room, besides=draft.author)),
        by_person=draft.by_person and tx.caller.role != "agent",
    )
    message_id, handle = _identity(tx, room, draft.original)
    created_at = draft.original.created_at if draft.original else tx.now
    tx.execute(
        """UPDATE rooms SET last_seq = last_seq + 1, message_count = message_count + 1, latest_id = ?,
                            updated_at = ? WHERE uid = ?""",
        (message_id, tx.now, room.uid),
    )
    # RETURNING would build a temporary table, which costs more than asking.
    seq, tags = tx.rows("SELECT last_seq, tags FROM rooms WHERE uid = ?", (room.uid,))[0]
    tx.execute(
        """INSERT INTO messages (id, handle_length, room_uid, seq, first_id, revises, author, verified, type,
                                 created_at, reply_to, supersedes, mentions, silenced, content)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            message_id,
            len(handle),
            room.uid,
            seq,
            draft.revises and draft.revises.lineage,
            draft.revises and draft.revises.id,
            draft.author,
            verified,
            draft.message_type,
            created_at,
            draft.reply_to,
            draft.supersedes,
            json_list(mentions),
            silenced,
            draft.content,
        ),
    )
    tally(tx, room.uid, draft.author, draft.message_type)
    list_mentions(tx, room.uid, message_id, created_at, mentions)
    if draft.revises:
        tx.execute("UPDATE deliveries SET live = 1 WHERE lineage = ?", (draft.revises.lineage,))
    if reasons and not silenced:
        deliver(tx, room, draft.revises.lineage if draft.revises else message_id, reasons)
    post = Post(seq, draft.author, tuple(mentions), replied_author)
    tx.emit("message.edited" if draft.revises else "message.posted", room.uid, message_id, post)
    if not draft.revises:
        for relation, target_id in (("reply", draft.reply_to), ("supersedes", draft.supersedes)):
            if target_id and (target := find_message(tx, target_id)):
                note_incoming(tx, target, relation, message_id)
    if tags != "[]":
        cleared = cleared_by_post(draft.author, draft.message_type, supersedes=bool(draft.supersedes))
        drop_tags(tx, room, cleared)
    return Reference(id=message_id, handle=handle)


def note_incoming(tx: Writing, target: MessageRow, relation: str, source_id: str) -> None:
    """Record beside a message that another one replies to it or supersedes it."""
    tx.execute(
        """INSERT OR IGNORE INTO links (room_uid, lineage, direction, relation, other_id, created_at)
           VALUES (?, ?, 'in', ?, ?, ?)""",
        (target.room_uid, target.lineage, relation, source_id, tx.now),
    )
    tx.emit("message.linked", target.room_uid, target.id)


def set_pin(tx: Writing, room: RoomRow, message: MessageRow) -> None:
    """A synthesis pinned over another supersedes it, unless it already supersedes something."""
    old = find_message(tx, room.pinned_id) if room.pinned_id else None
    if (
        old
        and old.lineage != message.lineage
        and old.type == message.type == "synthesis"
        and tx.execute(
            "UPDATE messages SET supersedes = ? WHERE key = ? AND supersedes IS NULL", (old.id, message.key)
        )
    ):
        note_incoming(tx, old, "supersedes", message.lineage)
        tx.emit("message.linked", room.uid, message.id)
    change_room(tx, room, pinned_id=message.id)
    drop_tags(tx, room, CLEARED_BY_PIN)


def _with_those_in_prose(tx: Writing, room: RoomRow, draft: Draft) -> list[str]:
    """A name with spaces or signs is recognised once it has posted in the room."""
    if "@" not in draft.content:
        return list(draft.mentions)
    authors = tx.rows("SELECT value FROM room_tallies WHERE room_uid = ? AND facet = 'author'", (room.uid,))
    in_prose = mentioned(draft.content, (name for (name,) in authors if not is_plain(name)), strangers=True)
    given = {name.casefold() for name in draft.mentions}
    return [*draft.mentions, *(name for name in in_prose if name.casefold() not in given)]


def _identity(tx: Writing, room: RoomRow, original: Original | None) -> tuple[str, str]:
    """An id, and a handle that begins no other. An older message keeps its shorter handle, which still finds it."""
    message_id = original.id if original else tx.new_id(room.uid)
    start = message_id[:HANDLE_LENGTH]
    rows = tx.rows("SELECT id FROM messages WHERE id >= ? AND id < ?", (start, start + LAST_CHARACTER))
    if not (rivals := [rival for (rival,) in rows]):
        return message_id, start
    if message_id in rivals and not original:
        # A request id that comes again after it was forgotten gives the same id, but only at first.
        return _identity(tx, room, None)
    prefixes = (message_id[:length] for length in count(HANDLE_LENGTH))
    return message_id, next(
        p for p in prefixes if p == message_id or not any(it.startswith(p) for it in rivals)
    )
