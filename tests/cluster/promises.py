"""What a seeded run's disks must hold at its end, given what its writers were told."""

import re
import sqlite3
from collections import Counter, defaultdict
from contextlib import closing

from council_node.features.needs.model import need_id
from council_node.replication.ownership.adoptions import SEQS_SKIPPED
from council_node.rooms.messages.purging import PURGED_MESSAGES
from council_node.store.folder import DATABASE_FILE
from tests.cluster.writers import SETTINGS
from tests.support.disks import mirrors_in, select

LABEL = re.compile(r"w\dx\d{3}z")
LOST_ANSWER = re.compile(r"Message (\S+) as the answer")
_MESSAGES = "SELECT room_uid, content FROM messages"
# Where each kind is stored: its room, and a text with its label. A pin or an acknowledgement has its post's.
ROWS = {
    **dict.fromkeys(["post", "secret", "mail", "comment"], f"{_MESSAGES} WHERE author != 'system'"),
    "edit": f"{_MESSAGES} WHERE first_id IS NOT NULL",
    "reaction": "SELECT room_uid, emoji FROM reactions",
    "pin": f"{_MESSAGES} WHERE id IN (SELECT pinned_id FROM rooms)",
    "link": """SELECT a.room_uid, a.author FROM links a JOIN links b USING (id)
               WHERE a.direction = 'out' AND b.direction = 'in'""",
    "read mark": "SELECT room_uid, agent FROM read_cursors",
    "acknowledgement": "SELECT room_uid, agent FROM deliveries WHERE acknowledged",
    "setting": " UNION ALL ".join(f"SELECT uid, {setting} FROM rooms" for setting in SETTINGS),
    "seat": "SELECT room_uid, id FROM seats",
    "task": "SELECT room_uid, title FROM tasks",
    "outcome": f"{_MESSAGES} WHERE id IN (SELECT outcome_id FROM tasks WHERE state = 'done')",
    "note": f"{_MESSAGES} WHERE id IN (SELECT message_id FROM matter_notes)",
    "question": f"{_MESSAGES} WHERE id IN (SELECT id FROM questions)",
    "answer": f"{_MESSAGES} WHERE id IN (SELECT answer_id FROM questions WHERE state = 'answered')",
    "wait": "SELECT room_uid, title FROM tasks WHERE id IN (SELECT task_id FROM task_waits)",
    "citation": f"""{_MESSAGES} WHERE id IN (
        SELECT message_id FROM matter_citations JOIN matter_copies ON record_id = evidence_id)""",
    "claim": "SELECT room_uid, holder FROM claims WHERE ended IS NULL",
    "turn": "SELECT room_uid, seat FROM debate_turns WHERE status = 'taken' AND sealed IS NOT NULL",
    "slack link": "SELECT room_uid, name FROM slack_channels",
    "slack post": f"{_MESSAGES} WHERE (room_uid, author) IN (SELECT room_uid, author FROM slack_authors)",
    "follower": "SELECT room_uid, agent FROM followers",
    "dismissal": f"{_MESSAGES} WHERE need_id(id) IN (SELECT need_id FROM dismissals)",
}
# After an adoption these come back to their authors, even if they met no other write.
OWNER_WINS = ("turn", "slack link")
REPORTS = """SELECT text || ' ' || problem FROM returned_posts
             UNION ALL SELECT content FROM messages WHERE author = 'system'"""
# Each finds rows that disagree with those that they follow from.
INCONSISTENCIES = {
    "a room's count of messages": """SELECT id FROM rooms
        WHERE message_count != (SELECT count(*) FROM messages WHERE room_uid = uid AND NOT revised)""",
    "a board's count of tasks": """SELECT room_uid FROM tasks t GROUP BY 1
        HAVING (sum(state = 'ready'), sum(state = 'done'))
               IS NOT (SELECT ready, done FROM task_boards WHERE room_uid = t.room_uid)""",
    "a message with two current revisions": """SELECT lineage FROM messages GROUP BY 1
        HAVING sum(NOT revised) != 1""",
    "a task that two agents hold": """SELECT task FROM claims WHERE ended IS NULL AND task IS NOT NULL
        GROUP BY room_uid, task HAVING count(*) > 1""",
    "mail that was not delivered": """SELECT content FROM messages m
        WHERE mentions LIKE '%reader-%' AND lineage NOT IN (SELECT lineage FROM deliveries)""",
    "a read mark past its room's end": """SELECT agent FROM read_cursors c JOIN rooms r ON uid = room_uid
        WHERE c.epoch = r.epoch AND c.seq > r.last_seq""",
    **{
        f"{table} of a message that is gone": f"""SELECT * FROM {table}
            WHERE lineage NOT IN (SELECT lineage FROM messages)"""
        for table in ("reactions", "links", "needs")
    },
    # An acknowledgement waits for a message that has never arrived, as one that was on a destroyed disk.
    "deliveries of a message that is gone": """SELECT * FROM deliveries
        WHERE lineage NOT IN (SELECT lineage FROM messages)
          AND (NOT acknowledged OR lineage IN (SELECT id FROM departures))""",
}


def rows_in(database):
    """How often each (kind, label) is in the rooms of this file. A copy counts once it is whole."""
    found = Counter()
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
        db.create_function("need_id", 1, need_id)
        for kind, query in ROWS.items():
            whole = f"WITH t (room, text) AS ({query}) SELECT text FROM t JOIN rooms ON uid = room"
            found.update(
                (kind, label) for (text,) in db.execute(whole) for label in set(LABEL.findall(text or ""))
            )
        purges = f"SELECT id FROM departures UNION SELECT id FROM {PURGED_MESSAGES.entries}"
        found.update(("purge", message_id) for (message_id,) in db.execute(purges))
    return found


