import sqlite3
from contextlib import closing

from council_node.core.caller import Caller, Scope
from council_node.core.visibility import Sight


def test_a_scope_with_no_rooms_left_finds_nothing_through_a_partial_index():
    """A mirror is asked so when all the rooms that it was to answer for have moved."""
    sight = Sight(Caller(role="operator", scope=Scope(copy_of="laptop", only=[])))
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(
            """CREATE TABLE rooms (uid, visibility, stopped);
               CREATE INDEX stopped ON rooms (uid) WHERE stopped;
               INSERT INTO rooms VALUES ('a', 'public', 1);"""
        )
        query = f"SELECT uid FROM rooms r INDEXED BY stopped WHERE stopped AND {sight.room()}"
        assert db.execute(query).fetchall() == []
