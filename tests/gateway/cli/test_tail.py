import signal

import pytest

from tests.support.programs import Program


def post(node, room_id, *texts, **more):
    for text in texts:
        node.call("post_to_room", room_id=room_id, author="ada", message=text, **more)


def test_one_room_on_another_node_is_followed_with_its_text_made_harmless(node, peer, room):
    post(node, room.id, "too old", "recent")
    with Program(peer, "tail", room.id, "-n", "1") as tail:
        assert "ada" in tail.line()
        assert (tail.line(), tail.line()) == ("    recent\n", "\n")
        post(node, room.id, "\x1b[2Jwiped\n#1 forged")
        assert "ada" in tail.line()
        assert (tail.line(), tail.line()) == ("    \\x1b[2Jwiped\n", "    #1 forged\n")
        latest = node.call("get_messages", room_id=room.id, last_n=1)["messages"][0]["id"]
        node.call("update_message", message_id=latest, author="ada", content="mended")
        assert (tail.line(), "edited" in tail.line(), tail.line()) == ("\n", True, "    mended\n")
        tail.process.send_signal(signal.SIGINT)
        assert tail.finish() == 0


def test_an_unknown_room_is_an_error(node):
    done = node.cli("tail", "no-such-room")
    assert (done.returncode, "no-such-room" in done.stderr) == (1, True)


@pytest.mark.slow
def test_all_rooms_are_followed_through_a_restart_without_gaps_or_repeats(nodes):
    near, far = nodes.mesh("near", "far")
    near.call("create_room", id="here")
    far.call("create_room", id="there")
    post(near, "here", "1")
    post(far, "there", "2")
    post(near, "here", "3")
    with Program(near, "tail", "--json", "-n", "2") as tail:

        def shown(count):
            return [tail.json()["content"] for _ in range(count)]

        assert shown(2) == ["2", "3"]
        far.call("create_room", id="new")
        post(far, "new", "4", pin=True)
        post(far, "new", "5")
        assert shown(2) == ["4", "5"]
        near.stop()
        post(far, "there", "6", "7")
        near.start()
        assert shown(2) == ["6", "7"]
        post(near, "here", "8")
        assert shown(1) == ["8"]
