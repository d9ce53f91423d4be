"""The node's own operator key: the one secret that is kept, in a file for the people who run the node."""

import asyncio
from pathlib import Path

from council_node.caller import SYSTEM
from council_node.keys.model import id_of, new_secret
from council_node.keys.table import KEYS, issue, live_keys
from council_node.node import Node
from council_node.session import Writing
from council_node.store.folder import write_private

OPERATOR_KEY_FILE = "operator.key"


def key_file(node: Node) -> Path:
    return node.store.folder / OPERATOR_KEY_FILE


async def stored_key_id(node: Node) -> str | None:
    secret = await asyncio.to_thread(_read, key_file(node))
    return id_of(secret) if secret else None


async def keep(node: Node, secret: str) -> None:
    await asyncio.to_thread(write_private, key_file(node), f"{secret}\n")


async def ensure_operator_key(node: Node) -> None:
    """Make one if the file is missing or its key was revoked."""
    held = await stored_key_id(node)
    if held and (key := await node.read(SYSTEM, lambda tx: KEYS.get(tx, held))) and key.revoked_at is None:
        return
    secret = new_secret()
    # The file comes first. After a crash in between, the next start finds its key unknown and starts again.
    await keep(node, secret)

    def register(tx: Writing) -> None:
        name = f"operator@{tx.node.name[:60]}"
        issue(
            tx, f"{name}-{id_of(secret)[:6]}" if live_keys(tx, name) else name, role="operator", secret=secret
        )

    await node.write(SYSTEM, register)


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").strip()
    except FileNotFoundError:
        return ""
