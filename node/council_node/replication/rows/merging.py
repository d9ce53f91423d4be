"""Merging another node's changes into a table, by the table's rule.

A change's version is stored in the transaction that merges or reports it, so one that comes again does nothing.
"""

from collections.abc import Sequence

from council_node.base.errors import Conflict, UnknownOperation
from council_node.core.transaction import Where, Writing
from council_node.replication.rows.changes import Change, Version, find_row
from council_node.replication.rows.model import Rows
from council_node.replication.rows.storing import table_for
from council_node.replication.rows.unmerged import Unmerged, described, report
from council_node.rooms.merge_rules import Merge, Refused, Row, Rule
from council_node.rooms.table import RoomRow

CHANGED_HERE = "It was changed on both nodes, and the other change stands."


class TableMerger:
    def __init__(self, tx: Writing, room: RoomRow, table: str) -> None:
        self._tx = tx
        self._room = room
        self._table = table_for(tx, Rows(uid=room.uid, table=table))
        self._merge = next(it for it in tx.hooks(Merge) if it.table == table)
        if not (self._merge.is_versioned or self._merge.rule is Rule.MAXIMUM):
            raise UnknownOperation(f"Node {tx.node.name} does not merge a room's {table}. Upgrade it.")
        self._unmerged: list[Unmerged] = []

    def merge(self, changes: Sequence[Change], shared_seq: int, *, last_try: bool) -> int:
        """Return how many were put off. What is in a change's way may be removed by a later one."""
        put_off = 0
        for change in changes:
            self._check(change.row)
            if change.version is None:
                self._advance(change.row or {}, shared_seq)
                continue
            try:
                self._take(change.version, change.row)
            except Refused as refusal:
                if last_try:
                    self._report(change.version, change.row, None, str(refusal))
                    self._remember(change.version)
                else:
                    put_off += 1
        report(self._tx, self._room, self._unmerged)
        return put_off

    def _check(self, row: Row | None) -> None:
        if row:
            table_for(self._tx, Rows(uid=self._room.uid, table=self._table.name, columns=[*row]))
            if row.get(self._table.room_column, self._room.uid) != self._room.uid:
                raise Conflict("A copy of one room held rows of another, and was not stored.")

    def _advance(self, theirs: Row, shared_seq: int) -> None:
        merge, tx = self._merge, self._tx
        if self._room_of_message(theirs) != self._room.uid and not self._may_yet_arrive(theirs):
            return
        if merge.seq:
            theirs = theirs | {merge.seq: min(theirs[merge.seq], shared_seq)}
        where = self._where(theirs)
        ours = next(tx.records(f"SELECT * FROM {merge.table} WHERE {where}", where.parameters), None)
        if ours is None or merge.rank(theirs) > merge.rank(ours):
            self._store(theirs, ours, merge.parts[0] if merge.parts else ())

    def _take(self, version: Version, theirs: Row | None) -> None:
        known = self._versions(version)
        if known.get((version.epoch, version.node), 0) >= version.position:
            return
        merge, part = self._merge, version.part
        ours = find_row(self._tx, merge, self._table, self._room.uid, version)
        room_uid = self._room_of_message(theirs) if theirs else self._room.uid
        differs = merge.differs(part, theirs, ours) if theirs and ours else bool(theirs or ours)
        if not differs or room_uid is None or (ours is None and merge.comes_by_itself):
            pass
        elif room_uid != self._room.uid:
            self._report(version, theirs, ours, "Its message has moved to another room.")
        elif merge.rule is Rule.OWNER_WINS:
            self._report(version, theirs, ours, "The room went on without it.")
        else:
            self._choose(version, theirs, ours, merge.columns_of(part), max(known, default=(0, "")))
        self._remember(version)

    def _choose(
        self,
        version: Version,
        theirs: Row | None,
        ours: Row | None,
        columns: Sequence[str],
        last: tuple[int, str],
    ) -> None:
        """`last` is the last owner that is known here to have changed it."""
        merge, part = self._merge, version.part
        is_later = (version.epoch, version.node) >= last
        if is_later or (theirs and ours and merge.prefers(part, theirs, ours)):
            if theirs is None:
                assert ours
                where = self._where(ours)
                self._tx.execute(f"DELETE FROM {merge.table} WHERE {where}", where.parameters)
                merge.merged(self._tx, self._room, ours)
            elif admitted := merge.admit(self._tx, self._room, part, theirs, ours):
                self._store(admitted, ours, columns)
                if not is_later:
                    author = self._author_of(version, last)
                    self._report(version.model_copy(update={"author": author}), ours, admitted, CHANGED_HERE)
        else:
            self._report(version, theirs, ours, CHANGED_HERE)

    def _store(self, row: Row, ours: Row | None, columns: Sequence[str]) -> None:
        merge, tx = self._merge, self._tx
        changes = {column: row[column] for column in columns}
        if ours is None:
            marks = ", ".join("?" * len(row))
            tx.execute(
                f"INSERT OR IGNORE INTO {merge.table} ({', '.join(row)}) VALUES ({marks})", [*row.values()]
            )
        elif not merge.update(tx, self._room, ours, changes):
            tx.update(merge.table, self._where(row), **changes)
        merge.merged(tx, self._room, row)

    def _room_of_message(self, row: Row) -> str | None:
        """None if the row's message is gone."""
        if not self._merge.message:
            return self._room.uid
        uid: str | None = self._tx.value(
            "SELECT room_uid FROM messages WHERE id = ?", (row[self._merge.message],)
        )
        return uid

    def _may_yet_arrive(self, row: Row) -> bool:
        """Mail can be acknowledged while its message still waits in an outbox, or at another former owner."""
        assert self._merge.message
        return not self._tx.row(
            "SELECT 1 FROM messages WHERE id = ?1 UNION ALL SELECT 1 FROM departures WHERE (room_uid, id) = (?2, ?1)",
            (row[self._merge.message], self._room.uid),
        )

    def _where(self, row: Row) -> Where:
        where = Where.of(f"+{self._table.room_column} = ?", self._room.uid)
        for column in self._table.key:
            where.add(f'"{column}" = ?', row[column])
        return where

    def _of_part(self, version: Version) -> Where:
        key = (self._room.uid, self._table.name, version.unit, version.digest, version.part)
        return Where.of("(room_uid, of_table, unit, digest, part) = (?, ?, ?, ?, ?)", *key)

    def _versions(self, version: Version) -> dict[tuple[int, str], int]:
        where = self._of_part(version)
        rows = self._tx.rows(
            f"SELECT epoch, node, position FROM row_versions WHERE {where}", where.parameters
        )
        return {(epoch, node): position for epoch, node, position in rows}

    def _author_of(self, version: Version, owner: tuple[int, str]) -> str:
        where = self._of_part(version)
        where.add("(epoch, node) = (?, ?)", *owner)
        return str(self._tx.value(f"SELECT author FROM row_versions WHERE {where}", where.parameters))

    def _remember(self, version: Version) -> None:
        self._tx.insert(
            "row_versions", replace=True, room_uid=self._room.uid, of_table=self._table.name, **dict(version)
        )

    def _report(self, version: Version, lost: Row | None, standing: Row | None, why: str) -> None:
        tx = self._tx
        if lost and any(it.reports_for(tx, self._room, self._merge.table, lost) for it in tx.hooks(Merge)):
            return
        if unmerged := described(self._merge, version, lost, standing, why):
            self._unmerged.append(unmerged)
