"""How these tables are merged after a room has gone on at another node."""

from council_node.core.caller import SYSTEM
from council_node.rooms.merge_rules import Merge, Row, Rule

_CHANGES = {"open": "Linking", "unlinked": "Unlinking", "closing": "Archiving", "archived": "Archiving"}


class Channels(Merge):
    def differs(self, part: str, theirs: Row, ours: Row) -> bool:
        return (_CHANGES[theirs["state"]], theirs["name"]) != (_CHANGES[ours["state"]], ours["name"])

    def describe(self, part: str, lost: Row, standing: Row | None) -> str | None:
        return f"{_CHANGES[lost['state']]} the Slack channel #{lost['name']}"

    def author_of(self, part: str, lost: Row, writer: str) -> str:
        """The room is told even of what the bridge did, as when a huddle closed."""
        return "" if writer == SYSTEM.name else writer


MERGES = (
    Channels("slack_channels", Rule.OWNER_WINS, "The Slack channel", parts=(("state",),)),
    Merge("slack_authors", Rule.MAXIMUM),
    # How far one bridge has sent and read. The messages themselves are replayed.
    Merge("slack_messages", Rule.OWNER_WINS),
    Merge("slack_threads", Rule.OWNER_WINS),
)
