"""Three real nodes: a room outlives its owner's crash, and then its owner's disk."""

import shutil
import sqlite3

from tests.support.disks import unsettled
from tests.support.nodes import wait_for_mesh
from tests.support.rooms import Room
from tests.support.waiting import wait_until

BEFORE, AWAY, AFTER = "Rotate the keys monthly.", "Weekly would be safer.", "Weekly it is."


def wait_for_copies(*nodes):
    folders = [node.data_dir for node in nodes]
    wait_until(lambda: not unsettled(folders, len(nodes) - 1), "level mirrors", ignoring=sqlite3.Error)


def messages_at(node):
    [transcript] = node.call("read_transcript", room_id="design")["transcripts"]
    return [(message["id"], message["content"]) for message in transcript["messages"]]


def test_a_room_outlives_its_owner(nodes):
    alder, birch, cedar = nodes.mesh("alder", "birch", "cedar", mirrors=2)
    story = [(Room(alder, id="design").post(BEFORE), BEFORE)]
    wait_for_copies(alder, birch, cedar)

    alder.kill()
    for node in (birch, cedar):
        read = node.say("read_transcript", room_id="design").text
        assert BEFORE in read
        assert "alder" in read.partition("**Cluster Warning:**")[2].splitlines()[0]
        found = node.call("search_messages", query="monthly", cluster_wide=True)
        assert [hit["text"] for hit in found["hits"]] == [BEFORE]
    posted = birch.say("post_to_room", room_id="design", author="codex", message=AWAY).footer
    assert posted["queued"] is True
    assert AWAY in birch.say("read_transcript", room_id="design").text
    story.append((posted["message_id"], AWAY))

    alder.start()
    wait_for_copies(alder, birch, cedar)
    assert [messages_at(node) for node in (alder, birch, cedar)] == [story] * 3

    alder.stop()
    shutil.rmtree(alder.data_dir)
    birch.wait_to_see(alder, state="left")
    adopted = birch.cli("adopt", "alder", "--yes")
    assert adopted.returncode == 0, adopted.stderr
    assert "design" in adopted.stdout
    wait_for_mesh(birch, cedar)
    story.append(
        (cedar.call("post_to_room", room_id="design", author="codex", message=AFTER)["message_id"], AFTER)
    )
    wait_for_copies(birch, cedar)
    assert [messages_at(node) for node in (birch, cedar)] == [story] * 2
