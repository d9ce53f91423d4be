"""Data formats. A format is the number of a migration, so what each one holds is read from the migrations."""

from contextlib import closing
from functools import cache

from council_node.store.database import blank_database, migrations
from council_node.store.room_tables import RoomTable, room_tables

# Of the first release, which tells nobody its format.
FIRST_FORMAT = 24
# For what the first release lacks, and that needed no format of its own.
AFTER_FIRST_FORMAT = FIRST_FORMAT + 1


@cache
def present_format() -> int:
    return len(migrations())


def room_tables_at(format: int) -> dict[str, RoomTable]:
    """Of a later format than ours, the part that we know."""
    return _room_tables_at(min(format, present_format()))


@cache
def _room_tables_at(format: int) -> dict[str, RoomTable]:
    with closing(blank_database(format)) as db:
        return room_tables(db)
