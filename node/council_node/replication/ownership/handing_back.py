"""What a former owner hands back of the columns that later data formats have added.

A room that was adopted from a copy in an earlier format never had them, so its new owner cannot have undone them.
"""

from dataclasses import replace
from typing import NamedTuple

from council_node.core.transaction import Reading, Writing
from council_node.replication.rows.additions import additions_between, additions_in_use, names_of
from council_node.replication.rows.export import Key, changed_rows
from council_node.replication.rows.model import Rows
from council_node.replication.rows.storing import table_for
from council_node.replication.rows.tables import decoded, matching
from council_node.rooms.merge_rules import Merge, Rule
from council_node.store.formats import FIRST_FORMAT, present_format, room_tables_at
from council_node.store.room_tables import RoomTable


class Remainder(NamedTuple):
    """What the former owner alone has. Each table is cut down to the columns that are to be sent."""

    values: list[RoomTable] = []
    # The names of what the new owner's format cannot store: what must wait for it, and what is given up.
    waiting: list[str] = []
    dropped: list[str] = []


def remainder_of(tx: Reading, uid: str, copied: int | None, successor: int) -> Remainder:
    """`copied` is the format of the adopted copy, if there was one, and `successor` that of the present owner."""
    if copied is None:
        return Remainder()
    unknown = additions_in_use(tx, uid, successor)
    if waiting := names_of(it for it in unknown if not it.droppable):
        return Remainder(waiting=waiting)
    tables, values = room_tables_at(successor), []
    derived = {it.table for it in tx.hooks(Merge) if it.rule is Rule.DERIVED}
    lacking = {(it.table, it.columns) for it in additions_between(tx.hooks, successor, present_format())}
    for addition in additions_in_use(tx, uid, copied):
        if (addition.table, addition.columns) in lacking:
            continue
        table = tables[addition.table]
        if addition.columns:
            values.append(replace(table, columns=(*table.key, *addition.columns)))
        elif addition.droppable and addition.table in derived:
            unknown.append(addition)
    return Remainder(values, dropped=names_of(unknown))


def values_of_posts(tx: Reading, uid: str, ids: list[str], successor: int) -> list[Rows]:
    """The columns that messages have gained since the first release, for which a `Post` has no fields."""
    table, first = (room_tables_at(it)["messages"] for it in (successor, FIRST_FORMAT))
    if not (later := [column for column in table.columns if column not in first.columns]):
        return []
    keys: dict[Key, bool] = {(message_id,): False for message_id in ids}
    return [changed_rows(tx, replace(table, columns=(*table.key, *later)), uid, keys)]


def merge_values(tx: Writing, uid: str, part: Rows) -> None:
    """Each row is a key, and then values. A column that has been set here stays as it is."""
    table = table_for(tx, part)
    rows, width = [decoded(table, part.columns, row) for row in part.rows], len(table.key)
    for place, column in enumerate(part.columns[width:], start=width):
        tx.db.executemany(
            f"""UPDATE {table.name} SET "{column}" = ?1
                WHERE "{column}" IS ({table.defaults[column]}) AND "{column}" IS NOT ?1
                  AND {matching(table.key)} AND {table.room_column} = ?""",
            [(row[place], *row[:width], uid) for row in rows],
        )
