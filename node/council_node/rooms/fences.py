"""A fenced room takes no write of any kind. It is on its way to another owner, and may already be there."""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

from council_node.core.transaction import Reading, Writing
from council_node.store.capture import unlogged


class Fence(NamedTuple):
    uid: str
    # The id of the node that takes over, and the epoch under which it does.
    new_owner: str
    epoch: int


def raise_fence(tx: Writing, fence: Fence) -> None:
    tx.execute("INSERT OR REPLACE INTO fences (uid, heir, epoch) VALUES (?, ?, ?)", fence)


def lower_fence(tx: Writing, uid: str) -> None:
    tx.execute("DELETE FROM fences WHERE uid = ?", (uid,))


def despite_a_fence(tx: Writing, uid: str) -> AbstractContextManager[None]:
    """For applying a purge. A fence stops changes that the new owner would miss, but it hears of purges too."""
    return unlogged(tx.db) if tx.row("SELECT 1 FROM fences WHERE uid = ?", (uid,)) else nullcontext()


def fences(tx: Reading) -> list[Fence]:
    return [Fence(*row) for row in tx.rows("SELECT uid, heir, epoch FROM fences")]
