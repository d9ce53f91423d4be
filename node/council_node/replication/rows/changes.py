"""Reading what a former owner, or its mirror, has of a table: each change with its version, a page at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from council_node.base.errors import RoomNotFound
from council_node.base.model import Model
from council_node.core.transaction import Reading
from council_node.replication.rows.export import PAGE_CHARACTERS, is_public, size_of, stretch
from council_node.replication.rows.model import Value
from council_node.rooms.merge_rules import Merge, Row, Rule
from council_node.rooms.row_versions import digest_of
from council_node.store.room_tables import RoomTable

CHANGES_AT_ONCE = 200


class Version(Model):
    """A row of `row_versions`."""

    unit: str
    digest: str
    part: str
    epoch: int
    node: str
    position: int
    removed: bool
    author: str


class Change(Model):
    # None under the rule `MAXIMUM`, which needs none.
    version: Version | None = None
    # None if it was removed.
    row: dict[str, Value] | None = None


class Page(NamedTuple):
    changes: list[Change]
    # Where to go on from, if there may be more.
    next: list[Value] | None


def changes_in(tx: Reading, merge: Merge, table: RoomTable, uid: str, after: list[Value]) -> Page:
    if not is_public(tx, uid):
        raise RoomNotFound(uid)
    if merge.rule is Rule.MAXIMUM:
        part, last = stretch(tx, table, uid, after, condition=merge.when.format(row="t"))
        return Page([Change(row=dict(zip(part.columns, row, strict=True))) for row in part.rows], last)
    changes, characters = [], 0
    for count, version in enumerate(_latest_versions(tx, table, uid, after), 1):
        row = None if version.removed else find_row(tx, merge, table, uid, version, to_copy=True)
        if row or version.removed:
            changes.append(Change(version=version, row=row))
        characters += size_of(row.values() if row else ())
        if count == CHANGES_AT_ONCE or characters >= PAGE_CHARACTERS:
            return Page(changes, [version.unit, version.digest, version.part])
    return Page(changes, None)


def find_row(
    tx: Reading, merge: Merge, table: RoomTable, uid: str, version: Version, *, to_copy: bool = False
) -> Row | None:
    rule = tx.sight.copy_rule(table.name)
    columns = table.columns
    if merge.comes_by_itself:
        columns = (*table.key, *(column for part in merge.parts for column in part))
    rows = tx.rows(
        f"""SELECT {rule.selecting(*columns)} FROM {table.name} t
            WHERE "{table.key[0]}" = ? AND +{table.room_column} = ? AND {rule.row if to_copy else 1}""",
        (version.unit, uid),
    )
    found = (dict(zip(columns, row, strict=True)) for row in rows)
    return next((it for it in found if digest_of(*(it[key] for key in table.key)) == version.digest), None)


def _latest_versions(tx: Reading, table: RoomTable, uid: str, after: list[Value]) -> Iterator[Version]:
    rows = tx.rows(
        """SELECT * FROM row_versions v WHERE room_uid = ? AND of_table = ? AND (unit, digest, part) > (?, ?, ?)
           AND NOT EXISTS (SELECT 1 FROM row_versions w WHERE (w.room_uid, w.of_table, w.unit, w.digest, w.part)
               = (v.room_uid, v.of_table, v.unit, v.digest, v.part) AND (w.epoch, w.node) > (v.epoch, v.node))
           ORDER BY unit, digest, part LIMIT ?""",
        (uid, table.name, *(after or ("", "", "")), CHANGES_AT_ONCE),
    )
    return (Version(**{name: row[name] for name in Version.model_fields}) for row in rows)
