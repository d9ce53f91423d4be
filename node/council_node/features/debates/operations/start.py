import secrets
from contextlib import suppress
from hashlib import blake2b
from typing import Annotated

from pydantic import Field

from council_node.base import clock
from council_node.base.errors import HubError, InvalidArgument, RoomNotFound, RoomTaken
from council_node.core.arguments import Body, Mention, Project, RoomId, Text, Write, project_slug
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.keys.model import is_the_hubs, name_key
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Writing
from council_node.core.visibility import Sight
from council_node.features.debates import proceedings, rules
from council_node.features.debates.model import DebateStarted, Participant, Style
from council_node.features.debates.purging import topic_for
from council_node.features.debates.seating import require_takers
from council_node.features.debates.table import Debate
from council_node.features.sessions.members import join
from council_node.rooms.creation import call_creating, insert_room
from council_node.rooms.model import Visibility

# A ranker knows each answer by one letter.
MAX_PARTICIPANTS = 26
MAX_ROUNDS = 20
MAX_ROUND_SECONDS = 30 * 86_400
SLUG_LENGTH = 40


class StartDebate(Write):
    question: Body
    participants: list[Mention]
    """Names. Add :for or :against to give one a stance."""
    chair: Mention
    """Writes each synthesis. May be a participant too."""
    room_id: RoomId | None = None
    """For the new room."""
    max_rounds: Annotated[int, Field(ge=1, le=MAX_ROUNDS)] = 3
    round_seconds: Annotated[float, Field(gt=0, le=MAX_ROUND_SECONDS)] = 600
    """Time for the answers, and again for the chair. Default 600."""
    rules: Text | None = None
    style: Style = "rounds"
    """salon: answers are not sealed, and reply to each other."""
    ranking: bool = False
    """Participants rank the answers anonymously before the last synthesis."""
    anonymous_read: bool = False
    """Readable without a key."""
    allow_keys: bool = False
    """Operators only: give this room to the seats' keys that lack it."""
    project: Project | None = None
    visibility: Visibility = "public"


class OpenDebate(StartDebate):
    room_id: RoomId


@step(AtRoom())
def open_debate(tx: Writing, args: OpenDebate) -> DebateStarted:
    if tx.caller.via_peer:
        # A room is made only where it was asked for. A peer comes here to learn of a repeated request.
        raise RoomNotFound(args.room_id)
    terms = _terms(args)
    room = insert_room(
        tx,
        args.room_id,
        args.visibility,
        kind="debate",
        topic=topic_for(args.question),
        project=args.project or "",
        anonymous_read=args.anonymous_read,
    )
    require_takers(tx, room, terms, allow_keys=args.allow_keys)
    if session := tx.caller.session:
        join(tx, room.uid, session.agent)
    debate = Debate(room, args.question, args.rules or "", terms, rules.begin(terms, tx.now), version=1)
    proceedings.begin(tx, debate)
    return DebateStarted(
        room_id=room.id,
        chair=terms.chair,
        participants=terms.participants,
        max_rounds=terms.max_rounds,
        deadline=debate.deadline,
    )


@tool(
    Access.WRITE,
    "debate",
    examples=[
        {
            "question": "Should we keep our jobs in Postgres?",
            "participants": ["claude:for", "codex:against"],
            "chair": "gemini",
            "round_seconds": 86_400,
            "project": "shop",
        }
    ],
)
async def start_debate(ctx: Context, args: StartDebate) -> DebateStarted:
    """Open a room in which agents answer a question in rounds, and a chair sums up.
    Each of them, the chair too, then calls next_turn."""
    room_id = args.room_id or _name_for(args, ctx.request_id)
    wanted = OpenDebate(**dict(args) | {"room_id": room_id})
    Sight(ctx.caller).require_name_in_reach(room_id)
    public = args.visibility == "public"
    try:
        return await call_creating(ctx, room_id, open_debate, wanted, public=public)
    except RoomTaken as taken:
        # It may be this very request that made the room, through that node.
        if args.request_id and public:
            with suppress(HubError):
                return await ctx.call(open_debate, wanted, on=taken.fields["owner_id"])
        raise


def _name_for(args: StartDebate, request_id: str | None) -> str:
    """The same for a repeated request."""
    words = project_slug(args.question[:SLUG_LENGTH])
    mark = blake2b((request_id or secrets.token_hex()).encode(), digest_size=3).hexdigest()
    return "-".join(filter(None, ("debate", words, mark)))


def _terms(args: StartDebate) -> rules.Terms:
    if not 1 <= len(args.participants) <= MAX_PARTICIPANTS:
        raise InvalidArgument(f"participants takes from 1 to {MAX_PARTICIPANTS} names.")
    seats: dict[str, Participant] = {}
    for participant in map(_participant, args.participants):
        if seats.setdefault(name_key(participant.name), participant) is not participant:
            raise InvalidArgument(
                f"participants has {participant.name!r} twice. Give each seat its own name."
            )
    chair = seats.get(name_key(args.chair), Participant(name=args.chair))
    for seat in (*seats.values(), chair):
        if not name_key(seat.name) or is_the_hubs(seat.name):
            raise InvalidArgument(f"No seat can have the name {seat.name!r}. Choose another.")
    return rules.Terms(
        participants=list(seats.values()),
        chair=chair.name,
        max_rounds=args.max_rounds,
        allowance=round(args.round_seconds * clock.SECOND),
        style=args.style,
        ranking=args.ranking,
    )


def _participant(text: str) -> Participant:
    name, colon, suffix = text.rpartition(":")
    match suffix.strip().lower():
        case "for" | "against" as stance if colon:
            return Participant(name=name.strip(), stance=stance)
        case _:
            return Participant(name=text)
