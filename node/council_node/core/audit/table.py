from council_node.core.transaction import Reading, Writing

# Of routine entries, and as many of the others, so that an agent cannot push those out.
KEPT = 100_000
TRIM_EVERY = 1000
_ROUTINE = "(action GLOB 'change *' OR action = 'archive_room')"


def record(tx: Writing, action: str, subject: str) -> None:
    """In the transaction that does it. The subject is a name or an id, never a key or a message's text."""
    caller = tx.caller
    actor = (caller.name or f"{caller.role} without a key") + (" through a peer" if caller.via_peer else "")
    seq = tx.insert("audit", at=tx.now, actor=actor, action=action, subject=subject)
    if seq % TRIM_EVERY == 0:
        for kind in (_ROUTINE, f"NOT {_ROUTINE}"):
            newest_dropped = f"SELECT seq FROM audit WHERE {kind} ORDER BY seq DESC LIMIT 1 OFFSET ?"
            tx.execute(f"DELETE FROM audit WHERE {kind} AND seq <= ({newest_dropped})", (KEPT,))


def name_behind(tx: Reading, action: str, at: int) -> str:
    """The name of the key that did it then. Empty if there was none, or the entry is gone."""
    actor = tx.value("SELECT actor FROM audit WHERE at = ? AND action = ?", (at, action)) or ""
    return "" if " without a key" in actor else str(actor).removesuffix(" through a peer")


def record_change(tx: Writing, room_id: str, setting: str, to: object = None) -> None:
    """Give the new value only if it is a name, a number or a fixed word: a deletion does not reach the log."""
    record(tx, f"change {setting}" + ("" if to is None else f" to {to}"), room_id)
