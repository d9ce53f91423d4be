"""An item is ordered by its message's first revision and shows the current one, so an edit does not move it."""

from council_node.core.transaction import Reading
from council_node.features.inbox.model import PAGE_ITEMS, TEXT_LENGTH, InboxItem, Waiting
from council_node.rooms.messages.table import HEADING, heading_of

# One more than a reply shows, to tell whether there are more.
FETCHED = PAGE_ITEMS + 1


def load(tx: Reading, lineage: str, reason: str, *, in_turn: bool) -> Waiting | None:
    row = tx.row(
        f"""SELECT {HEADING}, r.uid, r.numbering AS epoch,
                   (SELECT seq FROM messages WHERE id = :lineage) AS first_seq,
                   substr({tx.sight.text()}, 1, {TEXT_LENGTH + 1}) AS text
            FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
            WHERE (m.id = :lineage OR m.first_id = :lineage) AND {tx.sight.live_message()}""",
        {"lineage": lineage},
    )
    if row is None:
        return None
    shown = {"text": row["text"][:TEXT_LENGTH], "clipped": len(row["text"]) > TEXT_LENGTH, "reason": reason}
    item = InboxItem(**heading_of(tx, row) | shown)
    return Waiting(item=item, room_uid=row["uid"], epoch=row["epoch"], seq=row["first_seq"], in_turn=in_turn)
