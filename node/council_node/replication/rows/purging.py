"""Purged messages among rows with no head: those of a room that is arriving, or has left."""

from council_node.core.transaction import Writing
from council_node.replication.rows.model import Rows
from council_node.replication.rows.storing import store_rows
from council_node.rooms.messages.purging import IS_PURGED, PURGED_MESSAGES


def erase_purged_without_head(tx: Writing) -> bool:
    held = tx.rows(
        f"""SELECT revision.room_uid, revision.id FROM {PURGED_MESSAGES.entries} p
            CROSS JOIN messages m ON {IS_PURGED}
            CROSS JOIN messages revision ON revision.id = m.lineage OR revision.first_id = m.lineage
            WHERE m.room_uid NOT IN (SELECT uid FROM rooms) GROUP BY revision.id"""
    )
    return bool(store_rows(tx, [Rows(uid=uid, table="messages", gone=[[it]]) for uid, it in held]))
