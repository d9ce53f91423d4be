"""What becomes of a room's bridge when the room moves or is restored."""

from council_node.base.errors import Conflict
from council_node.core.database import Database
from council_node.core.decisions import Carrier, Source
from council_node.core.feature import Feature
from council_node.core.transaction import Reading, Writing
from council_node.features.slack.merges import MERGES
from council_node.features.slack.port import Slack
from council_node.features.slack.table import bridged_rooms, change_link
from council_node.rooms.transfer_hooks import Fields, HeadTable, TransferHook


class SlackTransfers(TransferHook):
    """A bridged room moves only to a node that can go on bridging it."""

    def requirements(self, tx: Reading, uid: str) -> Fields:
        return {"bridged": uid in bridged_rooms(tx)}

    def check_requirements(self, room: Fields, database: Database, slack: Slack | None) -> None:
        if room["bridged"] and slack is None:
            raise Conflict(
                f"Room {room['name']!r} is bridged to Slack, and node {database.identity.name} has no Slack "
                "bot token. Give it one, or choose another node."
            )


def carry_unlinking(tx: Writing, source: Source) -> None:
    """A room is bridged after a restore only if it was bridged before it."""
    if source.is_of(tx):
        states = dict(map(tuple, source.rows("SELECT room_uid, state FROM slack_channels")))
        for uid in bridged_rooms(tx):
            change_link(tx, uid, state=states.get(uid, "unlinked"))


FEATURE = Feature(
    __package__,
    hooks=[*MERGES, HeadTable("slack_channels"), SlackTransfers(), Carrier("privacy", carry_unlinking)],
)
