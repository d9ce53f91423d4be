"""Which sessions a message was delivered to. The inbox writes these rows, and other features may ask."""

from council_node.core.caller import Session
from council_node.core.transaction import Reading


def delivered_to(tx: Reading, message_id: str) -> list[Session]:
    """Mail that is for any one session of an agent has none here until one of them looks."""
    rows = tx.rows(
        f"""SELECT p.session_id AS id, p.name, p.node, p.since
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            CROSS JOIN session_deliveries s ON s.lineage = m.lineage
            CROSS JOIN room_sessions p ON p.room_uid = s.room_uid AND p.session_id = s.session_id
            WHERE m.id = ? AND s.state != 'sent' AND {tx.sight.message()} ORDER BY p.name""",
        (message_id,),
    )
    return [Session(**row) for row in rows]
