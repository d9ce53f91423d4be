"""Which messages are still to be sent to a channel, and the record of what was sent and received."""

from typing import NamedTuple

from council_node.core.transaction import Reading, Writing
from council_node.features.questions.model import QUESTION, Question
from council_node.features.questions.table import find_question
from council_node.features.slack.table import link_of
from council_node.rooms.messages.model import Message
from council_node.rooms.messages.table import in_lineage, iterate_messages

# What Slack shows of a message that is retracted, purged or moved away.
WITHDRAWN = ""
# It should show that, but has kept the text.
LEFT = "left"
# It refused the post, and shows a placeholder.
PLACEHOLDER = "placeholder"


class Part(NamedTuple):
    ts: str
    thread_ts: str | None
    lineage: str
    part: int = 0
    user_id: str | None = None
    shown: str | None = None


class Due(NamedTuple):
    lineage: str
    # The current revision. None if it is withdrawn.
    message: Message | None
    parts: list[Part]
    # The thread of the message that it replies to.
    thread_ts: str | None
    question: Question | None

    @property
    def version(self) -> str:
        """What `Part.shown` holds once Slack is up to date. A question looks different when it has closed."""
        if not self.message:
            return WITHDRAWN
        closed = self.question and self.question.state != "open" and self.question.state
        return f"{self.message.id} {closed}" if closed else self.message.id


def parts_of(tx: Reading, room_uid: str, lineage: str | None) -> list[Part]:
    rows = tx.rows(
        f"""SELECT {", ".join(Part._fields)} FROM slack_messages INDEXED BY slack_messages_by_lineage
            WHERE lineage = ? AND room_uid = ? ORDER BY part""",
        (lineage, room_uid),
    )
    return [Part(*row) for row in rows]


def record(tx: Writing, room_uid: str, part: Part) -> None:
    if link_of(tx, room_uid):
        tx.execute("INSERT OR REPLACE INTO slack_messages VALUES (?, ?, ?, ?, ?, ?, ?)", (room_uid, *part))


def lineage_at(tx: Reading, room_uid: str, ts: str | None) -> str | None:
    lineage: str | None = tx.value(
        "SELECT lineage FROM slack_messages WHERE room_uid = ? AND ts = ?", (room_uid, ts)
    )
    return lineage


def newest_ts(tx: Reading, room_uid: str) -> str:
    return tx.value("SELECT max(ts) FROM slack_messages WHERE room_uid = ?", (room_uid,)) or "0"


def next_unsent(tx: Reading, room_uid: str) -> tuple[int, str] | None:
    """Its seq and lineage."""
    row = tx.row(
        """SELECT seq, id FROM messages WHERE room_uid = :room AND first_id IS NULL
           AND seq > (SELECT sent_seq FROM slack_channels WHERE room_uid = :room) ORDER BY seq LIMIT 1""",
        {"room": room_uid},
    )
    return (row["seq"], row["id"]) if row else None


def _current_revision(tx: Reading) -> str:
    """Of `slack_messages s`. NULL if it is withdrawn."""
    return f"""(SELECT m.id FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
                WHERE (m.id = s.lineage OR m.first_id = s.lineage) AND +m.room_uid = s.room_uid
                  AND {tx.sight.live_message()})"""


def edited(tx: Reading, room_uid: str) -> list[str]:
    """The lineages of which Slack shows something other than `Due.version`."""
    return tx.column(
        f"""SELECT DISTINCT s.lineage FROM slack_messages s
            WHERE s.room_uid = ? AND s.user_id IS NULL AND s.shown != {_current_revision(tx)} || coalesce(
                (SELECT ' ' || q.state FROM questions q WHERE q.id = s.lineage AND q.state != 'open'), '')""",
        (room_uid,),
    )


def to_withdraw(tx: Reading, room_uid: str) -> list[Part]:
    """What Slack still shows of withdrawn messages. Those that it has refused to change come last."""
    rows = tx.rows(
        f"""SELECT {", ".join(Part._fields)} FROM slack_messages s
            WHERE s.room_uid = ? AND s.user_id IS NULL AND s.shown != ? AND {_current_revision(tx)} IS NULL
            ORDER BY s.shown = ?, s.ts""",
        (room_uid, WITHDRAWN, LEFT),
    )
    return [Part(*row) for row in rows]


def due(tx: Reading, room_uid: str, lineage: str) -> Due:
    where = in_lineage(lineage)
    where.add(f"+m.room_uid = ? AND {tx.sight.live_message()}", room_uid)
    message = next(iterate_messages(tx, where, ""), None)
    parents = []
    if message and message.reply_to:
        parent = tx.value("SELECT lineage FROM messages WHERE id = ?", (message.reply_to.id,))
        parents = parts_of(tx, room_uid, parent)
    thread_ts = (parents[0].thread_ts or parents[0].ts) if parents else None
    question = find_question(tx, lineage) if message and message.message_type == QUESTION else None
    return Due(lineage, message, parts_of(tx, room_uid, lineage), thread_ts, question)


def threads_read(tx: Reading, room_uid: str) -> dict[str, str]:
    rows = tx.rows("SELECT thread_ts, read_ts FROM slack_threads WHERE room_uid = ?", (room_uid,))
    return {row["thread_ts"]: row["read_ts"] for row in rows}


def mark_thread_read(tx: Writing, room_uid: str, thread_ts: str, read_ts: str) -> None:
    if link_of(tx, room_uid):
        tx.execute("INSERT OR REPLACE INTO slack_threads VALUES (?, ?, ?)", (room_uid, thread_ts, read_ts))
