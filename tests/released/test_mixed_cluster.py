"""Nodes of the release and of the working tree share a mesh, and are upgraded one at a time."""

import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import httpx
import pytest

from tests.support.mirrors import holds_text
from tests.support.nodes import unique, wait_for_mesh
from tests.support.released import mixed_mesh, upgrade
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

POSTS_AT_MOST = 1000


def texts(node, room_id):
    found, page = [], None
    while True:
        answer = node.call("read_transcript", room_id=room_id, page=page)
        found += [message["content"] for message in answer["transcripts"][0]["messages"]]
        if not (page := answer["next_page"]):
            return found


def marked_post(room, *holders):
    """Post a text that is nowhere else, and wait until each holder's mirror has it."""
    text = unique("mark").replace("-", "")
    message_id = room.post(text)
    for holder in holders:
        wait_until(lambda it=holder: holds_text(it.data_dir, text), f"the mirror on {holder.name}")
    return text, message_id


@pytest.fixture(scope="module")
def both(module_nodes):
    return mixed_mesh(module_nodes, released=["old"], current=["new"], mirrors=1)


@pytest.fixture(params=["the release owns", "the working tree owns"])
def pair(request, both):
    """An owner, and a node of the other release."""
    wait_for_mesh(*both)
    return both if request.param == "the release owns" else both[::-1]


def test_calls_are_forwarded_and_gathered(pair):
    owner, other = pair
    room, agent, word = Room(owner), unique("bo"), unique("word")
    post = {"room_id": room.id, "author": "ada", "message": f"@{agent} {word}", "request_id": "once"}

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(other.call, "check_inbox", author=agent, wait_seconds=30)
        posted = other.call("post_to_room", **post)
        assert waiting.result()["count"] == 1
    other.call("update_message", message_id=room.post("Draft"), content="Final")
    other.call("claim", room_id=room.id, author="ada", task="docs")

    assert owner.call("post_to_room", **post)["message_id"] == posted["message_id"]
    assert texts(other, room.id) == texts(owner, room.id) == [post["message"], "Final"]
    assert owner.refusal("claim", room_id=room.id, author="cy", task="docs").status == 409
    assert other.refusal("create_room", id=room.id).code == "room_taken"
    found = other.call("search_messages", query=word, cluster_wide=True)
    assert ([hit["room_id"] for hit in found["hits"]], found["warnings"]) == ([room.id], [])


def test_a_mirror_stands_in_and_the_outbox_is_delivered(pair):
    owner, other = pair
    room = Room(owner)
    text, _ = marked_post(room, other)
    wait_until(lambda: "council_rooms_without_copy 0.0" in owner.http.get("/metrics").text)

    assert owner.stop() == 0
    try:
        assert texts(other, room.id) == [text]
        assert other.call("post_to_room", room_id=room.id, author="ada", message="Later")["queued"]
    finally:
        owner.start()

    wait_until(lambda: room.texts() == [text, "Later"], ignoring=Refused)


def test_a_room_moves_there_and_back(pair):
    owner, other = pair
    room = Room(owner)
    first = room.post("Once", request_id="once")
    owner.call("react_to_message", message_id=first, emoji="👍", author="bo")

    for giver, heir in ((owner, other), (other, owner)):
        assert giver.call("transfer_room", room_id=room.id, to_node=heir.name)["state"] == "moved"
        assert room.details()["node"] == heir.name
        assert room.post("Once", request_id="once") == first
        room.post(f"On {heir.name}")

    assert texts(other, room.id) == ["Once", f"On {other.name}", f"On {owner.name}"]
    assert other.call("get_messages", message_ids=[first])["messages"][0]["reactions"]


def test_what_is_purged_hidden_or_deleted_leaves_the_mirror(pair):
    owner, other = pair
    rooms = kept, hidden, deleted = Room(owner), Room(owner), Room(owner)
    (purged, message_id), *rest = (marked_post(room, other) for room in rooms)

    other.with_key(other.operator_key).call("delete_messages", message_ids=[message_id], purge=True)
    hidden.call("update_room", visibility="private")
    deleted.call("delete_room")

    for text in (purged, *(text for text, _ in rest)):
        wait_until(lambda text=text: not holds_text(other.data_dir, text), "the text to leave the mirror")
    wait_until(lambda: not holds_text(owner.data_dir, purged), "the text to leave the owner")
    assert texts(other, kept.id) == []
    assert other.refusal("read_room", room_id=hidden.id).code == "room_not_found"


def test_a_key_holds_on_both_until_the_other_revokes_it(pair):
    owner, other = pair
    room, closed, name = Room(owner), Room(owner), unique("agent")
    first = owner.call("add_key", name=name, rooms=[room.id])["key"]

    def works(node, key):
        return node.with_key(key).http.post("/api/v1/read_room", json={"room_id": room.id}).is_success

    wait_until(lambda: works(other, first))
    other.with_key(first).call("post_to_room", room_id=room.id, message="Signed")
    [message] = room.call("read_transcript")["transcripts"][0]["messages"]
    assert (message["author"], message["verified"]) == (name, True)
    assert other.with_key(first).refusal("read_room", room_id=closed.id).code == "room_not_found"

    second = owner.call("rotate_key", name=name)["key"]
    wait_until(lambda: works(other, second) and not works(other, first))
    other.call("revoke_key", name=name)
    wait_until(lambda: not works(owner, second))


class Writer:
    """Posts through one node to another's room, and repeats a post until it is acknowledged or queued."""

    def __init__(self, node, room):
        self.node, self.room, self.posted = node, room, []

    def run(self, done):
        while not done.wait(0.3) and len(self.posted) < POSTS_AT_MOST:
            text = f"{self.node.name} {len(self.posted)}"
            wait_until(lambda text=text: self._post(text), text, timeout=120, ignoring=httpx.TransportError)
            self.posted.append(text)

    def _post(self, text):
        post = {"room_id": self.room.id, "author": self.node.name, "message": text, "request_id": text}
        response = self.node.http.post("/api/v1/post_to_room", json=post)
        assert response.status_code in (200, 503, 504), response.text
        return response.is_success

    def stored(self):
        return [text for text in texts(self.node, self.room.id) if text.startswith(self.node.name)]


def test_a_cluster_in_use_is_upgraded_one_node_at_a_time(nodes):
    cluster = mixed_mesh(nodes, released=["alder", "birch", "cedar"], mirrors=2)
    rooms = {node: Room(node) for node in cluster}
    key = cluster[0].call("add_key", name="ada")["key"]
    writers = [Writer(node, rooms[owner]) for node, owner in permutations(cluster, 2)]
    done = threading.Event()

    def wait_for_more_posts():
        goals = [(writer, len(writer.posted) + 3) for writer in writers]
        wait_until(lambda: any(it.done() for it in load) or all(len(w.posted) >= n for w, n in goals))

    with ThreadPoolExecutor(len(writers)) as pool:
        load = [pool.submit(writer.run, done) for writer in writers]
        try:
            wait_for_more_posts()
            for node in cluster:
                upgrade(node)
                wait_for_mesh(*cluster)
                wait_for_more_posts()
                for room in rooms.values():
                    marked_post(room, *cluster)
        finally:
            done.set()
        for job in load:
            job.result()

    for writer in writers:
        wait_until(lambda it=writer: len(it.stored()) >= len(it.posted), "the outboxes to empty")
        assert writer.stored() == writer.posted
    for node in cluster:
        assert node.with_key(key).call("list_rooms", cluster_wide=True)["warnings"] == []
        assert "Traceback" not in node.log
        assert "Cannot mirror" not in node.log
