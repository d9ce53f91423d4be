"""Telling apart the sessions of one agent, in rows that are kept by name."""

from council_node.core.caller import Caller, Session
from council_node.core.keys.model import name_key

# The first data format that has sessions. A node of an earlier one ignores a caller's.
SESSIONS_FORMAT = 27
# No name holds a control character, so no agent's key can be taken for a session's.
SEPARATOR = "\x1f"


def session_of(caller: Caller, agent: str) -> Session | None:
    """The caller's session, if it is one of this agent's."""
    session = caller.session
    return session if session and name_key(session.agent) == name_key(agent) else None


def reader_key(caller: Caller, agent: str) -> str:
    """Whose read marks a call in this agent's name uses: the session's own, if it has one."""
    session = session_of(caller, agent)
    return session_key(session.id) if session else agent.casefold()


def session_key(session_id: str) -> str:
    return SEPARATOR + session_id
