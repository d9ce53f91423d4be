from council_node.core.decisions.source import Source
from council_node.core.transaction import Writing
from council_node.features.slack.table import bridged_rooms, change_link


def carry_unlinking(tx: Writing, source: Source) -> None:
    """A room is bridged after a restore only if it was bridged before it."""
    if source.is_of(tx):
        states = dict(map(tuple, source.rows("SELECT room_uid, state FROM slack_channels")))
        for uid in bridged_rooms(tx):
            change_link(tx, uid, state=states.get(uid, "unlinked"))
