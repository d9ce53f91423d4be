"""Purges that the ledger lacks, and moves into private rooms."""

from collections import defaultdict

from council_node.core.decisions import Source
from council_node.core.transaction import Where, Writing, json_list
from council_node.rooms.creation import insert_room
from council_node.rooms.decisions import DELETED_ROOMS, PRIVATE
from council_node.rooms.hooks import MessageObserver, RoomKind
from council_node.rooms.messages.lineage import MOVED, relocate
from council_node.rooms.messages.purging import PURGED_MESSAGES
from council_node.rooms.messages.table import message_rows
from council_node.rooms.table import RoomRow, name_in_use, require_room_by_uid

_LISTED = "IN (SELECT value FROM json_each(?))"


def recall_purges(tx: Writing, source: Source) -> None:
    """Put in the ledger what format 24 purged, or what a damaged ledger has lost.

    The audit log names each message's last revision, and the event log, for a time, the others.
    """
    known = set(tx.column(f"SELECT id FROM {PURGED_MESSAGES.entries}"))
    if not (missing := [(at, head) for at, head in _audited(source) if head not in known]):
        return
    revisions = _logged(source)
    in_public = (
        "SELECT d.id FROM departures d JOIN rooms r ON r.uid = d.room_uid WHERE r.visibility = 'public'"
    )
    public = {message_id for (message_id,) in source.rows(in_public)}
    for at, head in missing:
        # Its request id, and so its id, may have been used again since.
        if not source.rows("SELECT 1 FROM messages WHERE id = ? AND created_at > ?", (head, at)):
            PURGED_MESSAGES.note(tx, {head, *revisions[at]}, shared=head in public, made_at=at)


def infer_purged_revisions(tx: Writing, source: Source) -> None:
    """For such a purge, once the event log has forgotten it, of a message that was edited after the backup.

    Its earlier revisions are among those that left the room before it, and are now nowhere.
    """
    logged = _logged(source)
    # An entry that was made with its purge has the purge's time, and names every revision.
    whole = set(tx.column(f"SELECT purged_at FROM {PURGED_MESSAGES.entries}"))
    for at, head in _audited(source):
        if at in logged or at in whole or tx.row("SELECT 1 FROM messages WHERE id = ?", (head,)):
            continue
        for (gone,) in source.rows(
            """SELECT d.id FROM departures head JOIN departures d ON d.room_uid = head.room_uid AND d.seq < head.seq
               WHERE head.id = ? AND d.id NOT IN (SELECT id FROM messages)""",
            (head,),
        ):
            if tx.row("SELECT 1 FROM messages WHERE id = ?", (gone,)):
                PURGED_MESSAGES.note(tx, [gone], shared=False, made_at=at)


def carry_hiding_moves(tx: Writing, source: Source) -> None:
    """A message that had gone into a private room does not come back in a public one."""
    in_private = source.rows(
        """SELECT m.lineage, r.uid || ' ' || r.id, m.id IN (SELECT id FROM departures)
           FROM rooms r CROSS JOIN messages m ON m.room_uid = r.uid WHERE r.visibility = 'private'"""
    )
    for lineage, place, has_moved in in_private:
        if has_moved:  # Format 24 did not note that.
            MOVED.set(tx, lineage, detail=place)
    private = {*tx.column("SELECT uid FROM rooms WHERE visibility = 'private'"), *PRIVATE.all(tx)}
    moved = MOVED.all(tx)
    if source.fault:  # A room that is not known to be public may be private.
        public = "SELECT uid FROM rooms WHERE visibility = 'public'"
        known = {uid for (uid,) in [*tx.rows(public), *source.rows(public)]}
        private |= {place.split()[0] for place in moved.values()} - known
    hidden = {lineage: place for lineage, place in moved.items() if place.split()[0] in private}
    hidden |= {lineage: place for lineage, place, _ in in_private}
    exposed = Where.of(
        f"r.visibility = 'public' AND NOT m.revised AND m.lineage {_LISTED}", json_list(moved | hidden)
    )
    heads = defaultdict(list)
    for head in message_rows(tx, exposed, "ORDER BY m.key"):
        if head.lineage in hidden:
            heads[hidden[head.lineage]].append(head)
        else:
            MOVED.set(tx, head.lineage, holds=False)
    for place, messages in heads.items():
        relocate(tx, messages, _private_room(tx, *place.split(" ", 1)))
    # Their rooms may have been deleted before the backup.
    for observer in tx.hooks(MessageObserver):
        observer.made_private(tx, hidden.keys() & moved.keys())


def _private_room(tx: Writing, uid: str, name: str) -> RoomRow:
    if tx.row("SELECT 1 FROM rooms WHERE uid = ?", (uid,)):
        return require_room_by_uid(tx, uid)
    for kind in tx.hooks(RoomKind):
        name = name.removeprefix(kind.prefix)
    DELETED_ROOMS.set(tx, uid, holds=False)
    return insert_room(tx, f"{name[:50]}-{uid[:8]}" if name_in_use(tx, name) else name, "private", uid=uid)


def _audited(source: Source) -> list[tuple[int, str]]:
    return [(at, head) for at, head in source.rows("SELECT at, subject FROM audit WHERE action = 'purge'")]


def _logged(source: Source) -> defaultdict[int, list[str]]:
    """The revisions that went, by the time of their purge."""
    revisions = defaultdict(list)
    for at, message_id in source.rows("SELECT at, subject FROM events WHERE kind = 'message.purged'"):
        revisions[at].append(message_id)
    return revisions
