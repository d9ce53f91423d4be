import uuid
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from council_node.base import clock
from council_node.base.errors import Conflict, TooLarge
from council_node.base.model import ForwardedResult
from council_node.core.arguments import Name, RoomId, Speaker, Text, Write
from council_node.core.caller import Access
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.features.claims.conflicts import ClaimConflict, conflicts_with, renewed_by
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.paths import normalised
from council_node.features.claims.table import MOST_CLAIMS, live_claims, store_claim
from council_node.features.sessions.members import join
from council_node.rooms.table import require_room

DEFAULT_SECONDS = 1800
LONGEST_SECONDS = 86_400


def _lifetime(seconds: int) -> int:
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise ValueError(f"takes 1 to {LONGEST_SECONDS:,} seconds")
    return seconds or DEFAULT_SECONDS


class TakeClaim(Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]
    task: Name | None = None
    paths: Annotated[list[str], AfterValidator(normalised)] = []
    """Repo-relative files, folders/ or globs."""
    ttl_seconds: Annotated[int, AfterValidator(_lifetime)] = DEFAULT_SECONDS
    note: Text = ""

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.task or self.paths):
            raise ValueError("Say what to claim: give task, paths or both.")
        return self


class ClaimGranted(HeldClaim, ForwardedResult):
    renewed: bool = False


@tool(
    Access.WRITE,
    "daily",
    "core",
    "team",
    at=AtRoom(),
    examples=[
        {
            "room_id": "api-auth-redesign",
            "author": "codex",
            "task": "token endpoint",
            "paths": ["src/auth/**"],
        }
    ],
)
def claim(tx: Writing, args: TakeClaim) -> ClaimGranted:
    """Hold a task or paths before you work on them, so that nobody else does. Claim again to renew."""
    room = require_room(tx, args.room_id)
    held = live_claims(tx, tx.now, room)
    session = join(tx, room.uid, args.author)
    wanted = HeldClaim(
        claim_id=str(uuid.uuid4()),
        room_id=room.id,
        holder=args.author,
        session=session.name if session else None,
        session_id=session.id if session else None,
        task=args.task,
        paths=args.paths,
        note=args.note,
        expires_at=clock.to_datetime(tx.now + args.ttl_seconds * clock.SECOND),
    )
    if conflict := next(conflicts_with(wanted, held), None):
        raise _refusal(conflict, tx.now)
    if earlier := renewed_by(wanted, held):
        changes = {"paths": args.paths or earlier.paths, "note": args.note or earlier.note}
        wanted = earlier.model_copy(
            update=changes | {"expires_at": wanted.expires_at, "session": wanted.session}
        )
    elif len(held) >= MOST_CLAIMS:
        raise TooLarge(f"Room {room.id!r} has {MOST_CLAIMS} claims, which is the limit. Release some.")
    store_claim(tx, room, wanted)
    return ClaimGranted(**dict(wanted), renewed=earlier is not None)


def _refusal(conflict: ClaimConflict, now: int) -> Conflict:
    held = conflict.claim
    seconds = -((now - clock.to_stored(held.expires_at)) // clock.SECOND)
    return Conflict(
        f"{held.who!r} holds {conflict.subject} until {held.expires_at:%Y-%m-%d %H:%M:%S} UTC "
        f"({seconds:,} s from now). Nothing was claimed. Take other work, or mention the holder in the room.",
        holder=held.holder,
        session=held.session,
        claim_id=held.claim_id,
        expires_at=held.model_dump(mode="json")["expires_at"],
    )
