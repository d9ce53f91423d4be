"""A pass is a sign-in link or a session token, which a browser holds in place of a key. It ends with its key."""

import secrets
import time
from typing import Literal

from council_node.core.keys.model import id_of
from council_node.core.transaction import Reading, Writing

PassKind = Literal["link", "session"]
LIFETIME_SECONDS: dict[PassKind, int] = {"link": 5 * 60, "session": 30 * 24 * 3600}
# Of one kind, for one key. Beyond that the oldest ends.
MAX_PASSES = 100


def grant(tx: Writing, kind: PassKind, key_id: str) -> str:
    """Return the secret, which is stored nowhere."""
    secret, now = secrets.token_urlsafe(32), time.time()
    tx.execute(
        "INSERT INTO passes VALUES (?, ?, ?, ?)", (id_of(secret), kind, key_id, now + LIFETIME_SECONDS[kind])
    )
    tx.execute(
        """DELETE FROM passes WHERE expires_at <= ? OR id IN (
               SELECT id FROM passes WHERE kind = ? AND key_id = ? ORDER BY expires_at DESC LIMIT -1 OFFSET ?)""",
        (now, kind, key_id, MAX_PASSES),
    )
    return secret


def key_behind(tx: Reading, kind: PassKind, secret: str) -> str | None:
    """The id of the key that a pass stands for, unless the pass has ended."""
    row = tx.row(
        "SELECT key_id FROM passes WHERE id = ? AND kind = ? AND expires_at > ?",
        (id_of(secret), kind, time.time()),
    )
    return str(row[0]) if row else None


def seconds_left(tx: Reading, pass_id: str) -> float:
    """0 once it has ended."""
    row = tx.row("SELECT expires_at FROM passes WHERE id = ?", (pass_id,))
    return max(0.0, float(row[0]) - time.time()) if row else 0


def end_pass(tx: Writing, kind: PassKind, secret: str) -> str | None:
    """End a pass, and return the id of the key that it stood for."""
    if key_id := key_behind(tx, kind, secret):
        tx.execute("DELETE FROM passes WHERE id = ?", (id_of(secret),))
    return key_id
