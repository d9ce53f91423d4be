"""Adding a message to the end of a room: the one path that every new message takes."""

from dataclasses import replace
from itertools import count

from council_node.core.caller import SYSTEM
from council_node.core.feed.model import Post
from council_node.core.sessions import session_of
from council_node.core.transaction import Writing, json_items, json_list
from council_node.rooms.hooks import MessageObserver, NewMessage, kind_of
from council_node.rooms.messages.addressing import with_mentions
from council_node.rooms.messages.derived import list_mentions, tally
from council_node.rooms.messages.draft import Draft, Original, Sender
from council_node.rooms.messages.model import Reference
from council_node.rooms.messages.table import HANDLE_LENGTH, LAST_CHARACTER, MessageRow, find_message
from council_node.rooms.table import RoomRow, change_room


def append(tx: Writing, room: RoomRow, draft: Draft) -> Reference:
    """The room's kind admits the draft, it is stored and logged, and the observers are told."""
    observers = tx.hooks(MessageObserver)
    draft = _admitted(tx, room, draft)
    silenced = False
    for observer in observers:
        silenced |= observer.silences(tx, room, draft)

    message = _identity(tx, room, draft.original)
    seq, tags = _advance(tx, room, message.id)
    _insert(tx, room, draft, message, seq, silenced=silenced)
    post = Post(
        seq,
        draft.author,
        tuple(draft.mentions),
        draft.replied_author,
        draft.session.name if draft.session else None,
    )
    tx.emit("message.edited" if draft.revises else "message.posted", room.uid, message.id, post)
    if not draft.revises:
        _link_back(tx, draft, message.id)

    new = NewMessage(message.id, draft, silenced, tags)
    for observer in observers:
        observer.posted(tx, room, new)
    return message


def _admitted(tx: Writing, room: RoomRow, draft: Draft) -> Draft:
    """Check the draft and add whom it addresses. One that the room's former owner accepted is not checked."""
    if not draft.original:
        if sender := _sender(tx, draft):
            draft = replace(draft, session=sender)
        draft = kind_of(tx, room).admit_post(tx, room, draft) or with_mentions(tx, room, draft)
    if draft.reply_to and not draft.replied_author:
        # Who wrote in a private room is not told outside it.
        parent = tx.row(
            """SELECT p.author, p.session_id FROM messages p JOIN rooms r ON r.uid = p.room_uid
               WHERE p.id = ? AND (r.uid = ? OR r.visibility = 'public')""",
            (draft.reply_to, room.uid),
        )
        if parent:
            draft = replace(draft, replied_author=parent["author"], replied_session_id=parent["session_id"])
    return draft


def _sender(tx: Writing, draft: Draft) -> Sender | None:
    """An edit from outside any session leaves the message with the session that wrote it."""
    if session := session_of(tx.caller, draft.author):
        return Sender(session.id, session.name)
    if draft.revises and draft.revises.author == draft.author:
        id, name = tx.rows("SELECT session_id, session FROM messages WHERE key = ?", (draft.revises.key,))[0]
        return Sender(id, name) if id else None
    return None


def _advance(tx: Writing, room: RoomRow, message_id: str) -> tuple[int, list[str]]:
    """Make it the room's latest message. Return its seq, and the room's tags."""
    tx.execute(
        """UPDATE rooms SET last_seq = last_seq + 1, message_count = message_count + 1, latest_id = ?,
                            updated_at = ? WHERE uid = ?""",
        (message_id, tx.now, room.uid),
    )
    # RETURNING would build a temporary table, which costs more than asking.
    seq, tags = tx.rows("SELECT last_seq, tags FROM rooms WHERE uid = ?", (room.uid,))[0]
    return seq, json_items(tags)


def _insert(
    tx: Writing, room: RoomRow, draft: Draft, message: Reference, seq: int, *, silenced: bool
) -> None:
    if draft.original:
        created_at, verified = draft.original.created_at, draft.original.verified
    else:
        created_at = tx.now
        proven = draft.relayed or draft.vouched or draft.author in (tx.caller.name, SYSTEM.name)
        verified = proven and not draft.edited_by
    tx.insert(
        "messages",
        id=message.id,
        handle_length=len(message.handle),
        room_uid=room.uid,
        seq=seq,
        first_id=draft.revises and draft.revises.lineage,
        revises=draft.revises and draft.revises.id,
        author=draft.author,
        verified=verified,
        type=draft.message_type,
        created_at=created_at,
        reply_to=draft.reply_to,
        supersedes=draft.supersedes,
        mentions=json_list(draft.mentions),
        silenced=silenced,
        content=draft.content,
        session=draft.session and draft.session.name,
        session_id=draft.session_id,
        edited_by=draft.edited_by,
    )
    tally(tx, room.uid, draft.author, draft.message_type)
    list_mentions(tx, room.uid, message.id, created_at, draft.mentions)


def _link_back(tx: Writing, draft: Draft, message_id: str) -> None:
    for relation, target_id in (("reply", draft.reply_to), ("supersedes", draft.supersedes)):
        if target_id and (target := find_message(tx, target_id)):
            note_incoming(tx, target, relation, message_id)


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
    for observer in tx.hooks(MessageObserver):
        observer.pinned(tx, room)


def _identity(tx: Writing, room: RoomRow, original: Original | None) -> Reference:
    """A new id, and as its handle the shortest prefix that no other id has.

    An older message keeps its shorter handle, which still finds it."""
    message_id = original.id if original else tx.new_id(room.uid)
    start = message_id[:HANDLE_LENGTH]
    rows = tx.rows("SELECT id FROM messages WHERE id >= ? AND id < ?", (start, start + LAST_CHARACTER))
    if not (others := [other for (other,) in rows]):
        return Reference(id=message_id, handle=start)
    if message_id in others and not original:
        # A request id that comes again after it was forgotten gives the same id, but only at first.
        return _identity(tx, room, None)
    prefixes = (message_id[:length] for length in count(HANDLE_LENGTH))
    handle = next(p for p in prefixes if p == message_id or not any(it.startswith(p) for it in others))
    return Reference(id=message_id, handle=handle)
