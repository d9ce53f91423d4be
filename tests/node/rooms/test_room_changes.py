"""Updating, hiding, renaming and deleting rooms, from their own node and from another."""

import sqlite3
from contextlib import closing

import pytest

from council_node.store.folder import DATABASE_FILE
from tests.support.nodes import unique
from tests.support.rooms import Room


def stored(node, sql, *parameters):
    with closing(sqlite3.connect(f"file:{node.data_dir / DATABASE_FILE}?mode=ro", uri=True)) as db:
        return db.execute(sql, parameters).fetchall()


@pytest.mark.parametrize(
    ("change", "tags"),
    [
        ({"add_tags": "c,a"}, ["a", "b", "c"]),
        ({"add_tags": "c", "remove_tags": "c,a,b"}, []),
        ({"tags": "z", "add_tags": "c", "remove_tags": "z"}, ["z"]),
    ],
)
def test_tags_replace_and_removal_beats_addition(node, change, tags):
    room = Room(node, tags="a,b")
    room.call("update_room", **change)
    assert room.details()["tags"] == tags


def test_an_update_needs_a_target_and_a_change(node, room):
    assert "where_project" in node.refusal("update_room", topic="x").message
    assert "something to change" in node.refusal("update_room", room_id=room.id).message
    assert node.refusal("update_room", room_id=unique(), topic="x").code == "room_not_found"
    assert (
        "exactly one" in node.refusal("bulk_visibility", visibility="public", all=True, project="x").message
    )


def test_anonymous_read_goes_on_and_off(room):
    for wanted in (True, False):
        room.call("update_room", anonymous_read=wanted)
        assert room.details()["anonymous_read"] is wanted


def test_a_project_spans_nodes_but_not_their_private_rooms(node, peer):
    old, new, absent = unique("project"), unique("project"), unique()
    rooms = [Room(node, project=old, visibility="private"), Room(peer, project=old)]
    hidden = Room(peer, project=old, visibility="private")

    updated = node.call("update_room", where_project=old, room_ids=[absent], topic="Moved")
    renamed = node.call("rename_project", **{"from": old.upper(), "to": new})

    assert [failure["item"] for failure in updated["failures"]] == [absent]
    assert renamed["by_node"] == {node.name: 1, peer.name: 1}
    assert [(room.details()["topic"], room.details()["project"]) for room in [*rooms, hidden]] == [
        ("Moved", new),
        ("Moved", new),
        ("", old),
    ]


def test_a_room_made_private_through_a_peer_answers_and_then_is_gone(node, peer, room):
    reply = peer.say("update_room", room_id=room.id, visibility="private", topic="Quiet")

    assert f"only node {node.name} can see it" in reply.text
    assert room.details()["topic"] == "Quiet"
    assert peer.refusal("read_room", room_id=room.id).code == "room_not_found"


def test_a_private_room_is_published_only_under_a_free_name(node, peer):
    far = Room(peer)
    free, clashing = (
        Room(node, visibility="private", related_rooms=[far.id]),
        Room(node, visibility="private"),
    )
    Room(peer, id=clashing.id)

    answer = node.call("bulk_visibility", visibility="public", room_ids=[free.id, clashing.id])

    [failure] = answer["failures"]
    assert (failure["item"], failure["code"]) == (clashing.id, "conflict")
    assert peer.name in failure["message"]
    assert clashing.details()["visibility"] == "private"
    assert peer.refusal("create_room", id=free.id).code == "room_taken"
    assert far.details()["related_rooms"] == [free.id]


def test_a_private_name_is_not_put_in_a_peers_list(node, peer):
    secret, far = Room(node, visibility="private"), Room(peer)
    assert "private" in node.refusal("update_room", room_id=far.id, related_rooms=[secret.id]).message
    assert far.details()["related_rooms"] == []


def test_a_list_that_named_a_room_in_advance_hides_it_once_private(node, peer):
    later = unique()
    lister = Room(node, related_rooms=[later])
    Room(node, id=later).call("update_room", visibility="private")
    assert peer.call("read_room", room_id=lister.id)["room"]["related_rooms"] == []


@pytest.mark.slow
def test_all_means_this_node(nodes):
    here, there = nodes.mesh("alder", "birch")
    rooms = [Room(here), Room(there)]
    assert (
        "Made 1 room private on this node" in here.say("bulk_visibility", visibility="private", all=True).text
    )
    assert [room.details()["visibility"] for room in rooms] == ["private", "public"]


def test_deleting_leaves_no_row_word_or_mention_of_the_name(node, peer):
    near, far = Room(node), Room(peer)
    room = Room(node, related_rooms=[near.id, far.id])
    uid, word = room.details()["uid"], unique("word").replace("-", "")
    parent = far.post("Asked elsewhere")
    posted = room.post(f"{word} 東京", mentions=["codex"], reply_to=parent)
    assert stored(peer, "SELECT 1 FROM links WHERE other_id = ?", posted)
    assert node.call("search_messages", query=word)["hits"]
    assert stored(node, "SELECT 1 FROM message_words(?)", word)

    first = room.call("delete_room", request_id="once")

    assert room.call("delete_room", request_id="once") == first
    assert first["message_count"] == 1
    assert not stored(node, "SELECT 1 FROM message_words(?)", word)
    for table in ("messages", "mentions", "room_tallies", "room_relations"):
        assert not stored(node, f"SELECT 1 FROM {table} WHERE room_uid = ?", uid)
    assert not stored(peer, "SELECT 1 FROM links WHERE other_id = ?", posted)
    assert near.details()["related_rooms"] == far.details()["related_rooms"] == []
    assert Room(peer, id=room.id).details()["node"] == peer.name


def test_a_peer_without_a_key_destroys_nothing(node, peer, room):
    for tool, more in (("delete_room", {}), ("archive_room", {"delete": True})):
        refusal = peer.refusal(tool, room_id=room.id, **more)
        assert (refusal.code, refusal.error["owner"]) == ("forbidden", node.name)
    bulk = peer.call("bulk_status_update", room_ids=[room.id], status="resolved", auto_archive_days=1)

    assert [failure["code"] for failure in bulk["failures"]] == ["forbidden"]
    assert room.details()["status"] == "active"
    assert node.refusal("read_archive", room_id=room.id).code == "not_found"


def test_auto_archive_takes_only_idle_rooms(node):
    empty, busy, closed = Room(node), Room(node), Room(node)
    busy.post("Still here")
    closing = {"status": "resolved", "auto_archive_days": 7}

    answer = node.call("bulk_status_update", room_ids=[empty.id, busy.id], **closing)
    node.call("bulk_status_update", room_ids=[closed.id], message="Done", author="claude", **closing)

    assert [room["archived_and_deleted"] for room in answer["rooms"]] == [True, False]
    assert empty.call("read_archive")["room"]["status"] == "resolved"
    assert closed.texts(message_type="decision") == ["Done"]
    for bad in ({"auto_archive_days": -1}, {"message": "No author"}):
        assert node.refusal("bulk_status_update", room_ids=[busy.id], status="paused", **bad).status == 400
