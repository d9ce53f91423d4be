from council_node.session import Writing

KEPT = 100_000


def record(tx: Writing, action: str, subject: str) -> None:
    """In the transaction that does it. The subject is a name or an id, never a key or a message's text."""
    caller = tx.caller
    actor = (caller.name or f"{caller.role} without a key") + (" through a peer" if caller.via_peer else "")
    tx.execute(
        "INSERT INTO audit (at, actor, action, subject) VALUES (?, ?, ?, ?)", (tx.now, actor, action, subject)
    )
    tx.execute("DELETE FROM audit WHERE seq <= last_insert_rowid() - ?", (KEPT,))
