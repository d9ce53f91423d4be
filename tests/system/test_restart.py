"""What survives the end of a node's process."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.waiting import wait_until

ROOM = "busy"
WRITERS = 16


def post(node, text):
    return node.call("post_to_room", room_id=ROOM, author="writer", message=text, request_id=text)[
        "message_id"
    ]


def stored(node):
    """Every (text, id) in the room."""
    messages, page = [], None
    while True:
        answer = node.call("read_transcript", room_id=ROOM, page=page)
        messages += [(message["content"], message["id"]) for message in answer["transcripts"][0]["messages"]]
        if not (page := answer["next_page"]):
            return messages


def test_kill_under_16_writers_loses_and_repeats_nothing(nodes):
    node = nodes.start()
    node.call("create_room", id=ROOM)
    acknowledged = {}

    def write_until_cut_off(writer):
        for number in range(5000):
            text = f"post-{writer}-{number}"
            try:
                acknowledged[text] = post(node, text)
            except httpx.TransportError:
                return text
        raise AssertionError("The node was never killed")

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(write_until_cut_off, writer) for writer in range(WRITERS)]
        try:
            wait_until(lambda: len(acknowledged) >= 500, "the writers to be busy", timeout=60)
        finally:
            node.kill()
    in_doubt = [writer.result() for writer in writers]
    node.start()

    assert set(acknowledged.items()) <= set(stored(node))

    # Those without an answer may or may not be stored. Asked again, each is there once.
    acknowledged |= {text: post(node, text) for text in in_doubt}
    assert Counter(stored(node)) == Counter(acknowledged.items())
    assert node.call("read_room", room_id=ROOM)["room"]["message_count"] == len(acknowledged)


async def test_a_client_from_before_a_restart_keeps_working(nodes, connect):
    node = nodes.start()
    async with connect(node) as agent:
        await agent.say("create_room", id=ROOM)
        await agent.say("post_to_room", room_id=ROOM, author="claude", message="Before.")

        node.kill()
        node.start()

        await agent.say("post_to_room", room_id=ROOM, author="claude", message="After.")
    assert [text for text, _ in stored(node)] == ["Before.", "After."]


def test_sigterm_ends_the_node_cleanly_and_it_comes_back_the_same(nodes):
    node, peer = nodes.mesh("alder", "birch")
    node.call("create_room", id=ROOM)
    message_id = post(node, "kept")
    identity = node.call("cluster_status")["nodes"][0]["id"]

    assert node.stop() == 0
    assert "Traceback" not in node.log
    peer.wait_to_see(node, state="left")

    node.start()
    peer.wait_to_see(node)
    assert node.call("cluster_status")["nodes"][0]["id"] == identity
    assert post(node, "kept") == message_id
    assert stored(node) == [("kept", message_id)]
