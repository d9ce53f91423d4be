"""The keys that go with an evicted node."""

from collections.abc import Collection, Mapping

from council_node.core.keys.model import Key
from council_node.core.keys.table import KEYS, all_keys, revoke
from council_node.core.transaction import Reading, Writing


def issued_by(tx: Reading, evicted: Mapping[str, str], remaining_names: Collection[str]) -> list[Key]:
    """Those that such a node wrote last, or that bear its name if no other node has it. `evicted` is by id."""
    names = set(evicted.values()) - set(remaining_names)
    # Every node that is given this one registers it. Revoking it would lock the operator out of them all.
    from_settings = tx.meta("operator_key_id")

    def is_theirs(key: Key) -> bool:
        record = KEYS.record(tx.as_system(), key.id)
        return key.issued_by in names or (record is not None and record.version.node in evicted)

    return [key for key in all_keys(tx) if not key.revoked_at and key.id != from_settings and is_theirs(key)]


def revoke_issued_by(tx: Writing, evicted: Mapping[str, str], remaining_names: Collection[str]) -> None:
    for key in issued_by(tx, evicted, remaining_names):
        revoke(tx, key)
