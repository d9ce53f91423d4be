"""Every write reaches a mirror, and nothing private does. A tool joins through its declared examples."""

import pytest

from council_node.app import catalog
from council_node.store.folder import DATABASE_FILE
from tests.support.mirrors import differences, holds_text, mirror_file, public_rooms, select
from tests.support.nodes import unique
from tests.support.waiting import wait_until
from tests.support.world import World
from tests.system.test_contract import CASES

WRITES = [case for case in CASES if catalog().tools[case.values[0]].writes]
# These change who the owner is: see the tests of custody.
MOVES_ROOMS = {"transfer_room", "drain_node", "adopt_node"}


@pytest.fixture(scope="module")
def pair(module_nodes):
    return module_nodes.mesh("alder", "birch", mirrors=1)


def wait_until_level(owner, holder):
    seen = []

    def level():
        seen[:] = differences(holder.data_dir, owner.data_dir)
        return not seen

    try:
        wait_until(level, "the mirror to equal its owner")
    finally:
        assert not seen


def test_every_write_reaches_the_mirror_table_for_table(pair):
    owner, holder = pair
    database = owner.data_dir / DATABASE_FILE
    played = []
    for case in WRITES:
        tool, example = case.values
        if tool not in MOVES_ROOMS:
            played.append((tool, World(owner).substitute(example)))
    # From here on nothing is copied by a snapshot, unless the tool itself makes the room.
    wait_until_level(owner, holder)
    assert len(public_rooms(database)) >= 2 * len(played)

    for tool, arguments in played:
        owner.call(tool, **arguments)
    # What points into a private room is left out of copies, and must come back with the room.
    for room in select(database, "SELECT id FROM rooms WHERE visibility = 'private' AND kind != 'matter'"):
        owner.call("update_room", room_id=room, visibility="public")
    wait_until_level(owner, holder)
    assert "Cannot mirror" not in holder.log


def test_what_is_private_or_taken_back_is_not_in_the_mirrors_files(pair):
    owner, holder = pair
    private, purged, deleted, hidden = (unique("canary").replace("-", "") for _ in range(4))
    secret = World(owner, visibility="private", canary=private)
    doomed, shy = World(owner, canary=deleted), World(owner, canary=hidden)
    kept = owner.call("create_room", id=unique(), related_rooms=[secret.room])["room"]
    slip = owner.call("post_to_room", room_id=kept["id"], author="ada", message=purged)["message_id"]
    owner.call("link_messages", from_id=slip, to_id=secret.message_ids[0], relation="refines")
    for text in (purged, deleted, hidden):
        wait_until(lambda text=text: holds_text(holder.data_dir, text), "the copy")
    for text in (private, secret.room, secret.message_ids[0]):
        assert not holds_text(holder.data_dir, text)

    owner.call("delete_messages", message_ids=[slip], purge=True)
    for room in (doomed.room, doomed.second_room):
        owner.call("delete_room", room_id=room)
    for room in (shy.room, shy.second_room):
        owner.call("update_room", room_id=room, visibility="private")

    for text in (purged, deleted, hidden):
        wait_until(lambda text=text: not holds_text(holder.data_dir, text), "the text to leave the mirror")
    copy = mirror_file(holder.data_dir, owner.data_dir)
    assert kept["uid"] in public_rooms(copy)
    assert [path.stat().st_mode & 0o077 for path in (copy, copy.parent, copy.parent.parent)] == [0, 0, 0]
