"""What a node asks of the Slack bridge. `Slack` is a service, which a node without a bot token lacks.

Call it at the room's owner, after the room is committed. Each call returns within a few seconds, and
none raises because Slack is slow or down: what cannot be done now is stored with the room, and done later.
"""

from collections.abc import Sequence
from typing import Literal, Protocol

from council_node.base.model import Model
from council_node.core.caller import SYSTEM, Caller
from council_node.rooms.table import RoomRow

SkipReason = Literal[
    "already_in_channel", "unknown_user", "invalid_ref", "missing_email_scope", "invite_failed"
]


class SlackChannel(Model):
    # Gains a suffix if it turns out to be taken.
    name: str
    # None until Slack has made the channel.
    id: str | None = None
    # Why the bridge is behind, if it is.
    problem: str | None = None


class SlackHuman(Model):
    """Named as Huddle names them."""

    slackUserId: str
    displayName: str
    kind: Literal["human"] = "human"


class SkippedInvite(Model):
    ref: str
    reason: SkipReason


class SlackInvites(Model):
    invited: list[SlackHuman] = []
    skipped: list[SkippedInvite] = []

    @classmethod
    def failed(cls, refs: Sequence[str]) -> "SlackInvites":
        """The outcome without Slack."""
        return cls(skipped=[SkippedInvite(ref=ref, reason="invite_failed") for ref in refs])


class Slack(Protocol):
    # The person whose messages Huddle reads as the orchestrator's. Invited to every channel.
    orchestrator_user_id: str | None

    async def open_channel(
        self, room: RoomRow, purpose: str, *, from_start: bool = True, by: Caller = SYSTEM
    ) -> SlackChannel:
        """Give the room a channel, unless it has one. `from_start` sends what the room already holds."""

    async def invite(self, room: RoomRow, refs: Sequence[str]) -> SlackInvites:
        """By user id or email, as far as that can be done now."""

    async def humans(self, room: RoomRow) -> list[SlackHuman]:
        """The people in the channel or, if Slack does not answer, those who were last seen there."""

    async def close_channel(self, room: RoomRow) -> bool:
        """Send what is left, then archive the channel. Return whether it is archived by now."""
