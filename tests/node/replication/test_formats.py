"""What earlier data formats know of a room, as read from the migrations."""

import re
from contextlib import closing

from council_node.app import hooks
from council_node.core.hooks import Hooks
from council_node.replication.rows.additions import additions_between
from council_node.rooms.merge_rules import Merge
from council_node.rooms.transfer_hooks import Addition
from council_node.store.database import connect, migrations
from council_node.store.formats import FIRST_FORMAT, present_format, room_tables_at


def constraints(db, table):
    """The table's checks, and the columns of its unique indexes."""
    [(sql,)] = db.execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,))
    unique = db.execute(
        """SELECT group_concat(c.name) FROM pragma_index_list(?) i, pragma_index_info(i.name) c
           WHERE i."unique" GROUP BY i.name""",
        (table,),
    )
    return {*re.findall(r"CHECK (\((?:[^()]|\([^()]*\))*\))", sql)}, {columns for (columns,) in unique}


def test_migrations_only_add_to_the_tables_of_rooms():
    """Otherwise a node of one release would refuse the rows of another, and its mirror would stall."""
    first, present = room_tables_at(FIRST_FORMAT), room_tables_at(present_format())
    with closing(connect(":memory:")) as db:
        db.executescript("\n".join(migrations()[:FIRST_FORMAT]))
        before = {name: constraints(db, name) for name in first}
        db.executescript("\n".join(migrations()[FIRST_FORMAT:]))
        for name, table in first.items():
            (checks, unique), (old_checks, old_unique) = constraints(db, name), before[name]
            required = 'SELECT name FROM pragma_table_info(?) WHERE "notnull" AND dflt_value IS NULL'

            assert (present[name].key, unique) == (table.key, old_unique), name
            assert checks >= old_checks, name
            assert present[name].defaults.items() >= table.defaults.items(), name
            assert {column for (column,) in db.execute(required, (name,))} <= {*table.columns}, name


def test_what_is_not_declared_goes_by_its_name_and_may_not_be_dropped():
    declared = Hooks([Addition("rooms", "streaks", ("wake_streak",), droppable=True)])
    found = {it.called: it.droppable for it in additions_between(declared, 10, 11)}

    needed = ["deliveries", "followers", "messages.silenced", "rooms.wake_limit"]
    assert found == dict.fromkeys(needed, False) | {"streaks": True}
    assert additions_between(declared, 11, 10) == additions_between(declared, FIRST_FORMAT, 26) == []


def test_each_declaration_is_of_something_that_was_added():
    added = additions_between(hooks(), FIRST_FORMAT, present_format())
    for declared in hooks()(Addition):
        own = [it for it in added if (it.table, it.called) == (declared.table, declared.called)]
        assert own, declared
        assert {column for it in own for column in it.columns} == {*declared.columns}


def test_every_table_of_a_room_declares_one_merge_rule():
    assert sorted(it.table for it in hooks()(Merge)) == sorted(room_tables_at(present_format()))
