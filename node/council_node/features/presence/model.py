from datetime import datetime
from typing import Literal

from council_node.base.model import Model
from council_node.features.claims.model import HeldClaim

State = Literal["waiting", "working", "away", "unreachable"]


class PresentAgent(Model):
    """A live session, or an agent as it acts without one."""

    name: str
    # The session's full name.
    session: str | None = None
    # Whether this is the caller.
    you: bool = False
    # Without a session, it is None if no running node has seen the agent act.
    node: str | None = None
    folder: str | None = None
    branch: str | None = None
    # `unreachable`: the session's node did not answer.
    state: State = "away"
    last_active: datetime | None = None
    # Whether it or its hook is blocked in check_inbox, so that a mention reaches it at once.
    waiting: bool = False
    status: str = ""
    claims: list[HeldClaim] = []

    @property
    def who(self) -> str:
        return self.session or self.name
