"""Reading and changing the rows of `claims`."""

import json
import sqlite3
from functools import cache, partial
from typing import NamedTuple

from council_node.base import clock
from council_node.core.transaction import Reading, Where, Writing, json_list
from council_node.features.claims.model import HeldClaim
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.table import RoomRow

MOST_CLAIMS = 200
ENDED_KEPT = 1000


class StoredClaim(NamedTuple):
    claim: HeldClaim
    released: bool


def live_claims(tx: Reading, now: int, room: RoomRow | None) -> list[HeldClaim]:
    """The first to expire come first. Across rooms, one more than `MOST_CLAIMS` means that there are others."""
    where = Where.of("c.released_at IS NULL AND c.expires_at > ?", now)
    where.given("c.room_uid = ?", room and room.uid)
    return _claims(tx, _rows(tx, where))


def find_claim(tx: Reading, claim_id: str) -> StoredClaim | None:
    rows = _rows(tx, Where.of("c.id = ?", claim_id))
    return StoredClaim(_claims(tx, rows)[0], rows[0]["released_at"] is not None) if rows else None


def store_claim(tx: Writing, room: RoomRow, claim: HeldClaim) -> None:
    expiry = clock.to_stored(claim.expires_at)
    tx.execute(
        "INSERT OR REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, NULL, ?, ?)",
        (
            claim.claim_id,
            room.uid,
            claim.holder,
            claim.task,
            json_list(claim.paths),
            claim.note,
            expiry,
            claim.session,
            claim.session_id,
        ),
    )
    tx.execute(
        """DELETE FROM claims WHERE id IN (
               SELECT id FROM claims WHERE room_uid = ? AND (released_at IS NOT NULL OR expires_at <= ?)
               ORDER BY coalesce(released_at, expires_at) DESC LIMIT -1 OFFSET ?)""",
        (room.uid, tx.now, ENDED_KEPT),
    )
    tx.emit("claim.taken", room.uid, claim.claim_id)


def mark_released(tx: Writing, room: RoomRow, claim: HeldClaim) -> None:
    tx.execute("UPDATE claims SET released_at = ? WHERE id = ?", (tx.now, claim.claim_id))
    tx.emit("claim.released", room.uid, claim.claim_id)


def _rows(tx: Reading, where: Where) -> list[sqlite3.Row]:
    return tx.rows(
        f"""SELECT c.*, r.id AS room_id FROM claims c CROSS JOIN rooms r ON r.uid = c.room_uid
            WHERE {tx.sight.room()} AND {where} ORDER BY c.expires_at, c.id LIMIT {MOST_CLAIMS + 1}""",
        where.parameters,
    )


def _claims(tx: Reading, rows: list[sqlite3.Row]) -> list[HeldClaim]:
    """A session is shown by the name that it has now."""
    liveness = cache(partial(Liveness, tx))

    def session_name(row: sqlite3.Row) -> str | None:
        live = liveness(row["holder"]).live.get(row["session_id"]) if row["session_id"] else None
        return live.name if live else row["session"]

    return [_claim(row, session_name(row)) for row in rows]


def _claim(row: sqlite3.Row, session: str | None) -> HeldClaim:
    return HeldClaim(
        claim_id=row["id"],
        room_id=row["room_id"],
        holder=row["holder"],
        session=session,
        session_id=row["session_id"],
        task=row["task"],
        paths=json.loads(row["paths"]),
        note=row["note"],
        expires_at=clock.to_datetime(row["expires_at"]),
    )
