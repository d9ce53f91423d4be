"""The reader's claims, for its briefing."""

from collections.abc import Iterator

from council_node.base import clock
from council_node.core.keys.model import name_key
from council_node.core.transaction import Reading
from council_node.features.brief.model import BriefEntry, Order, opening
from council_node.features.brief.sources import Asked, Found, Source
from council_node.features.claims.model import HANDLE_LENGTH
from council_node.features.claims.table import open_claims


def place_of(claim_id: str) -> Order:
    return Order(0, key=claim_id[:HANDLE_LENGTH])


def own_claims(tx: Reading, asked: Asked) -> Iterator[Found]:
    """A call with no session is shown those of all the agent's sessions."""
    where = asked.rooms(tx)
    where.given("c.session_id IS NULL OR c.session_id = ?", asked.session and asked.session.id)
    held = (it.claim for it in open_claims(tx, clock.now(), where) if it.confirmed)
    for claim in sorted(held, key=lambda it: it.claim_id):
        if name_key(claim.holder) == name_key(asked.agent):
            entry = BriefEntry(
                kind="claim",
                id=claim.short_id,
                room_id=claim.room_id,
                who=None if asked.session else claim.session,
                due=claim.expires_at,
                state="claim",
                text=opening(" · ".join(filter(None, [claim.task, ", ".join(claim.paths), claim.note]))),
            )
            yield place_of(claim.claim_id), entry


BRIEF_SOURCES = [Source("mine", own_claims, personal=True)]
