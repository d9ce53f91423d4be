"""A bridged room moves only to a node that can go on bridging it."""

from council_node.base.errors import Conflict
from council_node.core.database import Database
from council_node.core.transaction import Reading
from council_node.features.slack.port import Slack
from council_node.features.slack.table import bridged_rooms
from council_node.rooms.transfer_hooks import Fields, TransferHook


class SlackTransfers(TransferHook):
    def requirements(self, tx: Reading, uid: str) -> Fields:
        return {"bridged": uid in bridged_rooms(tx)}

    def check_requirements(self, room: Fields, database: Database, slack: Slack | None) -> None:
        if room["bridged"] and slack is None:
            raise Conflict(
                f"Room {room['name']!r} is bridged to Slack, and node {database.identity.name} has no Slack "
                "bot token. Give it one, or choose another node."
            )
