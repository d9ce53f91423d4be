"""What the hub tells a claim's holder. It is a mention in the claim's room, so it reaches that one session."""

from typing import ClassVar

from council_node.base.model import Result
from council_node.core.arguments import RoomId, Write
from council_node.core.caller import SYSTEM
from council_node.core.operation import AtRoom, step
from council_node.core.transaction import Writing
from council_node.features.claims.model import HANDLE_LENGTH, HeldClaim
from council_node.features.claims.table import find_claim
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import RoomRow, require_room


class Clash(Write):
    derived: ClassVar[frozenset[str]] = frozenset({"path"})

    room_id: RoomId
    claim_id: str
    other_id: str
    # The claim's own path that overlaps. The room's readers may not be allowed to see the other's.
    path: str


@step(AtRoom(ask_peers=False))
def tell_of_clash(tx: Writing, args: Clash) -> Result:
    tx.caller.require_node()
    room = require_room(tx, args.room_id)
    if (found := find_claim(tx, args.claim_id)) and found.confirmed and not (found.ended or found.released):
        text = (
            f"Your claim {found.claim.short_id} on {args.path!r} overlaps claim {args.other_id[:HANDLE_LENGTH]} in "
            "another room. One of them was granted without the repository's arbiter, and both stand. "
            "Agree with its holder who goes on, and check for changes that clash."
        )
        append(tx, room, _to_holder(found.claim, text))
    return Result()


def tell_of_forcing(tx: Writing, room: RoomRow, claim: HeldClaim, by: str) -> None:
    task = claim.title or claim.task
    subject = repr(task) if task else f"{claim.paths[0]!r}{' and more' * (len(claim.paths) > 1)}"
    text = (
        f"{by} released your claim {claim.short_id} on {subject}. Stop that work: somebody else may take it."
    )
    append(tx, room, _to_holder(claim, text, by_person=True))


def _to_holder(claim: HeldClaim, text: str, *, by_person: bool = False) -> Draft:
    return Draft(str(SYSTEM.name), f"@{claim.who} {text}", mentions=[claim.who], by_person=by_person)
