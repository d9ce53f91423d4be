"""Which calls count as an agent's activity. The router tells this of every one.

Work in a room is noted at its owner under its uid, so it is only ever shown to those who see the room.
"""

from contextlib import suppress
from typing import Any

from council_node.base.errors import Forbidden
from council_node.core.arguments import Arguments, OnBehalf, OneRoom, marked
from council_node.core.caller import Access
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.operation import Operation
from council_node.features.presence.registry import Presence

# Not links or room changes: those also touch rooms in which the caller did nothing.
_WORK = frozenset(
    {"message.posted", "message.edited", "message.reacted", "cursor.moved", "claim.taken", "claim.released"}
)


class ActivityObserver(CallObserver):
    def __init__(self, presence: Presence, keyring: Keyring) -> None:
        self._presence = presence
        self._keyring = keyring

    async def received(self, ctx: Context, operation: Operation[Any, Any], args: Arguments) -> None:
        """Note a read in the caller's own name that is about no one room, such as a look at the inbox."""
        if ctx.caller.session and not marked(args, OnBehalf):
            self._presence.note_call(ctx.caller.session.id)
        if not operation.tool or operation.tool.access not in (Access.READ, Access.READ_SHARED):
            return
        if ctx.caller.role == "anonymous" or operation.place or marked(args, OneRoom):
            return
        if speaker := _speaker(operation, args):
            with suppress(Forbidden):  # Anyone may read another's mentions, which says nothing of that agent.
                await self._keyring.require_name(ctx.caller, speaker)
                self._presence.note(ctx.caller, speaker)

    def ran(self, ctx: Context, operation: Operation[Any, Any], args: Arguments) -> None:
        """Note what a step has just written. Its speaker's name has been checked."""
        work = next((event for event in ctx.events if event.kind in _WORK and event.room_uid), None)
        if work and (speaker := _speaker(operation, args) if operation.speaker_field else ctx.caller.name):
            self._presence.note(ctx.caller, speaker, work.room_uid, node=ctx.origin)


def _speaker(operation: Operation[Any, Any], args: Arguments) -> str | None:
    """None if it was left to a default, or if a hook or bridge is looking on the agent's behalf."""
    field = operation.speaker_field
    if field is None or field not in args.model_fields_set or marked(args, OnBehalf):
        return None
    name: str | None = getattr(args, field)
    return name
