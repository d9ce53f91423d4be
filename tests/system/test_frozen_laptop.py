"""Two agents on a server finish a conversation in a room whose laptop is frozen."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.waiting import wait_until

TURNS = [f"Turn {number}." for number in range(1, 7)]


def converse(agent, name, lines):
    """Wait for a message and reply to it, for each line. None is no reply. Return what was heard."""
    heard, cursor = [], None
    for line in lines:
        inbox = agent.call("check_inbox", author=name, wait_seconds=25, ack=cursor)
        (item,) = inbox["items"]
        heard.append((item["text"], item["pending"]))
        cursor = inbox["cursor"]
        if line:
            reply = agent.call(
                "post_to_room", room_id="plan", author=name, message=line, reply_to=item["handle"]
            )
            assert reply["queued"]
    assert agent.call("check_inbox", author=name, ack=cursor)["items"] == []
    return heard


@pytest.mark.slow
def test_a_conversation_ends_while_the_laptop_is_frozen_and_nothing_comes_twice(nodes):
    laptop, server = nodes.mesh("laptop", "server", mirrors=1)
    ann, bob = server.in_session("api"), server
    laptop.call("create_room", id="plan")
    ann.call("post_to_room", room_id="plan", author="ann", message="@bob Shall we?")
    wait_until(lambda: any(b"Shall we?" in it.read_bytes() for it in server.data_dir.glob("mirrors/*/*.db*")))

    with laptop.frozen(), ThreadPoolExecutor() as pool:
        wait_until(lambda: server.call("check_inbox", author="bob", peek=True)["items"], "the mirror's mail")
        anns = pool.submit(converse, ann, "ann", TURNS[1::2])
        bobs = pool.submit(converse, bob, "bob", [*TURNS[::2], None])
        assert anns.result() == [(it, True) for it in TURNS[::2]]
        assert bobs.result() == [("@bob Shall we?", False), *((it, True) for it in TURNS[1::2])]
        assert f"ann  pending\n    {TURNS[-1]}" in server.cli("read", "plan").stdout.replace("ann/api", "ann")

    def delivered():
        for agent, name in (ann, "ann"), (bob, "bob"):
            assert agent.call("check_inbox", author=name)["items"] == []
        return not server.call("cluster_status")["nodes"][0]["health"]["outbox_depth"]

    wait_until(delivered, "the outbox to empty")
    stored = laptop.call("read_transcript", room_id="plan")["transcripts"][0]["messages"]
    assert [it["content"] for it in stored] == ["@bob Shall we?", *TURNS]
    for name in "ann", "bob":
        assert laptop.call("check_inbox", author=name)["items"] == []
    assert ann.call("check_inbox", author="ann")["items"] == []
