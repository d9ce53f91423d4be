import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import pytest

from council_node.rooms.name_conflicts import names_after
from council_node.store.folder import DATABASE_FILE
from tests.support.cables import CabledMesh
from tests.support.nodes import start, unique, wait_for_mesh
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until

LONG_ID = "é" * 127


def messages(node, room_id):
    return node.call("read_transcript", room_id=room_id)["transcripts"][0]["messages"]


def said(node, room_id):
    return [it["content"] for it in messages(node, room_id) if it["author"] != "system"]


def notices(node, room_id):
    return [it["content"] for it in messages(node, room_id) if it["author"] == "system"]


def details(node, room_id):
    return node.call("read_room", room_id=room_id)["room"]


def wait_for_notices(node, room_id, count):
    wait_until(lambda: len(notices(node, room_id)) >= count, f"notices in {room_id}", ignoring=Refused)


def test_nodes_that_create_one_id_at_once_all_land_in_one_room(cluster):
    with ThreadPoolExecutor(6) as pool:
        for room_id in (unique() for _ in range(5)):
            calls = [pool.submit(node.call, "get_or_create_room", id=room_id) for node in cluster * 2]
            opened = [call.result() for call in calls]
            assert len({it["room"]["uid"] for it in opened}) == 1
            assert sum(it["created"] for it in opened) == 1


@pytest.mark.parametrize(
    ("tool", "arguments"), [("delete_room", {}), ("update_room", {"visibility": "private"})]
)
def test_a_caller_lands_in_a_room_while_the_one_of_that_id_goes(node, peer, tool, arguments):
    with ThreadPoolExecutor(1) as pool:
        for room in (Room(node) for _ in range(5)):
            going = pool.submit(room.call, tool, **arguments)
            wait_until(lambda id=room.id: peer.call("get_or_create_room", id=id)["created"])
            going.result()


def test_a_new_id_is_readable_and_within_the_limit():
    assert list(islice(names_after("design", "Ada's MacBook.local"), 2)) == [
        "design-ada-s-macbook-local",
        "design-ada-s-macbook-local-2",
    ]
    assert next(names_after("design", "???")) == "design-renamed"
    long = list(islice(names_after(LONG_ID, "木" * 80), 12))
    assert len(set(long)) == 12
    assert all(name.startswith("é") and len(name.encode()) <= 255 for name in long)


@pytest.fixture(scope="module")
def met(module_nodes):
    """Three nodes that worked alone, with the same ids, and then met."""
    alder, birch, cedar = all_three = [module_nodes.new(name) for name in ("alder", "birch", "cedar")]
    start(*all_three)
    for node in all_three:
        Room(node, id="plans").post(f"from {node.name}")
    Room(alder, id="design").post("from alder")
    ours = Room(birch, id="design")
    first = ours.post("first", request_id="one")
    ours.post("second", request_id="two", reply_to=first)
    ours.call("mark_read", cursor=first, agent="gemini")
    ours.call("archive_room")
    ours.call("signal_status", status="active")
    Room(birch, id="neighbour", related_rooms=["design"])
    birch.call("edit_notebook", action="create", notebook_id="work")
    birch.call("edit_notebook", action="add", notebook_id="work", kind="room_ref", ref_id="design")

    Room(cedar, id="design-birch")
    Room(birch, id="design-birch-2", visibility="private")
    Room(cedar, id="design", visibility="private").post("from cedar")
    Room(alder, id="secret", visibility="private").post("from alder")
    Room(birch, id="secret").post("from birch")
    Room(alder, id=LONG_ID)
    Room(birch, id=LONG_ID)

    for node in all_three:
        node.kill()
        node.env |= {"COUNCIL_COOKIE": module_nodes.cookie, "COUNCIL_SEEDS": alder.mesh_port.address}
    # Birch comes last, so that it knows of cedar's rooms by the time that it meets a namesake.
    start(alder, cedar)
    wait_for_mesh(alder, cedar)
    wait_for_notices(alder, "plans", 1)
    birch.start()
    wait_for_mesh(*all_three)
    for room_id, count in (("design", 1), ("plans", 2), (LONG_ID, 1)):
        wait_for_notices(alder, room_id, count)
    return SimpleNamespace(alder=alder, birch=birch, cedar=cedar, first=first)


def test_the_older_keeps_the_id_and_the_other_takes_a_free_one(met):
    for node in (met.alder, met.birch):
        assert said(node, "design") == ["from alder"]
        assert said(node, "design-birch-3") == ["first", "second"]
    assert details(met.alder, LONG_ID)["related_rooms"] == ["é" * 124 + "-birch"]


