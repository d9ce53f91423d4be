"""A fenced room takes no write of any kind. It is on its way to another owner, and may already be there."""

from typing import NamedTuple

from council_node.session import Reading, Writing


class Fence(NamedTuple):
    uid: str
    # The id of the node that takes over, and the epoch under which it does.
    heir: str
    epoch: int


def raise_fence(tx: Writing, fence: Fence) -> None:
    tx.execute("INSERT OR REPLACE INTO fences (uid, heir, epoch) VALUES (?, ?, ?)", fence)


def lower_fence(tx: Writing, uid: str) -> None:
    tx.execute("DELETE FROM fences WHERE uid = ?", (uid,))


def fences(tx: Reading) -> list[Fence]:
    return [Fence(*row) for row in tx.rows("SELECT uid, heir, epoch FROM fences")]
