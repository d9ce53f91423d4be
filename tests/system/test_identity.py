"""A copied data folder and an owner that freezes, on real processes."""

import shutil

import pytest

from tests.support.waiting import wait_until


def contents(node):
    return [message["content"] for message in node.call("get_messages", room_id="design")["messages"]]


def test_a_copied_data_folder_takes_no_writes(nodes):
    original, peer = nodes.mesh("alder", "birch")
    original.call("create_room", id="design")
    copy = nodes.new("clone", cookie=nodes.cookie)
    with original.frozen():
        shutil.copytree(original.data_dir, copy.data_dir)
    copy.start()

    wait_until(lambda: "data folders is a copy" in copy.log, "the copy to say why it stays out")
    assert "empty data folder" in copy.say("cluster_status").text
    assert "A copy of node alder" in peer.say("cluster_status").text
    assert copy.refusal("post_to_room", room_id="design", author="a", message="Lost.").code == "conflict"
    peer.call("post_to_room", room_id="design", author="a", message="Kept.")
    assert (contents(original), contents(copy)) == (["Kept."], [])


@pytest.mark.slow
def test_a_write_to_a_frozen_owner_is_repeated_under_the_id_in_the_error(nodes):
    owner, asked = nodes.mesh("alder", "birch")
    owner.call("create_room", id="design")
    posted = asked.call("post_to_room", room_id="design", author="a", message="Pin me.")["message_id"]
    # A post would be queued. Pinning is not, and a second time it unpins.
    pin = {"room_id": "design", "message_id": posted}
    with owner.frozen():
        reply = asked.say("pin_message", **pin)
    assert reply.is_error
    assert "unknown whether the write was applied" in reply.text

    request_id = reply.text.split("request_id='")[1].split("'")[0]
    wait_until(lambda: not asked.say("pin_message", **pin, request_id=request_id).is_error, "the repeat")
    assert owner.call("read_transcript", room_id="design")["transcripts"][0]["pinned"]["id"] == posted
