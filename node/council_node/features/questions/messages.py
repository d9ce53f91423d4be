"""Keeping a question's row in step with its two messages."""

from collections.abc import Sequence

from council_node.base.errors import Conflict
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading, Writing, json_list
from council_node.features.questions.answering import end_unanswered, tell_asker
from council_node.features.questions.model import ANSWER, QUESTION
from council_node.features.questions.table import (
    close_question,
    find_question,
    insert_question,
    reopen_question,
)
from council_node.rooms.hooks import MessageObserver, NewMessage
from council_node.rooms.messages.table import MessageRow
from council_node.rooms.table import RoomRow
from council_node.rooms.transfer_hooks import Fields, TransferHook

_UNCHANGEABLE = {
    QUESTION: "is a question, whose answer must not come to mean something else. Withdraw it, and ask again.",
    ANSWER: "is a person's answer, and the first answer stands. Reply to it instead.",
}


class QuestionMessages(MessageObserver):
    def posted(self, tx: Writing, room: RoomRow, message: NewMessage) -> None:
        draft = message.draft
        if draft.revises:
            if (why := _UNCHANGEABLE.get(draft.revises.type)) and not draft.original:
                raise Conflict(f"Message {draft.revises.id} cannot be edited. It {why}")
        elif draft.original and draft.message_type == ANSWER and draft.reply_to:
            # It was given at the room's former owner.
            close_question(tx, draft.reply_to, "answered", answer_id=message.id, answered_by=draft.author)
        elif draft.supersedes:
            question = find_question(tx, draft.supersedes)
            if question and name_key(question.author) == name_key(draft.author):
                close_question(tx, question.id, "withdrawn")

    def retracted(self, tx: Writing, message: MessageRow) -> None:
        if message.type != QUESTION:
            return
        if tx.caller.person and (question := find_question(tx, message.lineage)):
            end_unanswered(tx, question, "withdrawn")
        else:
            close_question(tx, message.lineage, "withdrawn")

    def restored(self, tx: Writing, message: MessageRow, retracted_at: int) -> None:
        if message.type != QUESTION or not reopen_question(tx, message.lineage, retracted_at):
            return
        if tx.caller.person and (question := find_question(tx, message.lineage)):
            tell_asker(tx, question, "is open again: a person undid its withdrawal.")

    def moved(self, tx: Writing, heads: Sequence[MessageRow], to: RoomRow) -> None:
        if ids := [head.lineage for head in heads if head.type == QUESTION]:
            tx.execute(
                "UPDATE questions SET room_uid = ? WHERE id IN (SELECT value FROM json_each(?))",
                (to.uid, json_list(ids)),
            )

    def purged(self, tx: Writing, revisions: Sequence[MessageRow], texts: Sequence[str]) -> None:
        first = revisions[0]
        if first.type == QUESTION:
            close_question(tx, first.id, "withdrawn")
            tx.execute("DELETE FROM questions WHERE id = ?", (first.id,))
        elif first.type == ANSWER:
            tx.execute(
                "UPDATE questions SET choice = NULL WHERE room_uid = ? AND answer_id = ?",
                (first.room_uid, first.id),
            )


class ReplayedQuestions(TransferHook):
    """One that was asked at a room's former owner can be answered at the new one."""

    def export_message(self, tx: Reading, message_id: str) -> Fields:
        row = tx.row("SELECT addressee, options, expires_at FROM questions WHERE id = ?", (message_id,))
        return {"question": dict(row)} if row else {}

    def import_message(self, tx: Writing, uid: str, message_id: str, fields: Fields) -> None:
        if row := fields.get("question"):
            insert_question(
                tx, uid, message_id, **{it: row[it] for it in ("addressee", "options", "expires_at")}
            )
