"""What an owner did to a room without knowing that the room had gone on elsewhere.

Posts and purges are found by comparing the two rooms. A retraction or a change of privacy can be undone, so
only the event log can tell which side acted last. Where the log no longer reaches, whatever hides text wins.
"""

import json
from typing import Any, NamedTuple, Self

from council_node.base.model import Model
from council_node.core.caller import SYSTEM
from council_node.core.requests import RememberedRequest
from council_node.core.transaction import Reading, json_list
from council_node.rooms.transfer_hooks import TransferHook

AT_ONCE = 1000
POSTS_AT_ONCE = 100
CHARACTERS_AT_ONCE = 500_000


class Post(Model):
    """One revision of a message."""

    id: str
    seq: int
    first_id: str | None
    author: str
    verified: bool
    type: str
    created_at: int
    reply_to: str | None
    supersedes: str | None
    mentions: list[str]
    content: str
    retracted: bool
    retracted_by: str | None
    session: str | None = None
    session_id: str | None = None
    edited_by: str | None = None
    # A `TransferHook` fills and reads each of these.
    note: dict[str, Any] | None = None
    question: dict[str, Any] | None = None

    @classmethod
    def by_system(cls, id: str, created_at: int, content: str, mentions: list[str]) -> Self:
        unset = dict.fromkeys(["first_id", "reply_to", "supersedes", "retracted_by"])
        return cls(
            id=id,
            seq=0,
            author=str(SYSTEM.name),
            verified=True,
            type="message",
            created_at=created_at,
            mentions=mentions,
            content=content,
            retracted=False,
            **unset,
        )


class Retraction(Model):
    lineage: str
    by: str | None = None
    undone_at: int | None = None


class Departure(Model):
    id: str
    seq: int
    # Known to be a purge, and not a move that may since have been undone.
    purged: bool = False


class Divergence(NamedTuple):
    uid: str
    # The place in this node's event log up to which the other side had everything, if that is known.
    since: int | None
    # The last seq that may leave this node.
    until: int
    # False for a mirror, which has none of its owner's events.
    logged: bool = True

    def places(self, tx: Reading, after: int) -> dict[str, int]:
        """The seqs of the next few messages, by id."""
        rows = tx.rows(
            "SELECT id, seq FROM messages WHERE room_uid = ? AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?",
            (self.uid, after, self.until, AT_ONCE),
        )
        return dict(map(tuple, rows))

    def posts(self, tx: Reading, ids: list[str], after: int) -> list[Post]:
        """The next few of these."""
        posts, characters = [], 0
        for row in tx.rows(
            f"""SELECT id, seq, first_id, author, verified, type, created_at, mentions, content, retracted_by,
                       session, session_id, edited_by, retracted_at IS NOT NULL AS retracted,
                       {tx.sight.copy_rule("messages").selecting("reply_to")} AS reply_to,
                       {tx.sight.copy_rule("messages").selecting("supersedes")} AS supersedes
                FROM messages t WHERE id IN (SELECT value FROM json_each(?)) AND +room_uid = ?
                  AND seq > ? AND seq <= ? ORDER BY seq LIMIT ?""",
            (json_list(ids), self.uid, after, self.until, POSTS_AT_ONCE),
        ):
            fields = dict(row) | {"mentions": json.loads(row["mentions"])}
            for hook in tx.hooks(TransferHook):
                fields.update(hook.export_message(tx, row["id"]))
            posts.append(Post(**fields))
            if (characters := characters + len(row["content"])) >= CHARACTERS_AT_ONCE:
                break
        return posts

    def retractions(self, tx: Reading) -> list[Retraction]:
        firsts = "m.room_uid = :uid AND m.first_id IS NULL AND m.seq <= :until"
        query = f"SELECT id, retracted_by, NULL FROM messages m WHERE {firsts} AND retracted_at IS NOT NULL"
        if self._is_logged(tx):
            query = f"""SELECT m.id, m.retracted_by, iif(m.retracted_at IS NULL, max(e.at), NULL) FROM events e
                        CROSS JOIN messages head ON head.id = e.subject
                        CROSS JOIN messages m ON m.id = head.lineage
                        WHERE e.seq > :since AND e.kind IN ('message.retracted', 'message.restored')
                          AND {firsts} GROUP BY m.id"""
        rows = tx.rows(query, self._asdict())
        return [Retraction(lineage=lineage, by=by, undone_at=undone_at) for lineage, by, undone_at in rows]

    def departures(self, tx: Reading) -> list[Departure]:
        """Messages that were purged, or moved to another room."""
        purges = "SELECT subject FROM events WHERE kind = 'message.purged' AND room_uid = ?"
        purged = set(tx.column(purges, (self.uid,)))
        rows = tx.rows(
            """SELECT id, seq FROM departures d WHERE room_uid = ? AND seq <= ?
               AND NOT EXISTS (SELECT 1 FROM messages m WHERE m.id = d.id AND m.room_uid = d.room_uid)""",
            (self.uid, self.until),
        )
        return [Departure(id=id_, seq=seq, purged=id_ in purged) for id_, seq in rows]

    def requests(self, tx: Reading, after: int) -> dict[int, RememberedRequest]:
        """By position. With them, a caller that repeats a write at the new owner gets its first answer."""
        rows = tx.rows(
            f"""SELECT rowid, key, digest, result, at FROM requests t
                WHERE room_uid = ? AND rowid > ? AND {tx.sight.copy_rule("requests").row}
                  AND EXISTS (SELECT 1 FROM json_each(result) it
                              WHERE it.key IN ('message_id', 'handle', 'room_id'))
                ORDER BY rowid LIMIT ?""",
            (self.uid, after, AT_ONCE),
        )
        return {
            position: RememberedRequest(key=key.hex(), digest=digest.hex(), result=result, at=at)
            for position, key, digest, result, at in rows
        }

    def _is_logged(self, tx: Reading) -> bool:
        return (
            self.logged
            and self.since is not None
            and (tx.value("SELECT min(seq) FROM events") or 0) <= self.since + 1
        )
