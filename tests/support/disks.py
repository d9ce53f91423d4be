"""What nodes' data folders say about who owns and who copies each room. It asks no node."""

import sqlite3
from collections import defaultdict
from contextlib import closing
from typing import NamedTuple

from council_node.replication.mirrors.mirror_set import MIRRORS_FOLDER
from council_node.store.folder import DATABASE_FILE
from tests.support.copies import rows_by_room, tables_in_both
from tests.support.waiting import wait_until


class Owned(NamedTuple):
    uid: str
    name: str
    epoch: int
    fenced: bool


def select(database, query, parameters=()):
    with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True)) as db:
        return db.execute(query, parameters).fetchall()


def owned_in(folder):
    query = "SELECT uid, id, epoch, uid IN (SELECT uid FROM fences) FROM rooms"
    return [Owned(*row) for row in select(folder / DATABASE_FILE, query)]


def mirrors_in(folder):
    return sorted(folder.glob(f"{MIRRORS_FOLDER}/*/{DATABASE_FILE}"))


def message_ids_in(folder):
    """Of every post that could be had from this disk: in a room, in a whole copy, or in the outbox."""
    in_rooms = "SELECT m.id FROM messages m JOIN rooms r ON r.uid = m.room_uid"
    own = folder / DATABASE_FILE
    rows = [row for database in (own, *mirrors_in(folder)) for row in select(database, in_rooms)]
    return {message_id for (message_id,) in rows + select(own, "SELECT message_id FROM outbox")}


def wait_for_outboxes(folders, patience=60):
    """A busy machine needs longer to deliver a backlog, so only a standstill of `patience` seconds fails."""

    def queued():
        return sum(select(folder / DATABASE_FILE, "SELECT count(*) FROM outbox")[0][0] for folder in folders)

    while backlog := wait_until(lambda: [queued()], ignoring=sqlite3.Error)[0]:
        wait_until(
            lambda backlog=backlog: queued() < backlog,
            "an outbox to deliver",
            timeout=patience,
            ignoring=sqlite3.Error,
        )


def unsettled(folders, copies, *, mixed_releases=False):
    """How these disks are not yet as a quiet cluster leaves them."""
    owners, holders, problems = defaultdict(list), defaultdict(list), []
    for folder in folders:
        for room in owned_in(folder):
            owners[room.uid].append((folder, room))
        for mirror in mirrors_in(folder):
            for (uid,) in select(mirror, "SELECT uid FROM copies"):
                holders[uid].append(mirror)
        if select(folder / DATABASE_FILE, "SELECT 1 FROM outbox"):
            problems.append(f"Posts wait in {folder}")
    problems += [f"{holders[uid]} hold a room that has no owner" for uid in holders.keys() - owners.keys()]
    copied = defaultdict(dict)
    for uid, [(folder, room), *rivals] in owners.items():
        if rivals or room.fenced:
            problems.append(f"{room.name} has no single writable owner: {owners[uid]}")
        if len(holders[uid]) != copies:
            problems.append(f"{room.name} of {folder} is copied in {holders[uid]}")
        for mirror in holders[uid]:
            copied[folder / DATABASE_FILE, mirror][uid] = room.name
    # Comparing rows costs the most, so it waits until all else is in order.
    return problems or [
        it for pair, names in copied.items() for it in _differences(*pair, names, mixed_releases)
    ]


def _differences(database, mirror, names, mixed_releases):
    known = tables_in_both(database, mirror) if mixed_releases else None
    originals, copies = rows_by_room(database, names, known), rows_by_room(mirror, names, known)
    for uid, name in names.items():
        original, copy = originals[uid], copies[uid]
        if tables := [it for it in original | copy if original.get(it) != copy.get(it)]:
            yield f"{name} differs in {mirror}: {tables}"


class Reigns:
    """Every owner that each room has been seen to have, by epoch."""

    def __init__(self):
        self._owners, self._takers = defaultdict(set), defaultdict(set)

    def note(self, node_id, rooms):
        for uid, epoch in rooms:
            self._owners[uid, epoch].add(node_id)

    def note_takeover(self, node_id, uid):
        self._takers[uid].add(node_id)

    def note_folder(self, folder):
        [(node_id,)] = select(folder / DATABASE_FILE, "SELECT value FROM meta WHERE key = 'node_id'")
        self.note(node_id, [(room.uid, room.epoch) for room in owned_in(folder)])

    def shared(self):
        return {reign: owners for reign, owners in self._owners.items() if len(owners) > 1}

    def taken_over(self):
        return set(self._takers)

    def taken_over_twice(self):
        """The rooms that more than one node has adopted, or reclaimed from a lost node."""
        return {uid for uid, takers in self._takers.items() if len(takers) > 1}

    def successions(self):
        return len(self._owners) - len({uid for uid, _ in self._owners})
