"""What reading and storing a copy's rows have in common."""

from collections.abc import Iterable, Sequence

from council_node.core.hooks import Hooks
from council_node.replication.rows.model import Value
from council_node.rooms.transfer_hooks import HeadTable
from council_node.store.room_tables import RoomTable


def head_tables(hooks: Hooks) -> list[str]:
    """A room's "head": the rows through which it is found. It comes last in a copy, and is dropped first."""
    return [*sorted(table.name for table in hooks(HeadTable)), "rooms"]


def listed(columns: Iterable[str]) -> str:
    return ", ".join(f'"{column}"' for column in columns)


def matching(columns: Iterable[str]) -> str:
    return " AND ".join(f'"{column}" = ?' for column in columns)


def unit_of(table: RoomTable) -> tuple[str, ...]:
    """The columns by which rows are replaced. Where a whole key could tell of a private room, its first."""
    return table.key[:1] if table.name in ("links", "room_relations") else table.key


def encoded(values: Iterable[Value | bytes]) -> list[Value]:
    return [value.hex() if isinstance(value, bytes) else value for value in values]


def decoded(table: RoomTable, columns: Sequence[str], values: Sequence[Value]) -> list[Value | bytes]:
    return [
        bytes.fromhex(value) if column in table.blobs and isinstance(value, str) else value
        for column, value in zip(columns, values, strict=True)
    ]
