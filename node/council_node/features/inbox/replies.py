"""Tells the feed whom a reply was delivered to, so that it wakes that agent."""

from council_node.core.feed.reporter import RepliedAuthors
from council_node.core.transaction import Reading


class DeliveredReplies(RepliedAuthors):
    def of(self, tx: Reading, message_ids: str) -> list[tuple[str, str]]:
        rows = tx.rows(
            """SELECT lineage, agent FROM deliveries
               WHERE lineage IN (SELECT value FROM json_each(?)) AND reason = 'reply'""",
            (message_ids,),
        )
        return list(map(tuple, rows))
