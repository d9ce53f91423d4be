"""Texts that a debate keeps outside its messages: the question and rules, and answers while they are sealed."""

from collections.abc import Sequence

from council_node.core.decisions import Source
from council_node.core.purges import Ledger
from council_node.core.transaction import Writing
from council_node.rooms.fences import despite_a_fence
from council_node.rooms.hooks import MessageObserver
from council_node.rooms.messages.model import clip
from council_node.rooms.messages.purging import PURGED_MESSAGES
from council_node.rooms.messages.table import MessageRow

TOPIC_LENGTH = 200
PURGED = "[purged]"
# In a copy from while it was sealed, an answer has no message id by which a purge could name it.
PURGED_TURNS = Ledger("turn")
TURN_ID = "call_id || '.' || position"


def topic_for(question: str) -> str:
    return clip(" ".join(question.split()), TOPIC_LENGTH)


class DebatePurger(MessageObserver):
    def purged(self, tx: Writing, revisions: Sequence[MessageRow], texts: Sequence[str]) -> None:
        """Forget a debate's question with its first message, even one that was moved out of the room."""
        for uid, question in tx.rows(
            """SELECT room_uid, question FROM debates CROSS JOIN departures d USING (room_uid)
               WHERE d.id = ? AND d.seq = 1""",
            (revisions[-1].lineage,),
        ):
            tx.execute("UPDATE debates SET question = ?, rules = '' WHERE room_uid = ?", (PURGED, uid))
            tx.execute("UPDATE rooms SET topic = '' WHERE uid = ? AND topic = ?", (uid, topic_for(question)))
            tx.emit("room.updated", uid)

    def purge_noted(self, tx: Writing, lineage: str, *, shared: bool) -> None:
        for turn, was_public in tx.rows(
            f"""SELECT {TURN_ID}, room_uid IN (
                    SELECT uid FROM rooms WHERE visibility = 'public' UNION SELECT uid FROM went_private)
                FROM debate_turns WHERE message_id = ?""",
            (lineage,),
        ):
            PURGED_TURNS.note(tx, [turn], shared=shared and was_public)


def erase_purged_answers(tx: Writing) -> bool:
    held = tx.rows(
        f"""SELECT rowid, room_uid FROM debate_turns
            WHERE sealed != ? AND {TURN_ID} IN (SELECT id FROM {PURGED_TURNS.entries})""",
        (PURGED,),
    )
    for rowid, uid in held:
        with despite_a_fence(tx, uid):
            tx.execute("UPDATE debate_turns SET sealed = ? WHERE rowid = ?", (PURGED, rowid))
    return bool(held)


def carry_purged_turns(tx: Writing, source: Source) -> None:
    """Put in the ledger the turns whose answers format 24 purged."""
    purged = set(tx.column(f"SELECT id FROM {PURGED_MESSAGES.entries}"))
    known = set(tx.column(f"SELECT id FROM {PURGED_TURNS.entries}"))
    turns = source.rows(f"SELECT {TURN_ID}, message_id FROM debate_turns")
    PURGED_TURNS.note(tx, {turn for turn, answer in turns if answer in purged} - known, shared=False)
