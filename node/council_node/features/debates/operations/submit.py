from typing import Annotated

from council_node.base.errors import Conflict, Forbidden, InvalidArgument, NotFound
from council_node.core.arguments import Body, Mention, MessageId, Name, RoomId, Speaker, Text, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Writing, json_list
from council_node.features.debates import rules
from council_node.features.debates.closing_line import letters_in, read_ranking, split_verdict
from council_node.features.debates.model import TurnTaken, Verdict
from council_node.features.debates.proceedings import close_turn, fail_turn, move_to, publish, settle
from council_node.features.debates.ranking import lettered_for
from council_node.features.debates.table import Debate, TurnId, TurnRow, require_debate, turns_of
from council_node.features.sessions.members import join
from council_node.rooms.messages.model import clip
from council_node.rooms.messages.table import find_in_room

REASON_LENGTH = 300


class SubmitTurn(Write):
    turn_id: Text
    author: Annotated[Mention, Speaker]
    message: Body
    verdict: Verdict | None = None
    """The chair's. Default: the message's last line "VERDICT: done", or else continue."""
    ranking: list[Name] = []
    """A ranker's letters, best first. Default: the message's line "RANKING: B, A"."""
    reply_to: MessageId | None = None
    """In a salon, the message that you take up."""
    failed: bool = False
    """Give up this turn. The message is then the reason, which all can read."""


class TakeTurn(SubmitTurn):
    room_id: RoomId


@step(AtRoom())
def take_turn(tx: Writing, args: TakeTurn) -> TurnTaken:
    debate = require_debate(tx, args.room_id)
    turn = _open_turn(tx, debate, args)
    # A sealed answer is no post yet, but the next call should go to the session that gave it.
    join(tx, debate.room.uid, args.author)
    if args.failed:
        debate = fail_turn(tx, debate, turn, clip(" ".join(args.message.split()), REASON_LENGTH))
    else:
        debate = {"participant": _answer, "ranker": _rank, "chair": _synthesise}[turn.role](
            tx, debate, turn, args
        )
    debate = settle(tx, debate)
    turn = _named_turn(tx, debate, args.turn_id)
    return TurnTaken(
        room_id=debate.room.id,
        round=turn.round,
        role=turn.role,
        failed=turn.status == "failed",
        verdict=turn.verdict,
        state=debate.progress.state,
    )


@tool(
    Access.WRITE,
    "debate",
    examples=[
        {
            "turn_id": "1-0-9c1e5f3a@queue-choice",
            "author": "claude",
            "message": "Postgres: we already run it.",
        }
    ],
)
async def submit_turn(ctx: Context, args: SubmitTurn) -> TurnTaken:
    """Hand in your answer, ranking or synthesis for your open turn. Only once, and in time."""
    return await ctx.call(take_turn, TakeTurn(**dict(args), room_id=TurnId.parse(args.turn_id).room_id))


def _named_turn(tx: Writing, debate: Debate, turn_id: str) -> TurnRow:
    wanted = TurnId.parse(turn_id)
    for turn in turns_of(tx, debate):
        if TurnId.of(debate, turn) == wanted:
            return turn
    raise NotFound(f"Debate {debate.room.id!r} has no turn {turn_id!r}. Get yours from next_turn.")


def _open_turn(tx: Writing, debate: Debate, args: TakeTurn) -> TurnRow:
    turn = _named_turn(tx, debate, args.turn_id)
    if debate.seat_of(args.author) != turn.seat:
        raise Forbidden(f"That turn is for {turn.seat!r}, not {args.author!r}. Get yours from next_turn.")
    if debate.progress.accepts(turn.stage, turn.seat, tx.now):
        return turn._replace(verified=tx.caller.name == args.author)
    cause = {
        "taken": "was already taken, and a seat has only one",
        "failed": "was recorded as failed",
    }.get(turn.status, "is closed, so this came too late")
    advice = "The debate has ended." if debate.progress.outcome else "Call next_turn for your next."
    raise Conflict(f"This turn of {turn.seat!r} in round {turn.round} {cause}. {advice}")


def _answer(tx: Writing, debate: Debate, turn: TurnRow, args: TakeTurn) -> Debate:
    if debate.terms.style == "salon":
        close_turn(tx, debate, turn, status="taken")
        publish(tx, debate, turn, args.message, reply_to=_parent(tx, debate, turn, args.reply_to))
    elif args.reply_to:
        raise InvalidArgument("reply_to is for a salon. Leave it out: here all answer side by side.")
    else:
        close_turn(tx, debate, turn, status="taken", sealed=args.message, verified=turn.verified)
    return move_to(tx, debate, rules.take(debate.progress, turn.seat))


def _parent(tx: Writing, debate: Debate, turn: TurnRow, reference: str | None) -> str:
    """By default, the notice that opened the round."""
    if reference is None:
        return turn.call_id
    if not (parent := find_in_room(tx, debate.room, reference)):
        raise InvalidArgument(
            f"reply_to {reference!r} is no message of this debate. Read the room for its ids."
        )
    return parent.id


def _rank(tx: Writing, debate: Debate, turn: TurnRow, args: TakeTurn) -> Debate:
    answers = lettered_for(debate, turn.seat, turns_of(tx, debate))
    letters = letters_in(" ".join(args.ranking)) if args.ranking else read_ranking(args.message)
    if sorted(letters) != list(answers):
        if args.ranking:
            raise InvalidArgument(f"ranking takes each of {', '.join(answers)} once, best first.")
        # A connector only passes on its model's text, and could do nothing with a refusal.
        return fail_turn(tx, debate, turn, "Its ranking did not give each answer once.")
    close_turn(tx, debate, turn, status="taken", ranking=json_list(answers[it].seat for it in letters))
    return move_to(tx, debate, rules.take(debate.progress, turn.seat))


def _synthesise(tx: Writing, debate: Debate, turn: TurnRow, args: TakeTurn) -> Debate:
    text, written = split_verdict(args.message)
    if not text.strip():
        raise InvalidArgument("message holds a verdict but no synthesis. Write that above it.")
    verdict = args.verdict or written or "continue"
    close_turn(tx, debate, turn, status="taken", verdict=verdict)
    publish(tx, debate, turn, text)
    return move_to(tx, debate, rules.take(debate.progress, turn.seat, verdict))
