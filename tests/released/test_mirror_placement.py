"""The release places each room's mirrors by itself, and an upgrade gathers them by owner."""

import sqlite3
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.mirrors import differences, mirror_file, select
from tests.support.nodes import wait_for_mesh
from tests.support.released import mixed_mesh, upgrade
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

ROOMS = [f"design-{number}" for number in range(16)]


def rooms_in(file):
    with suppress(sqlite3.Error):
        return set(select(file, "SELECT r.id FROM rooms r JOIN messages m ON m.room_uid = r.uid"))
    return set()


def test_rooms_keep_their_copies_while_an_upgrade_gathers_them(nodes):
    [owner, *others] = cluster = mixed_mesh(nodes, released=["alder", "birch", "cedar", "damson"], mirrors=2)
    files = [mirror_file(it.data_dir, owner.data_dir) for it in others]
    for room in ROOMS:
        owner.call("create_room", id=room)
        owner.call("post_to_room", room_id=room, author="ann", message="quince")
    done = threading.Event()

    def copies():
        return Counter(room for file in files for room in rooms_in(file))

    def watch():
        while not done.wait(0.05):
            # One look may catch a file as it is opened, or pass a copy that is on the move.
            assert any(all(seen[it] >= 2 for it in ROOMS) for seen in (copies() for _ in range(20)))

    wait_until(lambda: copies() == dict.fromkeys(ROOMS, 2), "two copies of each room")
    assert all(map(rooms_in, files))
    with ThreadPoolExecutor(1) as pool:
        watching = pool.submit(watch)
        try:
            for node in others[0], owner:
                upgrade(node)
                wait_for_mesh(*cluster)
            wait_until(lambda: sorted(len(rooms_in(it)) for it in files) == [0, 16, 16], "two holders")
        finally:
            done.set()
        watching.result()

    owner.call("post_to_room", room_id=ROOMS[0], author="ann", message="medlar")
    for holder in [node for node, file in zip(others, files, strict=True) if rooms_in(file)]:
        wait_until(lambda it=holder: not differences(it.data_dir, owner.data_dir), "whole copies")
