from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator

from council_node.base import clock
from council_node.base.errors import Forbidden, NotFound, TooLarge
from council_node.base.model import ForwardedResult, Model
from council_node.core.arguments import Arguments, Body, Name, RoomId, Speaker, Write
from council_node.core.audit import table as audit
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading, Writing
from council_node.features.claims import events
from council_node.features.claims.conflicts import holds_around, is_held_by
from council_node.features.claims.ending import finish_claim
from council_node.features.claims.hooks import ClaimObserver, titled
from council_node.features.claims.model import Ending, HeldClaim
from council_node.features.claims.notices import tell_of_forcing
from council_node.features.claims.table import change_claim, find_claim
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import RoomRow, require_room

ClaimId = Annotated[Name, AfterValidator(lambda it: it.removeprefix("#").lower())]


class ReleaseClaim(Write):
    claim_id: ClaimId
    author: Annotated[Name, Speaker]
    outcome: Body | None = None
    """Posted to the room."""
    # With it, an operator releases anyone's claim.
    force: bool = False


class EndClaim(ReleaseClaim):
    room_id: RoomId


class OneClaim(Arguments):
    claim_id: Name


class ClaimWhereabouts(Model):
    node_id: str
    # None if this node has no such claim.
    room_id: str | None = None


class ClaimReleased(HeldClaim, ForwardedResult):
    # What the claim was when this call came.
    was: Literal["held", "expired", "released"]
    # Why it ended. None from a node of the first release.
    ended: Ending | None = None
    # Who has taken over any of an expired claim.
    taken_by: list[str] = []
    # Of the outcome.
    message_id: str | None = None
    # What follows from it, such as for a task of a board.
    remark: str = ""


@step()
def locate_claim(tx: Reading, args: OneClaim) -> ClaimWhereabouts:
    found = find_claim(tx, args.claim_id)
    return ClaimWhereabouts(node_id=tx.node.id, room_id=found.claim.room_id if found else None)


@step(AtRoom())
def end_claim(tx: Writing, args: EndClaim) -> ClaimReleased:
    if (found := find_claim(tx, args.claim_id)) is None or not found.confirmed:
        raise _not_found(args.claim_id)
    claim = titled(tx, found.room.uid, found.claim)
    session = session_of(tx.caller, args.author)
    # A claim that was taken with no session is the agent's, so any of its sessions may give it up.
    is_own = any(is_held_by(claim, args.author, id) for id in (None, session.id if session else None))
    if args.force and not is_own:
        tx.caller.require(Access.MANAGE, "Releasing somebody else's claim")
    elif not is_own:
        raise Forbidden(
            f"That claim belongs to {claim.who!r}, not {session.name if session else args.author!r}. "
            "Ask its holder, or let it expire. An operator can force it.",
            holder=claim.holder,
            session=claim.session,
        )
    if found.released:
        return ClaimReleased(**dict(claim), was="released", ended=found.ended)
    room = require_room(tx, claim.room_id)
    expired = clock.to_stored(claim.expires_at) <= tx.now
    why: Ending = "expired" if expired else "released" if is_own else "forced"
    finish_claim(tx, room, claim, why)
    if why == "forced":
        audit.record(tx, "force release_claim", room.id)
        tell_of_forcing(tx, room, claim, by=args.author)
    elif expired and is_own:
        change_claim(tx, claim, released_at=tx.now)
        tx.emit(events.RELEASED, room.uid, claim.claim_id)
    posted = append(tx, room, Draft(args.author, args.outcome, "action")) if args.outcome else None
    observers = tx.hooks(ClaimObserver) if is_own else ()
    remarks = [it.given_up(tx, room, claim, posted.id if posted else None) for it in observers]
    return ClaimReleased(
        **dict(claim),
        was="expired" if expired else "held",
        ended=why,
        taken_by=_successors(tx, room, claim) if expired else [],
        message_id=posted.id if posted else None,
        remark=" ".join(filter(None, remarks)),
    )


@tool(
    Access.WRITE,
    "daily",
    "core",
    "team",
    examples=[
        {
            "claim_id": "e7d1b6a0-52c8-4f3e-9a47-0c6b8d2f1e95",
            "author": "codex",
            "outcome": "The token endpoint is merged.",
        }
    ],
)
async def release_claim(ctx: Context, args: ReleaseClaim) -> ClaimReleased:
    """Give up a claim when you finish or stop."""
    question, asking = OneClaim(claim_id=args.claim_id), replace(ctx, warnings=[])
    # This node is asked alone first, so that no peer hears even the id of a private room's claim.
    for everywhere in (False, True):
        for place in await asking.gather(locate_claim, question, everywhere=everywhere):
            if place.room_id:
                ending = EndClaim(**dict(args), room_id=place.room_id)
                return await ctx.call(end_claim, ending, on=place.node_id)
    if asking.warnings:
        raise NotFound(
            f"No node that answered has a claim {args.claim_id!r}, so nothing was released: "
            f"{' '.join(asking.warnings)} Retry later, or let it expire.",
            silent=ctx.silent,
        )
    raise _not_found(args.claim_id)


def _successors(tx: Writing, room: RoomRow, claim: HeldClaim) -> list[str]:
    holders: dict[str, None] = {}
    with suppress(TooLarge):  # A release must not fail over a courtesy.
        for hold, _ in holds_around(tx, tx.now, room, claim.repo).in_way_of(claim, room.uid):
            if hold.confirmed and tx.sight.sees(hold.room):
                holders[hold.claim.who] = None
    return list(holders)


def _not_found(claim_id: str) -> NotFound:
    return NotFound(f"Claim {claim_id!r} not found. who_is_here lists claims with their ids.")
