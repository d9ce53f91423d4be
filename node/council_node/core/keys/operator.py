"""The node's own operator key: the one secret that is kept, in a file for the people who run the node."""

import asyncio
import logging
import secrets
from pathlib import Path

from council_node.base import clock
from council_node.base.errors import StartupError
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.keys.model import NODES_OWN, id_of, new_secret
from council_node.core.keys.table import KEYS, grant_whole_node, issue, live_keys, revoke
from council_node.core.transaction import Writing
from council_node.store.folder import write_private

log = logging.getLogger(__name__)

OPERATOR_KEY_FILE = "operator.key"


def key_file(database: Database) -> Path:
    return database.store.folder / OPERATOR_KEY_FILE


async def stored_key_id(database: Database) -> str | None:
    secret = await asyncio.to_thread(_read, key_file(database))
    return id_of(secret) if secret else None


async def seed(database: Database) -> bytes:
    """What keys are derived from: it is not in the database, and whoever has it could make any key already."""
    try:
        return (await asyncio.to_thread(key_file(database).read_bytes)).strip() or secrets.token_bytes()
    except OSError:
        return secrets.token_bytes()


async def save(database: Database, secret: str) -> None:
    await asyncio.to_thread(write_private, key_file(database), f"{secret}\n")


async def ensure_operator_key(database: Database) -> None:
    """Make one if the file is missing or its key was revoked."""
    held = await stored_key_id(database)
    if (
        held
        and (key := await database.read(SYSTEM, lambda tx: KEYS.get(tx, held)))
        and key.revoked_at is None
    ):
        return
    secret = new_secret()
    # The file comes first. After a crash in between, the next start finds its key unknown and starts again.
    await save(database, secret)

    def register(tx: Writing) -> None:
        name = f"{NODES_OWN}{tx.node.name[:60]}"
        issue(
            tx, f"{name}-{id_of(secret)[:6]}" if live_keys(tx, name) else name, role="operator", secret=secret
        )

    await database.write(SYSTEM, register)


async def adopt_operator_key(database: Database, secret: str) -> None:
    """Make a key from the settings this node's own, and revoke the one that it replaces."""
    key_id, in_file = id_of(secret), await stored_key_id(database)

    def adopt(tx: Writing) -> bool:
        # Named after itself, so that nodes which register it before they meet agree.
        key = KEYS.get(tx, key_id) or issue(tx, f"{NODES_OWN}{key_id[:6]}", role="operator", secret=secret)[1]
        if key.role != "operator":
            raise StartupError(
                f"COUNCIL_OPERATOR_KEY is the key of the agent {key.label!r}. "
                "Make a new one with `openssl rand -hex 32`."
            )
        if not key.is_live(clock.to_datetime(tx.now)):
            return False
        grant_whole_node(tx, key)
        # The database remembers too, in case the file was lost.
        adopted = tx.meta("operator_key_id")
        for former_id in {in_file, adopted} - {key_id}:
            if former_id and (former := KEYS.get(tx, former_id)):
                revoke(tx, former)
        tx.set_meta("operator_key_id", key_id)
        return True

    if not await database.write(SYSTEM, adopt):
        # Refusing to start would take rooms down when a pod restarts in the middle of a change of key.
        log.warning(
            "COUNCIL_OPERATOR_KEY was revoked or has expired, and is ignored. Set a new one",
            extra={"using": str(key_file(database))},
        )
    elif in_file != key_id:
        await save(database, secret)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return ""
