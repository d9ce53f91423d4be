from council_node.core.decisions.source import Source
from council_node.core.transaction import Writing


def carry_purged_conversations(tx: Writing, source: Source) -> None:
    purged = source.rows("SELECT id FROM purged_conversations")
    tx.db.executemany("INSERT OR IGNORE INTO purged_conversations VALUES (?)", purged)


def carry_followed_logs(tx: Writing, source: Source) -> None:
    """Logs that the operator stopped following are not read again."""
    if source.is_of(tx):
        tx.execute("DELETE FROM conversation_sources")
        followed = source.rows("SELECT agent, path FROM conversation_sources")
        tx.db.executemany("INSERT INTO conversation_sources VALUES (?, ?)", followed)
