"""The memory of what was imported, which makes an import safe to repeat and to resume.

Each entry is written in the transaction that brings its thing in, and holds neither names nor text.
"""

import json
from hashlib import blake2b
from typing import Any

from council_node.admin.importing.tally import Odd, Tally
from council_node.core.transaction import Reading, Writing


def origin_of(*parts: Any) -> bytes:
    return blake2b(json.dumps(parts, default=bytes.hex).encode(), digest_size=16).digest()


def recall(tx: Reading, origin: bytes) -> str | None:
    became: str | None = tx.value("SELECT became FROM imported WHERE origin = ?", (origin,))
    return became


def remember(tx: Writing, origin: bytes, became: str = "") -> None:
    tx.execute("INSERT OR REPLACE INTO imported VALUES (?, ?)", (origin, became))


def first_time(tx: Writing, *parts: Any) -> bool:
    return bool(tx.execute("INSERT OR IGNORE INTO imported VALUES (?, '')", (origin_of(*parts),)))


def should_follow(tx: Writing, origin: bytes, theirs: Any, ours: Any, tally: Tally, what: str) -> bool:
    """Whether to take the source's value: it has changed since the last import, and ours has not."""
    last, latest = recall(tx, origin), origin_of(theirs).hex()
    if latest == last:
        return False
    remember(tx, origin, latest)
    if theirs == ours:
        return False
    untouched = origin_of(ours).hex() == last if last else not ours
    if not untouched and (last or theirs):
        tally.note(Odd.CHANGED_HERE, what)
    return untouched