def test_each_gets_one_notice_and_a_relation(met):
    [kept], [renamed] = notices(met.birch, "design"), notices(met.alder, "design-birch-3")
    assert "now 'design-birch-3'" in kept
    assert "alder has an older room 'design'" in renamed
    assert details(met.birch, "design")["related_rooms"] == ["design-birch-3"]
    assert details(met.alder, "design-birch-3")["related_rooms"] == ["neighbour", "design"]


def test_three_claimants_end_as_three_rooms(met):
    assert said(met.cedar, "plans") == ["from alder"]
    assert len(notices(met.cedar, "plans")) == 2
    assert sorted(details(met.cedar, "plans")["related_rooms"]) == ["plans-birch", "plans-cedar"]
    for name in ("birch", "cedar"):
        assert said(met.alder, f"plans-{name}") == [f"from {name}"]
        assert len(notices(met.alder, f"plans-{name}")) == 1


def test_what_pointed_at_the_renamed_room_still_does(met):
    assert details(met.alder, "neighbour")["related_rooms"] == ["design-birch-3"]
    archive = met.alder.call("read_archive", room_id="design-birch-3")
    assert archive["room"]["id"] == "design-birch-3"
    assert [it["content"] for it in archive["messages"]] == ["first", "second"]

    add = {"action": "add", "notebook_id": "work", "kind": "room_ref", "ref_id": "design-birch-3"}
    met.birch.call("edit_notebook", **add)
    [entry] = met.alder.call("read_notebook", notebook_id="work")["outline"]["entries"]
    assert entry["ref_id"] == entry["room"]["id"] == "design-birch-3"

    digest = met.birch.call("get_digest", unread_only=True, agent="gemini")
    unread = {room["room_id"]: room["new_messages"] for room in digest["rooms"]}
    assert unread["design-birch-3"] == 2  # The second post and the notice.


@pytest.mark.parametrize("room_id", ["design", "design-birch-3"])
def test_a_repeated_post_is_not_doubled(met, room_id):
    for node in (met.alder, met.birch):
        post = {"room_id": room_id, "author": "claude"}
        again = node.call("post_to_room", **post, message="first", request_id="one")
        assert (again["message_id"], again["room_id"]) == (met.first, "design-birch-3")
        node.call("post_to_room", **post, message="second", request_id="two", reply_to=met.first)
    assert said(met.alder, "design") == ["from alder"]
    assert said(met.alder, "design-birch-3") == ["first", "second"]


def test_a_private_namesake_is_neither_touched_nor_revealed(met):
    for node, room_id in ((met.cedar, "design"), (met.alder, "secret"), (met.birch, "secret")):
        assert [it["content"] for it in messages(node, room_id)] == [f"from {node.name}"]
        assert details(node, room_id)["related_rooms"] == []


def test_a_crash_before_the_keeper_has_answered_doubles_no_notice(met):
    met.birch.kill()
    with closing(sqlite3.connect(met.birch.data_dir / DATABASE_FILE)) as db:
        with db:
            assert db.execute("UPDATE namesakes SET untold = 1").rowcount == 3
        met.birch.start()
        wait_until(lambda: not db.execute("SELECT 1 FROM namesakes WHERE untold").fetchall())
    assert len(notices(met.alder, "design")) == len(notices(met.alder, "design-birch-3")) == 1


@pytest.mark.slow
def test_a_partition_heals_into_two_whole_rooms_through_a_crash(nodes):
    with CabledMesh(nodes, "alder", "birch", "cedar") as mesh:
        alder, birch, cedar = mesh.nodes
        Room(cedar, id="far")
        with mesh.cut(*mesh.nodes):
            for node in mesh.nodes:
                node.wait_to_see(*(other for other in mesh.nodes if other is not node), state="dead")
            Room(alder, id="design").post("from alder")
            ours = Room(birch, id="design")
            ours.post("from birch", request_id="one")
            alder.freeze()  # So that the other two meet first.
        wait_for_mesh(birch, cedar)
        ours.call("update_room", related_rooms=["far"])
        assert details(cedar, "far")["related_rooms"] == ["design"]

        alder.thaw()
        wait_until(lambda: "Renamed room" in birch.log)
        birch.kill()
        birch.start()
        wait_for_mesh(*mesh.nodes)
        wait_for_notices(alder, "design", 1)
        wait_until(lambda: details(cedar, "far")["related_rooms"] == ["design-birch"])

        for node in mesh.nodes:
            node.call(
                "post_to_room", room_id="design", author="claude", message="from birch", request_id="one"
            )
            assert said(node, "design") == ["from alder"]
            assert said(node, "design-birch") == ["from birch"]
            assert len(notices(node, "design")) == len(notices(node, "design-birch")) == 1