def held_on(folder):
    """All that could be had from this disk: in a room, in a whole copy, in the outbox, or as a report."""
    own = folder / DATABASE_FILE
    held = {row for database in (own, *mirrors_in(folder)) for row in rows_in(database)}
    for (call,) in select(own, "SELECT request_id || ' ' || arguments || ' ' || text FROM outbox"):
        held |= {("queued", label) for label in LABEL.findall(call)}
    return held | {("report", label) for label in _reported_in(own)}


def _reported_in(database):
    """A notice names a message by its id, since it would otherwise outlast a purge of the text."""
    texts = [text for (text,) in select(database, REPORTS)]
    answers = dict(select(database, "SELECT id, content FROM messages WHERE type = 'answer'"))
    texts += [answers.get(it, "") for text in texts for it in LOST_ANSWER.findall(text)]
    return {label for text in texts for label in LABEL.findall(text)}


def _inconsistencies_in(database):
    """On one connection, since reading the schema costs more than the queries."""
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
        found = {what: db.execute(query).fetchall() for what, query in INCONSISTENCIES.items()}
    return [f"{what} in {database}: {rows}" for what, rows in found.items() if rows]


def _row_of(write):
    if write.kind == "purge":
        return write.kind, write.targets[0].id
    return write.kind, (
        write.targets[0] if write.kind in ("pin", "acknowledgement", "dismissal") else write
    ).label


class Promises:
    def __init__(self, writes, hosts):
        self._writes = writes
        self._folders = [host.folder for host in hosts]
        # For each disk that was destroyed: what it held, and what all the others did.
        self._losses = []

    def note_loss(self, folder, backup):
        elsewhere = [held_on(other) for other in self._folders if other != folder]
        self._losses.append((held_on(folder), set(rows_in(backup) if backup else ()).union(*elsewhere)))

    def broken(self):
        databases = [folder / DATABASE_FILE for folder in self._folders]
        rows = sum(map(rows_in, databases), Counter())
        reported = set().union(*map(_reported_in, databases))
        return [
            *(f"there {rows[_row_of(it)]} times: {it}" for it in self._writes if self._is_doubled(it, rows)),
            *(f"lost: {it}" for it in self._missing(rows, reported)),
            *(f"under another id: {it}" for it in self._renamed(databases)),
            *self._unpurged(),
            *(it for database in databases for it in _inconsistencies_in(database)),
        ]

    def _is_doubled(self, write, rows):
        """Every node notes a purge. What is posted as a message must not be there a second time as a plain one."""
        return write.kind != "purge" and max(rows[_row_of(write)], rows["post", write.label]) > 1

    def _missing(self, rows, reported):
        for write in self._writes:
            if write.acknowledged and not rows[_row_of(write)] and not self._may_be_gone(write, rows):
                rivals = [it for it in self._rivals(write) if rows[_row_of(it)]]
                replaced = write.kind in ("setting", "pin") and any(it.label > write.label for it in rivals)
                # Only what met another's write may come back to its author.
                may_come_back = rivals or write.kind in OWNER_WINS or self._came_before_target(write)
                if not replaced and not (may_come_back and write.label in reported):
                    yield write

    def _came_before_target(self, write):
        """Whether it was queued, and returned before an old owner or a late mirror replayed what it is about."""
        returned = "SELECT 1 FROM returned_posts WHERE instr(text, ?) AND instr(problem, ?)"
        replayed = f"SELECT 1 FROM messages WHERE id = ? AND seq > {SEQS_SKIPPED}"
        databases = [folder / DATABASE_FILE for folder in self._folders]
        return any(
            any(select(it, returned, (write.label, target.id)) for it in databases)
            and any(select(it, replayed, (target.id,)) for it in databases)
            for target in write.targets
        )

    def _rivals(self, write):
        """The writes that compete with it for one place."""
        others = [it for it in self._writes if it is not write and it.kind == write.kind]
        if write.kind in ("setting", "pin"):
            return [it for it in others if (it.author, it.room) == (write.author, write.room)]
        if write.prize:
            return [it for it in others if (it.prize, it.room) == (write.prize, write.room)]
        return [it for it in others if write.kind == "answer" and it.targets == write.targets]

    def _may_be_gone(self, write, rows):
        if write.kind == "secret" and rows["purge", write.id]:
            return True
        if write.kind in ("setting", "pin"):  # A later one took its place, and was then destroyed.
            later = [it for it in self._rivals(write) if it.label > write.label]
            if any(map(self._was_destroyed, later)):
                return True
        gone = [it for it in write.targets if not rows[_row_of(it)] and write.kind != "purge"]
        return self._was_destroyed(write) or any(self._may_be_gone(it, rows) for it in gone)

    def _was_destroyed(self, write):
        row = _row_of(write)
        forms = {row, ("queued", write.label), ("queued", row[1]), ("report", write.label)}
        return any(forms & here and not forms & elsewhere for here, elsewhere in self._losses)

    def _renamed(self, databases):
        """The id in an answer is final, even if the write was queued."""
        ids = defaultdict(set)
        for database in databases:
            for text, id_ in select(
                database, "SELECT content, id FROM messages UNION SELECT title, id FROM tasks"
            ):
                for label in LABEL.findall(text):
                    ids[label].add(id_)
        return [it for it in self._writes if it.id and it.label in ids and it.id not in ids[it.label]]

    def _unpurged(self):
        purges = [it for it in self._writes if it.kind == "purge" and it.acknowledged]
        secrets = [it.targets[0].label for it in purges if not self._was_destroyed(it)]
        for file in (it for folder in self._folders for it in sorted(folder.rglob("*")) if it.is_file()):
            content = file.read_bytes()
            yield from (
                f"purged, but in {file}: {it}" for it in secrets if f"secret {it}".encode() in content
            )
