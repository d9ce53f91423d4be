"""Reading and changing the rows of `claims`."""

import json
from functools import cache, partial
from typing import Any, NamedTuple

from council_node.base import clock
from council_node.base.errors import InvalidArgument
from council_node.core.feed.model import RoomLabel
from council_node.core.transaction import Reading, Where, Writing, json_list, with_datetimes
from council_node.features.claims.hooks import titled
from council_node.features.claims.model import HANDLE_LENGTH, Ending, HeldClaim
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.messages.table import LAST_CHARACTER
from council_node.rooms.table import RoomRow

MOST_CLAIMS = 200
# Of one repository, in all the rooms of a node.
MOST_IN_REPOSITORY = 1000
ENDED_KEPT = 1000

# In the words of the indexes.
OPEN = "c.released_at IS NULL AND c.ended IS NULL"
_HELD = "c.pending_since IS NULL OR c.proposal IS NOT NULL"
_PROPOSED_REPO = "json_extract(c.proposal, '$.repo')"
# A room that is on its way to another node is left to its next owner.
SETTLED = "c.room_uid NOT IN (SELECT uid FROM fences)"


class StoredClaim(NamedTuple):
    claim: HeldClaim
    room: RoomLabel
    released: bool
    ended: Ending | None
    # What waits for the arbiter: the claim itself if it is new, or what a renewal would make of it.
    pending: HeldClaim | None
    confirmed: bool


def live_claims(tx: Reading, now: int, room: RoomRow | None) -> list[HeldClaim]:
    """The first to expire come first. Across rooms, one more than `MOST_CLAIMS` means that there are others."""
    where = Where(_HELD)
    where.given("c.room_uid = ?", room and room.uid)
    return [titled(tx, it.room.uid, it.claim) for it in open_claims(tx, now, where, MOST_CLAIMS + 1)]


def open_claims(tx: Reading, now: int, where: Where, limit: int = MOST_IN_REPOSITORY) -> list[StoredClaim]:
    """Those that are held, and those that wait for an arbiter."""
    return select_claims(
        tx, Where.of(f"{OPEN} AND c.expires_at > ? AND {where}", now, *where.parameters), limit
    )


def in_repository(repo: str | None) -> Where:
    return Where.of(f"? IN (c.repo, {_PROPOSED_REPO})", repo)


def shared_repositories(tx: Reading) -> list[str]:
    """Those in which this node's public rooms have claimed paths, or asked to."""
    rows = tx.rows(
        f"""SELECT DISTINCT c.repo, {_PROPOSED_REPO} FROM claims c CROSS JOIN rooms r ON r.uid = c.room_uid
            WHERE {OPEN} AND (c.paths != '[]' OR c.proposal IS NOT NULL) AND r.visibility = 'public'"""
    )
    return sorted({repo for row in rows for repo in row if repo})


def find_claim(tx: Reading, claim_id: str) -> StoredClaim | None:
    """By its id, or by at least the first 8 characters of that."""
    last = claim_id + LAST_CHARACTER if len(claim_id) >= HANDLE_LENGTH else claim_id
    found = select_claims(tx, Where.of("c.id BETWEEN ? AND ?", claim_id, last), 5)
    if len(found) > 1:
        ids = sorted(it.claim.claim_id for it in found)
        raise InvalidArgument(
            f"{claim_id!r} is ambiguous: it begins several ids. Give one of them in full: {', '.join(ids)}.",
            candidates=ids,
        )
    return found[0] if found else None


def select_claims(tx: Reading, where: Where, limit: int) -> list[StoredClaim]:
    """Conditions use the aliases `c` and `r`. A session is shown by the name that it has now."""
    rows = tx.records(
        f"""SELECT c.*, r.id AS room_id, r.project, r.visibility, r.anonymous_read
            FROM claims c CROSS JOIN rooms r ON r.uid = c.room_uid
            WHERE {tx.sight.room()} AND {where} ORDER BY +c.expires_at, c.id LIMIT {limit}""",
        where.parameters,
    )
    liveness = cache(partial(Liveness, tx))

    def session_name(row: dict[str, Any]) -> str | None:
        live = liveness(row["holder"]).live.get(row["session_id"]) if row["session_id"] else None
        return live.name if live else row["session"]

    return [_stored(row, session_name(row)) for row in rows]


def store_claim(tx: Writing, room: RoomRow, claim: HeldClaim, *, pending: bool = False) -> None:
    tx.insert(
        "claims",
        replace=True,
        **claim.model_dump(include={"holder", "task", "note", "session", "session_id", "repo", "auto_renew"}),
        id=claim.claim_id,
        room_uid=room.uid,
        paths=json_list(claim.paths),
        expires_at=clock.to_stored(claim.expires_at),
        key_id=tx.caller.key_id,
        pending_since=tx.now if pending else None,
    )


def change_claim(tx: Writing, claim: HeldClaim, **columns: object) -> None:
    tx.update("claims", Where.of("id = ?", claim.claim_id), **columns)


def forget_old_claims(tx: Writing, room: RoomRow) -> None:
    tx.execute(
        """DELETE FROM claims WHERE id IN (
               SELECT id FROM claims WHERE room_uid = ? AND (released_at IS NOT NULL OR ended IS NOT NULL)
               ORDER BY coalesce(released_at, expires_at) DESC LIMIT -1 OFFSET ?)""",
        (room.uid, ENDED_KEPT),
    )


def _stored(row: dict[str, Any], session: str | None) -> StoredClaim:
    decoded = {"session": session, "paths": json.loads(row["paths"]), "handle": row["id"][:HANDLE_LENGTH]}
    claim = HeldClaim(**with_datetimes(row, "expires_at") | decoded, claim_id=row["id"])
    is_new = row["pending_since"] is not None and row["proposal"] is None
    proposal = HeldClaim.model_validate_json(row["proposal"]) if row["proposal"] else None
    return StoredClaim(
        claim,
        RoomLabel(
            row["room_uid"], row["room_id"], row["project"], row["visibility"], bool(row["anonymous_read"])
        ),
        released=row["released_at"] is not None,
        ended=row["ended"],
        pending=claim if is_new else proposal,
        confirmed=not is_new,
    )
