"""A restore among real processes, of which the mirror may run the last release."""

import shutil

import pytest

from tests.support.mirrors import differences
from tests.support.released import mixed_mesh
from tests.support.restoring import restore
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def post(node, text, room="log"):
    return node.call("post_to_room", room_id=room, author="ada", message=text)["message_id"]


def transcript(node, room="log"):
    return node.say("read_transcript", room_id=room).text


@pytest.mark.parametrize("first", ["owner", "mirror"])
@pytest.mark.parametrize("release", ["current", "released"])
def test_the_first_answers_after_a_restore_have_all_that_the_mirror_knew(nodes, tmp_path, release, first):
    if release == "released":
        mirror, owner = mixed_mesh(nodes, released=["mirror"], current=["owner"], mirrors=1)
    else:
        mirror, owner = nodes.mesh("mirror", "owner", mirrors=1)
    operator, backup = owner.with_key(owner.operator_key), tmp_path / "backup.db"
    for room in ("log", "salaries"):
        owner.call("create_room", id=room)
    leaked = post(owner, "hunter2")
    contractor = owner.with_key(operator.call("add_key", name="contractor")["key"])
    operator.call("back_up_node", path=str(backup))

    post(owner, "afterwards")
    operator.call("delete_messages", message_ids=[leaked], purge=True)
    operator.call("revoke_key", name="contractor")
    operator.call("update_room", room_id="salaries", visibility="private")
    owner.call("create_room", id="newer")
    post(owner, "in a newer room", "newer")
    wait_until(lambda: not differences(mirror.data_dir, owner.data_dir), "the mirror to be level")
    mirror.stop()
    owner.stop()
    shutil.rmtree(owner.data_dir)
    restore(backup, owner.data_dir)
    for node in (owner, mirror) if first == "owner" else (mirror, owner):
        node.launch()
    owner.wait_ready()

    assert contractor.refusal("list_rooms").status == 401
    mirror.wait_ready()
    for node in (owner, mirror):
        assert "afterwards" in transcript(node)
        assert "hunter2" not in transcript(node)
        assert "in a newer room" in transcript(node, "newer")
    assert mirror.refusal("read_transcript", room_id="salaries").status == 404
    post(owner, "figures", "salaries")
