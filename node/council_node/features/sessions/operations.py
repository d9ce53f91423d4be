from dataclasses import replace
from typing import Annotated

from council_node.base.model import Result
from council_node.core.arguments import Arguments, Name, Speaker, Write
from council_node.core.caller import Access
from council_node.core.context import Context
from council_node.core.operation import step, tool
from council_node.features.sessions.registry import OfLiveSession, Sessions
from council_node.features.sessions.table import end_sessions
from council_node.features.sessions.upkeep import release_departed

# A node that does not answer in this time does the same when the roster reaches it.
PATIENCE_SECONDS = 0.5


class EndSession(Write, OfLiveSession):
    author: Annotated[Name | None, Speaker] = None


class SessionClosed(Result):
    # None if the call had no session.
    session: str | None = None


@step()
async def release_ended_sessions(ctx: Context, args: Arguments) -> Result:
    await release_departed(ctx)
    return Result()


@tool(Access.WRITE, "daily", "team", examples=[{"author": "codex"}])
async def end_session(ctx: Context, args: EndSession, sessions: Sessions) -> SessionClosed:
    """End this session: its claims are freed, and its unread mail passes to your other sessions."""
    if (session := ctx.caller.session) is None:
        return SessionClosed()
    await sessions.change(ctx, session.agent, lambda tx: end_sessions(tx, [session.id], "asked"))
    await replace(ctx, patience=PATIENCE_SECONDS, warnings=[]).gather(release_ended_sessions, Arguments())
    return SessionClosed(session=session.name)
