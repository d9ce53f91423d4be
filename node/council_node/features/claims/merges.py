"""How these tables are merged after a room has gone on at another node."""

from council_node.base import clock
from council_node.base.errors import TooLarge
from council_node.core.transaction import Writing, json_items
from council_node.features.claims import events
from council_node.features.claims.conflicts import holds_around
from council_node.features.claims.model import HANDLE_LENGTH, HeldClaim
from council_node.rooms.merge_rules import Merge, Refused, Row, Rule
from council_node.rooms.table import RoomRow

_TERMS = ("paths", "repo", "note", "session", "key_id", "auto_renew", "pending_since", "proposal")


def _is_open(row: Row) -> bool:
    return row["released_at"] is None and row["ended"] is None


def _is_held(row: Row) -> bool:
    return _is_open(row) and row["expires_at"] > clock.now()


class Claims(Merge):
    def prefers(self, part: str, one: Row, other: Row) -> bool:
        return one["released_at"] is not None and _is_open(other)

    def admit(self, tx: Writing, room: RoomRow, part: str, theirs: Row, ours: Row | None) -> Row | None:
        if not _is_held(theirs):
            return theirs
        decoded = {
            "paths": json_items(theirs["paths"]),
            "expires_at": clock.to_datetime(theirs["expires_at"]),
        }
        named = {"claim_id": theirs["id"], "handle": theirs["id"][:HANDLE_LENGTH], "room_id": room.id}
        wanted = HeldClaim(**theirs | decoded | named)
        try:
            conflict = next(holds_around(tx, tx.now, room, wanted.repo).in_way_of(wanted, room.uid), None)
        except TooLarge as error:
            raise Refused("Its paths take too long to compare with the other claims.") from error
        if conflict:
            is_here = conflict.hold.room.uid == room.uid
            raise Refused(f"{conflict.hold.claim.who if is_here else 'Another'} holds that now.")
        return theirs

    def merged(self, tx: Writing, room: RoomRow, row: Row) -> None:
        tx.emit(events.TAKEN if _is_open(row) else events.RELEASED, room.uid, row["id"])

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        if not _is_held(lost) or (standing and _is_held(standing) and standing["paths"] == lost["paths"]):
            return None
        claimed = ", ".join(filter(None, [lost["task"], *json_items(lost["paths"])]))
        return f"Claim {lost['id'][:HANDLE_LENGTH]} on {claimed}"


MERGES = (
    Claims(
        "claims",
        Rule.UNION,
        "Claim {id}",
        parts=(("expires_at", "released_at", "ended", *_TERMS),),
        author="holder",
    ),
)
