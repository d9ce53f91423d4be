from council_node.core.decisions.source import Source
from council_node.core.keys.table import KEYS
from council_node.core.records.decisions import keep_newer, records_in
from council_node.core.transaction import Writing, json_list


def carry_keys(tx: Writing, source: Source) -> None:
    """New keys come too, or a rotation would leave its holder with none."""
    keys = records_in(source, KEYS.name)
    privileges = source.rows("SELECT key_id, private_rooms FROM key_privileges")
    if not source.is_of(tx):
        keys, privileges = [key for key in keys if key.version.final and KEYS.record(tx, key.id.key)], []
    keep_newer(tx, keys)
    # Grants that could not be read were not taken away.
    tx.db.executemany(
        "DELETE FROM key_privileges WHERE key_id = ?",
        [(key.id.key,) for key in keys if key.version.final or not source.fault],
    )
    tx.db.executemany("REPLACE INTO key_privileges VALUES (?, ?)", privileges)


def carry_sign_outs(tx: Writing, source: Source) -> None:
    """A browser stays signed in only if it is known to have been."""
    live = json_list(pass_id for (pass_id,) in source.rows("SELECT id FROM passes"))
    tx.execute("DELETE FROM passes WHERE id NOT IN (SELECT value FROM json_each(?))", (live,))
