from typing import Annotated

from council_node.base import clock
from council_node.base.model import Result
from council_node.core.arguments import Arguments, Mention, OneRoom, Paged, RoomId, Speaker, WaitSeconds
from council_node.core.caller import Access, needs_key
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import name_key
from council_node.core.operation import AtRoom, step, tool
from council_node.core.transaction import Reading, Where
from council_node.features.debates.model import Turn
from council_node.features.debates.prompts import compose
from council_node.features.debates.table import MOVED, Debate, TurnId, load_debates, require_debate, turns_of
from council_node.features.debates.waiting import Waiter


class NextTurn(Paged):
    author: Annotated[Mention, Speaker]
    """Your seat's name."""
    room_id: Annotated[RoomId | None, OneRoom] = None
    """Default: any debate, on any node."""
    wait_seconds: WaitSeconds = 0
    """Max 50."""


class OfSeat(Arguments):
    seat: Mention


class OfSeatInRoom(OfSeat):
    room_id: RoomId


class SeatOnNode(Result):
    # The most urgent of those that are open.
    turn: Turn | None = None
    debates: int = 0
    ended: int = 0


@step(AtRoom(), from_copy=False)
def turn_in_debate(tx: Reading, args: OfSeatInRoom) -> Turn:
    debate = require_debate(tx, args.room_id)
    idle = Turn(room_id=debate.room.id, round=debate.progress.round, ended=bool(debate.progress.outcome))
    return _open_turn(tx, debate, args.seat) or idle


@step()
def turn_on_node(tx: Reading, args: OfSeat) -> SeatOnNode:
    seated = Where.of(
        "d.room_uid IN (SELECT room_uid FROM debate_seats WHERE agent = ?)", name_key(args.seat)
    )
    debates, ended = tx.rows(
        f"""SELECT count(*), count(json_extract(d.progress, '$.outcome'))
            FROM debates d JOIN rooms r ON r.uid = d.room_uid WHERE {tx.sight.room()} AND {seated}""",
        seated.parameters,
    )[0]
    seated.add("d.due_at IS NOT NULL")
    turns = (_open_turn(tx, debate, args.seat) for debate in load_debates(tx, seated))
    return SeatOnNode(turn=next(filter(None, turns), None), debates=debates, ended=ended)


@tool(
    Access.READ,
    "debate",
    examples=[{"author": "claude", "room_id": "queue-choice", "wait_seconds": 50}, {"author": "codex"}],
)
async def next_turn(ctx: Context, args: NextTurn, keyring: Keyring, waiter: Waiter) -> Turn:
    """Get or wait for your turn in a debate, with all that you need to take it.
    Answer with submit_turn, and call this again until the debate has ended."""
    if ctx.caller.role == "anonymous":
        raise needs_key("next_turn")
    await keyring.require_name(ctx.caller, args.author, args.room_id)
    # Whoever could be seated in a new debate waits for one, even if all earlier ones are over.
    awaits_end = args.room_id is not None or ctx.caller.is_limited

    async def look() -> Turn:
        nonlocal awaits_end
        if args.room_id is not None:
            return await ctx.call(turn_in_debate, OfSeatInRoom(seat=args.author, room_id=args.room_id))
        turn = await _anywhere(ctx, args.author)
        awaits_end |= not turn.ended
        return turn

    return await waiter.look_until(
        ctx.caller,
        look,
        lambda turn: turn.turn_id is not None or (turn.ended and awaits_end),
        seconds=args.wait_seconds,
        room_id=args.room_id,
        kinds={MOVED},
    )


async def _anywhere(ctx: Context, seat: str) -> Turn:
    ctx.warnings.clear()
    parts = await ctx.gather(turn_on_node, OfSeat(seat=seat))
    if turns := [part.turn for part in parts if part.turn]:
        return min(turns, key=lambda turn: clock.to_stored(turn.deadline) if turn.deadline else 0)
    all_over = any(part.debates for part in parts) and all(part.ended == part.debates for part in parts)
    # A silent node may hold one that is not.
    return Turn(ended=all_over and not ctx.warnings)


def _open_turn(tx: Reading, debate: Debate, author: str) -> Turn | None:
    seat, progress = debate.seat_of(author), debate.progress
    if progress.state == "paused" or not progress.accepts(progress.stage, seat, clock.now()):
        return None
    turn = next(it for it in turns_of(tx, debate) if (it.stage, it.seat) == (progress.stage, seat))
    return Turn(
        turn_id=str(TurnId.of(debate, turn)),
        room_id=debate.room.id,
        round=turn.round,
        role=turn.role,
        prompt=compose(tx, debate, turn),
        deadline=debate.deadline,
    )
