"""How these tables are merged after a room has gone on at another node."""

from council_node.core.transaction import Writing
from council_node.features.questions.table import EVENT_PREFIX
from council_node.rooms.merge_rules import Merge, Refused, Row, Rule
from council_node.rooms.table import RoomRow


class Questions(Merge):
    def prefers(self, part: str, one: Row, other: Row) -> bool:
        """The first answer stands."""
        is_first = other["state"] != "answered" or (one["closed_at"] or 0) < other["closed_at"]
        return bool(one["state"] == "answered" and is_first)

    def admit(self, tx: Writing, room: RoomRow, part: str, theirs: Row, ours: Row | None) -> Row | None:
        if ours and ours["answer_id"] != theirs["answer_id"] and self.prefers(part, ours, theirs):
            raise Refused(f"{ours['answered_by']} answered first.")
        is_purged = not tx.row("SELECT 1 FROM messages WHERE id = ?", (theirs["answer_id"],))
        return theirs | {"choice": None} if is_purged else theirs

    def merged(self, tx: Writing, room: RoomRow, row: Row) -> None:
        tx.emit(EVENT_PREFIX + row["state"], room.uid, row["id"])

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        if lost["state"] != "answered" or (standing and standing["answer_id"] == lost["answer_id"]):
            return None
        return (
            f"Message {lost['answer_id']} as the answer to question {lost['id']}, which was answered earlier"
        )


MERGES = (
    Questions(
        "questions",
        Rule.UNION,
        "Question {id}",
        parts=(("state", "closed_at", "answer_id", "answered_by", "choice"),),
        comes_by_itself=True,
        author="answered_by",
    ),
)
