"""What an owner reads for its mirrors."""

from collections.abc import Container, Iterable

from council_node.base import clock
from council_node.core.transaction import Reading, Writing, json_list
from council_node.replication.generations import begin_generation, generation_of
from council_node.replication.mirrors.model import Mark
from council_node.replication.mirrors.protocol import AskRemovals, News, Page, Pull, Removal, Removals
from council_node.replication.rows import export
from council_node.replication.rows.model import Changes
from council_node.store import FellBehind
from council_node.store.events import latest_seq

LAST_SEQ = 2**63 - 1
# Any more arrive in the ordinary way, a moment later.
RETRACTIONS_AT_ONCE = 2000


def end_of_log(tx: Reading) -> Mark:
    position = latest_seq(tx.db)
    return Mark(life=generation_of(tx.db), position=position, stamp=stamp_at(tx, position))


def stamp_at(tx: Reading, position: int) -> int:
    """0 if that event is not in the log."""
    return int(tx.value("SELECT at FROM events WHERE seq = ?", (position,)) or 0)


def first_stamp_after(tx: Reading, position: int) -> int:
    return int(
        tx.value("SELECT at FROM events WHERE seq > ? ORDER BY seq LIMIT 1", (position,)) or clock.now()
    )


def has_lost(tx: Reading, mark: Mark) -> bool:
    """Whether a mirror has seen events of this generation that are not in the file: somebody put back an older one."""
    if mark.life != generation_of(tx.db) or not mark.stamp:
        return False
    return mark.position > latest_seq(tx.db) or stamp_at(tx, mark.position) not in (0, mark.stamp)


def note_rollback(tx: Writing, mark: Mark) -> None:
    if has_lost(tx, mark):
        begin_generation(tx.db, shared=0)


def public_among(tx: Reading, uids: Iterable[str]) -> set[str]:
    rows = tx.rows(
        "SELECT uid FROM rooms WHERE visibility = 'public' AND uid IN (SELECT value FROM json_each(?))",
        (json_list(uids),),
    )
    return {uid for (uid,) in rows}


def read_news(tx: Reading, pull: Pull, position: int, uids: Container[str], format: int) -> News:
    try:
        changes = export.changes_since(tx, position, uids, format)
    except FellBehind:
        end = end_of_log(tx)
        return News(
            changes=Changes(position=end.position), stamp=end.stamp, as_of=clock.now(), fell_behind=True
        )
    stamp = stamp_at(tx, changes.position)
    # Pages wait for the changes to catch up, so that a room is exact from its last page on.
    if changes.more:
        return News(changes=changes, stamp=stamp, as_of=stamp)
    withdrawn = {*changes.withdrawn, *(uid for uid in pull.fetch if not export.is_public(tx, uid))}
    return News(
        changes=changes.model_copy(update={"withdrawn": sorted(withdrawn)}),
        stamp=stamp,
        as_of=clock.now(),
        pages=_pages(tx, pull, format, skipping={*withdrawn, *changes.afresh}),
    )


def read_removals(tx: Reading, asked: AskRemovals) -> Removals:
    retracted = """SELECT id, retracted_at, retracted_by FROM messages
                   WHERE room_uid = ? AND retracted_at >= ? LIMIT ?"""
    return Removals(
        rooms=[
            Removal(
                uid=uid,
                gaps=_gaps(tx, uid),
                retracted=[tuple(row) for row in tx.rows(retracted, (uid, asked.since, RETRACTIONS_AT_ONCE))],
            )
            for uid in sorted(public_among(tx, asked.uids))
        ]
    )


def _pages(tx: Reading, pull: Pull, format: int, skipping: set[str]) -> list[Page]:
    """Many small rooms go together. Only the last can be left unfinished."""
    pages, rows, characters = [], 0, 0
    for uid in pull.fetch:
        if uid in skipping:
            break
        bookmark = pull.bookmark if uid == pull.fetch[0] else None
        snapshot = export.snapshot_page(tx, uid, bookmark, format)
        pages.append(Page(uid=uid, snapshot=snapshot, gaps=[] if bookmark else _gaps(tx, uid)))
        rows += sum(len(part.rows) for part in snapshot.parts)
        characters += sum(export.size_of(row) for part in snapshot.parts for row in part.rows)
        if snapshot.next or rows >= export.PAGE_ROWS or characters >= export.PAGE_CHARACTERS:
            break
    return pages


def _gaps(tx: Reading, uid: str) -> list[tuple[int, int]]:
    """They tell what was purged or moved out without any log, since a number is never used again."""
    rows = tx.rows(
        f"""SELECT seq + 1, following - 1 FROM (
                SELECT seq, lead(seq, 1, {LAST_SEQ}) OVER (ORDER BY seq) AS following
                FROM (SELECT 0 AS seq UNION ALL SELECT seq FROM messages WHERE room_uid = ?))
            WHERE following > seq + 1""",
        (uid,),
    )
    return [(first, last) for first, last in rows]
