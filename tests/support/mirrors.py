"""Looking into the files of mirrors."""

import sqlite3
from contextlib import closing

from council_node.store.folder import DATABASE_FILE
from council_node.store.formats import room_tables_at
from tests.support.copies import rows_by_room


def select(database, sql):
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
        return [value for (value,) in db.execute(sql)]


def mirror_file(holder_folder, owner_folder):
    [owner] = select(owner_folder / DATABASE_FILE, "SELECT value FROM meta WHERE key = 'node_id'")
    return holder_folder / "mirrors" / owner / DATABASE_FILE


def public_rooms(database):
    return set(select(database, "SELECT uid FROM rooms WHERE visibility = 'public'"))


def differences(holder_folder, owner_folder):
    """The (room, table) pairs in which a mirror differs from the owner, in what its format can hold."""
    original, copy = owner_folder / DATABASE_FILE, mirror_file(holder_folder, owner_folder)
    found = []
    try:
        uids = public_rooms(original) | set(select(copy, "SELECT uid FROM copies"))
        [version] = select(copy, "PRAGMA user_version")
        older = 0 < version < select(original, "PRAGMA user_version")[0]
        tables = room_tables_at(version) if older else None
        originals, copies = rows_by_room(original, uids, tables), rows_by_room(copy, uids, tables)
        for uid in uids:
            ours, theirs = originals[uid], copies[uid]
            found += [(uid, table) for table in {*ours, *theirs} if ours.get(table) != theirs.get(table)]
    except sqlite3.DatabaseError as error:
        return [(None, str(error))]
    return found


def holds_text(folder, text):
    try:
        return any(text.encode() in path.read_bytes() for path in folder.rglob("*") if path.is_file())
    except FileNotFoundError:
        return holds_text(folder, text)
