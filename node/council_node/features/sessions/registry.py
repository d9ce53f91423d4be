"""Finds the session of each call that names one, and opens it if it is new."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from council_node.base import clock
from council_node.base.errors import Forbidden, InvalidArgument, SessionEnded, StorageFailure
from council_node.core.arguments import Arguments, OnBehalf, marked
from council_node.core.caller import SYSTEM, Introduction, Session
from council_node.core.calls import CallObserver
from council_node.core.context import Context
from council_node.core.keys.keyring import Keyring
from council_node.core.keys.model import is_the_hubs
from council_node.core.operation import Operation
from council_node.core.transaction import Writing
from council_node.features.sessions import table
from council_node.features.sessions.naming import digest, session_id, short_name
from council_node.features.sessions.table import LocalSession

T = TypeVar("T")


@dataclass(frozen=True)
class SessionSettings:
    # A session ends when neither it nor its hooks have called for this long.
    silence_seconds: float = 7200


class OfLiveSession(Arguments):
    """The arguments of a call that must not start a session, or bring one back."""


async def _refuse_session_name(ctx: Context, said: Introduction, speaker: str) -> None:
    """Taken for an agent's name, it would begin a second session, with none of the first one's claims."""
    agent = speaker.rpartition("/")[0]
    if await ctx.read(lambda tx: table.find_session(tx, session_id(agent, said.id))):
        raise InvalidArgument(f"{speaker!r} is a session's name. Give its agent's: {agent!r}.")


class Sessions(CallObserver):
    def __init__(self, keyring: Keyring, settings: SessionSettings | None) -> None:
        self.silence = int((settings or SessionSettings()).silence_seconds * clock.SECOND)
        # When each last called. The table is told only now and then.
        self.seen: dict[str, int] = {}
        self._keyring = keyring
        # The live ones that have called since the last change to any.
        self._known: dict[str, LocalSession] = {}
        self._changing = asyncio.Lock()

    async def received(self, ctx: Context, operation: Operation[Any, Any], args: Arguments) -> None:
        said = ctx.caller.introduction
        if said is None or ctx.caller.role == "anonymous":
            return
        # Done here, so that it also holds at an owner which knows nothing of sessions.
        ctx.request_id = ctx.request_id and f"{digest(said.id)}:{ctx.request_id}"
        if agent := await self._agent_of(ctx, said, operation, args):
            if isinstance(args, OfLiveSession):
                local = await ctx.read(lambda tx: table.find_session(tx, session_id(agent, said.id)))
                if not local or local.ended:
                    return
            session = await self._session(ctx, agent, said, on_behalf=bool(marked(args, OnBehalf)))
            ctx.caller = ctx.caller.model_copy(update={"session": session})

    async def rename(self, ctx: Context, session: Session, wanted: str) -> Session:
        if not (short := short_name(session.agent, wanted)):
            raise InvalidArgument("A session's name needs a letter or a digit.", parameter="session_name")

        def rename(tx: Writing) -> LocalSession | None:
            table.rename_session(tx, session, short)
            return table.find_session(tx, session.id)

        renamed = await self.change(ctx, session.agent, rename)
        return renamed.session if renamed else session

    async def change(self, ctx: Context, agent: str, work: Callable[[Writing], T]) -> T:
        """Change an agent's sessions, and return once the live peers have its new roster."""

        def and_publish(tx: Writing) -> T:
            result = work(tx)
            table.publish_roster(tx, agent, self.silence)
            return result

        own = ctx.detached(SYSTEM)
        async with self._changing:
            self._known.clear()
            result = await own.write(and_publish)
        await ctx.cluster.tell_peers(own.events)
        return result

    async def _agent_of(
        self, ctx: Context, said: Introduction, operation: Operation[Any, Any], args: Arguments
    ) -> str | None:
        """None if the call speaks for nobody, or only looks at what belongs to a name that is not its own."""
        field = operation.speaker_field
        speaker: str | None = getattr(args, field) if field and field in args.model_fields_set else None
        if speaker and "/" in speaker:
            await _refuse_session_name(ctx, said, speaker)
        agent = speaker or ctx.caller.name or await ctx.read(lambda tx: table.last_agent_with(tx, said.id))
        if not agent or is_the_hubs(agent):
            return None
        try:
            await self._keyring.require_name(ctx.caller, agent)
        except Forbidden:
            return None
        return agent

    async def _session(self, ctx: Context, agent: str, said: Introduction, *, on_behalf: bool) -> Session:
        id = session_id(agent, said.id)
        if (local := self._known.get(id)) is None:
            async with self._changing:
                local = await ctx.read(lambda tx: table.find_session(tx, id))
                if local and not local.ended:
                    self._known[id] = local
        if local and local.ended == "asked" and on_behalf:
            raise SessionEnded(local.session.name)
        if local and not local.ended:
            self.seen[id] = clock.now()
            if not said.folder or (said.folder, said.branch) == (local.folder, local.branch):
                return local.session
        try:
            return (await self.change(ctx, agent, lambda tx: table.open_session(tx, agent, said))).session
        except StorageFailure:  # With a full disk it can still read, and under its own id.
            return local.session if local else table.unstored_session(ctx.here, agent, said, clock.now())
