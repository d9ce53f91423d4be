"""Making a room this node's.

Its rows are staged first. Its head, the row in `rooms` and those of any `HeadTable`, comes last, so nothing finds
the room until it is whole.
"""

import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from council_node.base.errors import Conflict
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.purges import apply_purges
from council_node.core.scrubbing import request_scrub
from council_node.core.transaction import Reading, Writing, json_list
from council_node.replication.ownership.staged_rows import abandon
from council_node.replication.ownership.takeovers import has_taken, note_takeover
from council_node.replication.ownership.transfer_stages import Verdict
from council_node.replication.rows.model import Bookmark, Rows, SnapshotPage
from council_node.replication.rows.storing import drop_some_rows, store_rows
from council_node.replication.rows.tables import head_tables
from council_node.rooms.fences import lower_fence
from council_node.rooms.table import RELISTED, name_in_use
from council_node.rooms.transfer_hooks import TransferHook
from council_node.store.capture import note_whole_room

Pages = Callable[[Bookmark | None], Awaitable[SnapshotPage]]


async def own_from_copy(
    database: Database,
    uid: str,
    pages: Pages,
    epoch: int,
    finish: Callable[[Writing], None] = lambda tx: None,
) -> None:
    """Own a room from a copy that stands still. `finish` runs in the transaction that takes it over."""
    while (attempt := await database.write(SYSTEM, partial(begin, uid=uid))) is None:
        pass

    def conclude(tx: Writing) -> None:
        take_over(tx, attempt, page.parts, epoch)
        for hook in tx.hooks(TransferHook):
            hook.room_adopted(tx, uid)
        finish(tx)

    try:
        page = await pages(None)
        while page.next:
            await database.write(SYSTEM, partial(stage, attempt=attempt, parts=page.parts), bulk=True)
            page = await pages(page.next)
        await database.write(SYSTEM, conclude)
    except Exception:
        await database.write(SYSTEM, partial(settle, attempt=attempt))
        raise


def begin(tx: Writing, uid: str) -> str | None:
    """Start an attempt, which ends any earlier one. None: old rows are being cleared, so call again."""
    if tx.row("SELECT 1 FROM rooms WHERE uid = ?", (uid,)):
        raise Conflict(f"Node {tx.node.name} already holds this room.")
    abandon(tx, uid)
    if drop_some_rows(tx, uid):
        request_scrub(tx)
        return None
    attempt = secrets.token_hex(16)
    tx.execute(
        "INSERT OR REPLACE INTO headless_rooms (uid, attempt, touched_at) VALUES (?, ?, ?)",
        (uid, attempt, tx.now),
    )
    return attempt


def stage(tx: Writing, attempt: str, parts: Sequence[Rows], load: int | None = None) -> None:
    """Loads that cross the network are numbered from 0, so that one which comes again undoes nothing."""
    uid, loads = _arriving(tx, attempt)
    if load is None or load == loads:
        _store(tx, uid, [part for part in parts if part.table not in head_tables(tx.hooks)])
        tx.execute("UPDATE headless_rooms SET loads = loads + 1, touched_at = ? WHERE uid = ?", (tx.now, uid))


def take_over(tx: Writing, attempt: str, parts: Sequence[Rows], epoch: int, *, whole: bool = False) -> None:
    """Store the last rows and the head. `whole`: the former owner has nothing more, so cursors still hold."""
    uid, _ = _arriving(tx, attempt)
    [head] = [part for part in parts if part.table == "rooms"]
    name = str(head.rows[0][head.columns.index("id")])
    require_free_name(tx, name)
    lower_fence(tx, uid)
    _store(tx, uid, parts)
    tx.execute(
        """UPDATE rooms SET transfers = transfers + iif(?1, ?2 - epoch, 0), epoch = ?2, epoch_node = ?3
           WHERE uid = ?4""",
        (whole, epoch, tx.node.id, uid),
    )
    _point_relations(tx, uid, name)
    note_whole_room(tx.db, uid)
    tx.execute("DELETE FROM headless_rooms WHERE uid = ?", (uid,))
    note_takeover(tx, uid, epoch, attempt)
    tx.emit(RELISTED, uid)
    # The copy may be older than a purge that this node has heard of.
    apply_purges(tx)


def settle(tx: Writing, attempt: str) -> Verdict:
    """Say how an attempt ended. One that is still open ends here, so a refusal is final."""
    if uid := tx.value("SELECT uid FROM headless_rooms WHERE attempt = ?", (attempt,)):
        abandon(tx, uid)
    return "taken" if has_taken(tx, attempt) else "refused"


def require_free_name(tx: Reading, name: str) -> None:
    if name_in_use(tx, name):
        raise Conflict(f"The room id {name!r} is not available on node {tx.node.name}.", room=name)


def _arriving(tx: Reading, attempt: str) -> tuple[str, int]:
    if row := tx.row("SELECT uid, loads FROM headless_rooms WHERE attempt = ?", (attempt,)):
        return row["uid"], row["loads"]
    raise Conflict(f"Node {tx.node.name} has given up waiting for this room. Try again.")


def _store(tx: Writing, uid: str, parts: Sequence[Rows]) -> None:
    if any(part.uid != uid for part in parts):
        raise Conflict("A copy of one room held rows of another, and was not stored.")
    ids = [row[part.columns.index("id")] for part in parts if part.table == "messages" for row in part.rows]
    # Storing them would take them out of that room. Importing one hub on two nodes makes such duplicates.
    if tx.row(
        """SELECT 1 FROM messages m CROSS JOIN rooms r ON r.uid = m.room_uid
           WHERE m.id IN (SELECT value FROM json_each(?))""",
        (json_list(ids),),
    ):
        raise Conflict(f"Another room on node {tx.node.name} has messages with the same ids as this one's.")
    if store_rows(tx, parts):
        request_scrub(tx)


def _point_relations(tx: Writing, uid: str, name: str) -> None:
    """A relation has a `target_uid` exactly if it means a room of the same node."""
    tx.execute(
        """UPDATE room_relations SET target_uid = (SELECT uid FROM rooms WHERE id = name AND visibility = 'public')
           WHERE room_uid = ?""",
        (uid,),
    )
    tx.execute(
        """UPDATE room_relations SET target_uid = ?
           WHERE name = ? AND target_uid IS NULL AND room_uid NOT IN (SELECT uid FROM fences)""",
        (uid, name),
    )
