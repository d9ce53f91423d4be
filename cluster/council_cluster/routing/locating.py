"""Finding the peer that has a room or message which this node lacks.

This node's messages are matched first. So each of them hides a peer's handle with a chance of one in 4 billion,
and a full id is never hidden.
"""

from contextlib import aclosing

from council_cluster.routing.moves import Moves
from council_cluster.routing.remote import Remote
from council_node.base.errors import Busy, InvalidArgument, MessageNotFound, NotFound, RoomNotFound
from council_node.core.context import Context
from council_node.rooms.messages.model import Reference
from council_node.rooms.messages.operations.fetch import OneMessage, identify_message
from council_node.rooms.model import Room
from council_node.rooms.operations.read import InRoom, describe_room


async def find_room_owner(remote: Remote, ctx: Context, name: str) -> str:
    """For when the directory does not list the name: it may be a moment behind."""
    silent: dict[str, object] = {}
    async with aclosing(remote.ask_all(ctx, describe_room, InRoom(room_id=name))) as outcomes:
        async for peer, outcome in outcomes:
            if isinstance(outcome, Room):
                return peer.id
            if not isinstance(outcome, NotFound):
                silent[peer.name] = outcome
    raise _refusal_among(silent) or RoomNotFound(name, sorted(silent))


async def find_message_owner(
    remote: Remote, ctx: Context, reference: str, moves: Moves, *, to_change: bool
) -> str:
    """Before a change, a short id must be known to fit one message only, so every peer is heard out."""
    silent: dict[str, object] = {}
    holders: dict[str, str] = {}
    asking = remote.ask_all(ctx, identify_message, OneMessage(message_id=reference), scopes=moves.scopes())
    async with aclosing(asking) as outcomes:
        async for peer, outcome in outcomes:
            if isinstance(outcome, Reference):
                if outcome.id == reference or not to_change:
                    return peer.id
                holders[outcome.id] = peer.id
            elif isinstance(outcome, InvalidArgument):
                raise outcome
            elif not isinstance(outcome, NotFound):
                silent[peer.name] = outcome
    if len(holders) > 1:
        listed = "; ".join(
            f"{message_id} on {remote.name_of(node)}" for message_id, node in sorted(holders.items())
        )
        raise InvalidArgument(
            f"{reference!r} is ambiguous: it begins several ids. Give one of them in full: {listed}.",
            candidates=sorted(holders),
        )
    if not holders:
        raise _refusal_among(silent) or MessageNotFound(reference, sorted(silent))
    return holders.popitem()[1]


def _refusal_among(outcomes: dict[str, object]) -> Busy | None:
    """A busy peer may well have it, and the caller need only retry."""
    return next((outcome for outcome in outcomes.values() if isinstance(outcome, Busy)), None)
