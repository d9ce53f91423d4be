"""Reading a public room's rows for a copy: all of them, or those that the event log names.

`format` is the data format of the node that they are for, if that may be earlier than ours.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterable, Sequence

from council_node.base.errors import RoomNotFound
from council_node.core.transaction import Reading
from council_node.replication.rows.model import Bookmark, Changes, Rows, SnapshotPage, Value
from council_node.replication.rows.tables import decoded, encoded, head_tables, listed, matching, unit_of
from council_node.store import FellBehind
from council_node.store.events import latest_seq
from council_node.store.formats import present_format, room_tables_at
from council_node.store.room_tables import RoomTable, RoomTables

PAGE_ROWS = 500
PAGE_CHARACTERS = 500_000
EVENTS_AT_ONCE = 2000
# A commit's changes go whole. If they are larger than this, their room is sent in pages instead.
MAX_CHANGED_CHARACTERS = 8_000_000

Key = tuple[Value, ...]
# By table and key: whether the row was ever deleted.
Touched = dict[str, dict[Key, bool]]


def is_public(tx: Reading, uid: str) -> bool:
    return tx.row("SELECT 1 FROM rooms WHERE uid = ? AND visibility = 'public'", (uid,)) is not None


def snapshot_page(
    tx: Reading, uid: str, bookmark: Bookmark | None = None, format: int | None = None
) -> SnapshotPage:
    if not is_public(tx, uid):
        raise RoomNotFound(uid)
    position, parts, rows_left = latest_seq(tx.db), [], PAGE_ROWS
    for name, table in _tables(tx, format).items():
        if name in head_tables(tx.hooks) or (bookmark and name < bookmark.table):
            continue
        after = bookmark.after if bookmark and name == bookmark.table else []
        part, last = stretch(tx, table, uid, after, rows_left)
        parts += [part] if part.rows else []
        if last:
            return SnapshotPage(position=position, parts=parts, next=Bookmark(table=name, after=last))
        rows_left -= len(part.rows)
    return SnapshotPage(position=position, parts=[*parts, *head_of(tx, uid, format)])


def head_of(tx: Reading, uid: str, format: int | None = None) -> list[Rows]:
    tables = _tables(tx, format)
    head = [tables[name] for name in head_tables(tx.hooks) if name in tables]
    parts = (_part(table, uid, _select(tx, table, uid)) for table in head)
    return [part for part in parts if part.rows]


def changes_since(tx: Reading, position: int, uids: Container[str], format: int | None = None) -> Changes:
    """Raises FellBehind if the log no longer reaches back that far, or does not reach that far yet."""
    reached, touched, afresh = _read_log(tx, position, uids)
    withdrawn = {uid for uid in {*touched, *afresh} if not is_public(tx, uid)}
    tables, characters = _tables(tx, format), 0
    parts: list[Rows] = []
    for uid in sorted(touched.keys() - withdrawn - afresh):
        own = [
            changed_rows(tx, tables[name], uid, keys)
            for name, keys in sorted(touched[uid].items())
            if name in tables
        ]
        size = sum(size_of(row) for part in own for row in part.rows)
        if characters + size > MAX_CHANGED_CHARACTERS:
            afresh.add(uid)
        else:
            parts += own
            characters += size
    return Changes(
        position=reached,
        more=reached < latest_seq(tx.db),
        parts=parts,
        withdrawn=sorted(withdrawn),
        afresh=sorted(afresh - withdrawn),
    )


def _tables(tx: Reading, format: int | None) -> dict[str, RoomTable]:
    return RoomTables.of(tx.db) if format is None or format >= present_format() else room_tables_at(format)


def _read_log(tx: Reading, position: int, uids: Container[str]) -> tuple[int, dict[str, Touched], set[str]]:
    if position != latest_seq(tx.db) and not tx.row("SELECT 1 FROM events WHERE seq = ?", (position + 1,)):
        raise FellBehind
    touched: dict[str, Touched] = defaultdict(lambda: defaultdict(dict))
    afresh: set[str] = set()
    named = 0
    for seq, notes in tx.db.execute(
        "SELECT seq, rows FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (position, EVENTS_AT_ONCE)
    ):
        position = seq
        for uid, entries in json.loads(notes or "{}").items():
            if uid not in uids:
                continue
            if entries is None:
                afresh.add(uid)
            for table, deleted, *key in entries or ():
                keys = touched[uid][table]
                named += tuple(key) not in keys
                keys[tuple(key)] = bool(deleted) or keys.get(tuple(key), False)
        if named >= PAGE_ROWS:
            break
    return position, touched, afresh


def changed_rows(tx: Reading, table: RoomTable, uid: str, keys: dict[Key, bool]) -> Rows:
    unit, found, gone = unit_of(table), [], []
    if unit != table.key:
        keys = {key[: len(unit)]: True for key in keys}
    for key, deleted in keys.items():
        rows = _select(tx, table, uid, matching(unit), decoded(table, unit, key)).fetchall()
        found += rows
        # A row that was deleted and stored again has gone to the end of its list.
        if deleted or not rows:
            gone.append(key)
    found.sort(key=lambda row: tuple(row[len(table.columns) :]))
    return _part(table, uid, found, gone)


def stretch(
    tx: Reading,
    table: RoomTable,
    uid: str,
    after: Sequence[Value],
    limit: int = PAGE_ROWS,
    condition: str = "1",
) -> tuple[Rows, list[Value] | None]:
    """Some rows, and where to go on from if there may be more."""
    order = _order(table)
    following = f"({listed(order)}) > ({', '.join('?' * len(order))})" if after else "1"
    rows, characters = [], 0
    for row in _select(
        tx, table, uid, f"({condition}) AND {following}", decoded(table, order, after) if after else ()
    ):
        rows.append(row)
        characters += size_of(row)
        if len(rows) == limit or characters >= PAGE_CHARACTERS:
            return _part(table, uid, rows), encoded(row[len(table.columns) :])
    return _part(table, uid, rows), None


def _order(table: RoomTable) -> tuple[str, ...]:
    """Some lists are in the order of their rowids, so a copy stores its rows in that order."""
    if table.name == "messages":
        return ("seq",)
    rest = tuple(column for column in table.key if column != table.room_column)
    return ("rowid",) if table.has_rowid else rest or table.key


def _select(
    tx: Reading, table: RoomTable, uid: str, condition: str = "1", parameters: Sequence[object] = ()
) -> sqlite3.Cursor:
    """Each row's columns, and then those that order it."""
    rule, order = tx.sight.copy_rule(table.name), listed(_order(table))
    return tx.db.execute(
        f"""SELECT {rule.selecting(*table.columns)}, {order} FROM {table.name} t
            WHERE {table.room_column} = ? AND {condition} AND {rule.row} ORDER BY {order}""",
        (uid, *parameters),
    )


def _part(table: RoomTable, uid: str, rows: Iterable[sqlite3.Row], gone: Iterable[Key] = ()) -> Rows:
    values = [encoded(row[: len(table.columns)]) for row in rows]
    return Rows(uid=uid, table=table.name, gone=[*map(list, gone)], columns=[*table.columns], rows=values)


def size_of(row: Iterable[object]) -> int:
    return sum([len(value) for value in row if isinstance(value, str)])
