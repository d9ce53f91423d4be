from council_node.core.decisions.source import Source
from council_node.core.transaction import Writing


def carry_followed_files(tx: Writing, source: Source) -> None:
    """A matter follows a file after a restore only if it did before it."""
    if source.is_of(tx):
        followed = "SELECT matter_uid, path FROM memory_sources"
        dropped = set(map(tuple, tx.rows(followed))) - set(map(tuple, source.rows(followed)))
        tx.db.executemany("DELETE FROM memory_sources WHERE matter_uid = ? AND path = ?", dropped)
