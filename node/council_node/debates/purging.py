"""A debate keeps its question and rules beside the message that announces them."""

from council_node.messages.model import clip
from council_node.session import Writing

TOPIC_LENGTH = 200
PURGED = "[purged]"


def topic_for(question: str) -> str:
    return clip(" ".join(question.split()), TOPIC_LENGTH)


def forget_question(tx: Writing, lineage: str) -> None:
    """For a purged message, once its departure is noted. It may have been moved out of the debate before."""
    for uid, question in tx.rows(
        """SELECT room_uid, question FROM debates CROSS JOIN departures d USING (room_uid)
           WHERE d.id = ? AND d.seq = 1""",
        (lineage,),
    ):
        tx.execute("UPDATE debates SET question = ?, rules = '' WHERE room_uid = ?", (PURGED, uid))
        tx.execute("UPDATE rooms SET topic = '' WHERE uid = ? AND topic = ?", (uid, topic_for(question)))
        tx.emit("room.updated", uid)
