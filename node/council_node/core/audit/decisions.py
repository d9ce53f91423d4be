from council_node.core.decisions.source import Source
from council_node.core.transaction import Writing


def carry_audit_log(tx: Writing, source: Source) -> None:
    if source.is_of(tx):
        later = source.rows(
            "SELECT at, actor, action, subject FROM audit WHERE at > ? ORDER BY seq",
            (tx.value("SELECT coalesce(max(at), 0) FROM audit"),),
        )
        tx.db.executemany("INSERT INTO audit (at, actor, action, subject) VALUES (?, ?, ?, ?)", later)
