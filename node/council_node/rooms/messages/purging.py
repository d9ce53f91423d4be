"""The ledger of purged messages, by the id of each revision."""

from collections.abc import Sequence

from council_node.core.purges import Ledger
from council_node.core.requests import REMEMBERED_FOR
from council_node.core.transaction import Reading, Writing, json_list
from council_node.rooms.fences import despite_a_fence
from council_node.rooms.hooks import MessageObserver
from council_node.rooms.links.table import detach
from council_node.rooms.messages.lineage import purge, revisions_of
from council_node.rooms.messages.table import MessageRow, message_by_id

PURGED_MESSAGES = Ledger("message")
# An id follows from a request id, which a later post may use again once it is forgotten.
IS_PURGED = f"m.id = p.id AND m.created_at < p.made_at + {REMEMBERED_FOR}"


def note_purge(tx: Writing, revisions: Sequence[MessageRow]) -> None:
    """Call this before the rows go."""
    shared = _was_public(tx, revisions)
    for observer in tx.hooks(MessageObserver):
        observer.purge_noted(tx, revisions[0].lineage, shared=shared)
    for revision in revisions:
        made_at = tx.value("SELECT created_at FROM messages WHERE key = ?", (revision.key,))
        PURGED_MESSAGES.note(tx, [revision.id], shared=shared, made_at=made_at)


def erase_purged_messages(tx: Writing) -> bool:
    held = tx.column(f"SELECT m.id FROM {PURGED_MESSAGES.entries} p CROSS JOIN messages m ON {IS_PURGED}")
    erased = False
    for message_id in held:
        # It may have gone with another revision, or belong to a room that is still arriving.
        if message := message_by_id(tx, message_id):
            _erase(tx, revisions_of(tx, message))
            erased = True
    return erased


def _erase(tx: Writing, revisions: Sequence[MessageRow]) -> None:
    with despite_a_fence(tx, revisions[-1].room_uid):
        detach(tx, revisions)
        purge(tx, revisions)


def _was_public(tx: Reading, revisions: Sequence[MessageRow]) -> bool:
    """Whether a peer may have had it, in the room that it is in or in one that it was moved from."""
    return bool(
        tx.value(
            """WITH places (uid, seq) AS (
                   SELECT :uid, :seq UNION ALL
                   SELECT room_uid, seq FROM departures WHERE id IN (SELECT value FROM json_each(:ids)))
               SELECT 1 FROM places p LEFT JOIN rooms r USING (uid) LEFT JOIN went_private w USING (uid)
               WHERE r.visibility = 'public' OR p.seq <= w.seq""",
            {
                "uid": revisions[0].room_uid,
                "seq": revisions[0].seq,
                "ids": json_list(it.id for it in revisions),
            },
        )
    )
