"""This node's key pair. It is in the database, so a node that is restored from a backup is still itself."""

import secrets

from council_cluster.transport.key_pair import SEED_BYTES, KeyPair
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.keys.model import node_key_entry
from council_node.core.transaction import Writing


async def own_key(database: Database) -> KeyPair:
    """Made at first use."""
    entry = node_key_entry(database.identity.id)

    def ensure(tx: Writing) -> str:
        if (seed := tx.meta(entry)) is None:
            tx.set_meta(entry, seed := secrets.token_hex(SEED_BYTES))
        return seed

    return KeyPair(bytes.fromhex(await database.write(SYSTEM, ensure)))
