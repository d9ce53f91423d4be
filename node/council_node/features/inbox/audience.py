"""Whom a post wakes while it waits in an outbox. With no owner to ask, that is worked out as it is queued."""

import json
from functools import partial

from council_node.base.model import Model
from council_node.core.caller import Caller, Session
from council_node.core.context import Context
from council_node.core.keys.model import name_key
from council_node.core.operation import R
from council_node.core.sessions import session_of
from council_node.core.transaction import Reading
from council_node.features.inbox.addresses import Address, addresses_of
from council_node.features.inbox.model import Addressee, Audience
from council_node.features.inbox.operations.away import DraftInRoom, RoomFacts, describe_for_draft
from council_node.features.sessions.rosters import Liveness
from council_node.rooms.messages.addressing import with_mentions
from council_node.rooms.messages.draft import Draft, Sender
from council_node.rooms.messages.operations.post import Posted
from council_node.rooms.pending import QueuedPost, QueueObserver, Surroundings
from council_node.rooms.table import RoomRow

# How many queued posts of one node may wake agents in one room, until a person posts there.
PENDING_WAKES = 10


class _Given(Model):
    mentions: list[str] = []
    reply_to: str | None = None
    by_person: bool = False


class AddressPending(QueueObserver):
    async def queueing(self, ctx: Context, post: QueuedPost, around: Surroundings) -> QueuedPost:
        if not around.is_post:
            return post
        given, session = _Given(**json.loads(post.arguments)), session_of(ctx.caller, post.author)
        draft = DraftInRoom(
            room_id=post.room_id,
            author=post.author,
            session=session,
            text=post.text if "@" in post.text else "",
            mentions=given.mentions,
            reply_to=None if around.parent else given.reply_to,
        )
        facts = await around.from_copy(describe_for_draft, draft) or RoomFacts(mentions=given.mentions)
        facts = facts.model_copy(update={"parent": around.parent or facts.parent})
        owner = ctx.cluster.holder_of(post.destination)
        addressed = await ctx.read(partial(_addressed, post=post, session=session, facts=facts))
        to = await ctx.read(partial(_addressees, post=post, draft=addressed, facts=facts, owner=owner))
        by_person = given.by_person and not ctx.caller.is_agent
        wakes = await ctx.read(lambda tx: _wakes(tx, post.destination, around.person_at, addressed=bool(to)))
        audience = Audience(
            to=to,
            reply_to=facts.parent.id if facts.parent else None,
            silenced=facts.paused or (wakes >= PENDING_WAKES and not by_person),
            counted_from=None if by_person else around.person_at,
            mentions=list(addressed.mentions),
            replied_author=None if addressed.replied_session_id else addressed.replied_author,
        )
        return post._replace(audience=audience.model_dump_json(), project=post.project or facts.project)

    def answering(self, post: QueuedPost, answer: R) -> R:
        if (
            isinstance(answer, Posted)
            and post.audience
            and Audience.model_validate_json(post.audience).silenced
        ):
            return answer.model_copy(update={"silenced": True})
        return answer


def _room_of(post: QueuedPost) -> RoomRow:
    return RoomRow(post.destination, post.room_id, 0, "public", "active", None, 0, 0, "room")


def _addressed(tx: Reading, post: QueuedPost, session: Session | None, facts: RoomFacts) -> Draft:
    """The copy knows the room, and this node knows the keys."""
    draft = Draft(
        post.author,
        post.text,
        mentions=facts.mentions,
        replied_author=facts.parent.author if facts.parent else None,
        replied_session_id=facts.parent.session_id if facts.parent else None,
        session=Sender(session.id, session.name) if session else None,
    )
    return draft if facts.mentions_final else with_mentions(tx, _room_of(post), draft)


def _addressees(
    tx: Reading, post: QueuedPost, draft: Draft, facts: RoomFacts, owner: str | None
) -> list[Addressee]:
    joined = {*facts.joined, *_posting_sessions(tx, post.destination)} - {draft.session_id}

    def sessions_at(address: Address) -> list[str]:
        if address.session:
            return [address.session.id]
        return [
            it.id
            for it in Liveness(tx, address.agent).live.values()
            if it.id in joined and it.node != owner and (address.names_agent or not it.headless)
        ]

    addresses = addresses_of(tx, _room_of(post), draft)
    return [
        Addressee(agent=name_key(it.agent), reason=it.reason, sessions=sessions_at(it)) for it in addresses
    ]


def _posting_sessions(tx: Reading, room_uid: str) -> list[str]:
    """They join the room as soon as their posts arrive."""
    callers = tx.column(
        "SELECT DISTINCT caller FROM outbox WHERE destination = ? AND type != ''", (room_uid,)
    )
    return [session.id for it in callers if (session := Caller.model_validate_json(it).session)]


def _wakes(tx: Reading, room_uid: str, person_at: int, *, addressed: bool) -> int:
    """Any post may wake a follower. Those that address nobody do not use up the wakes of those that do."""
    count: int = tx.value(
        """SELECT count(*) FROM outbox WHERE destination = ?
           AND json_extract(nullif(audience, ''), '$.counted_from') >= ?
           AND (NOT ? OR json_array_length(nullif(audience, ''), '$.to'))""",
        (room_uid, person_at, addressed),
    )
    return count
