from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from council_node.base.model import ForwardedResult
from council_node.core.arguments import Name, RoomId, Speaker, Text, Write
from council_node.core.caller import Access
from council_node.core.operation import AtRoom, tool
from council_node.core.transaction import Writing
from council_node.features.claims.conflicts import ClaimConflict
from council_node.features.claims.granting import grant, wanted_claim
from council_node.features.claims.model import HeldClaim
from council_node.features.claims.paths import normalised
from council_node.rooms.table import require_room

LONGEST_SECONDS = 86_400


def _lifetime(seconds: int) -> int:
    if not 0 <= seconds <= LONGEST_SECONDS:
        raise ValueError(f"takes 1 to {LONGEST_SECONDS:,} seconds")
    return seconds


class TakeClaim(Write):
    room_id: RoomId
    author: Annotated[Name, Speaker]
    task: Name | None = None
    paths: Annotated[list[str], AfterValidator(normalised)] = []
    """Repo-relative files, folders/ or globs."""
    ttl_seconds: Annotated[int, AfterValidator(_lifetime)] = 0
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
    wanted = wanted_claim(
        tx, room, args.author, task=args.task, paths=args.paths, note=args.note, ttl_seconds=args.ttl_seconds
    )
    if isinstance(outcome := grant(tx, room, wanted), ClaimConflict):
        raise outcome.refusal(tx.caller, room.uid)
    return ClaimGranted(**dict(outcome.claim), renewed=outcome.renewed)
