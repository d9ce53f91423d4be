import asyncio
import socket
from contextlib import ExitStack, aclosing, closing, contextmanager

import pytest

from council_gateway.client import AsyncClient, Client, CouncilError
from tests.support.nodes import start, unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until

EVENTS = "/api/v1/events"


@contextmanager
def following(node, key=None, **arguments):
    client = Client(node.url, key, data_dir=node.data_dir, retries=0)
    with client, closing(client.events(**arguments)) as events:
        assert next(events).kind == "ready"
        yield events


def until(events, **wanted):
    """The events up to the first that has these values."""
    seen = []
    for event in events:
        seen.append(event)
        if wanted.items() <= dict(event).items():
            return seen
        assert len(seen) < 500
    return None


def hear(events, room):
    """Go on once the stream from a room's node is open, which on a new mesh may take a moment."""
    while True:
        posted = room.post("Anyone?")
        if next(it for it in events if it.kind == "reset" or it.subject == posted).kind != "reset":
            return


def test_a_post_is_pushed_to_another_node_without_its_text(room, peer):
    with following(peer, room=room.id) as events:
        hear(events, room)
        Room(room.node).post("Elsewhere")
        posted = room.post("The launch code", author="gémini", mentions=["codex"])
        seen = until(events, subject=posted)
    event = seen[-1]
    assert (event.kind, event.node, event.author) == ("message.posted", room.node.name, "gémini")
    assert (event.mentions, event.seq) == (["codex"], room.details()["message_count"])
    assert {it.room_id for it in seen} <= {room.id, None}
    assert "launch" not in repr(seen)


def test_private_rooms_and_keys_reach_nobody_else(room, node, peer):
    key = node.call("add_key", name=unique())["key"]
    with following(node) as own, following(node, key) as agents, following(peer) as peers:
        hear(peers, room)
        hidden = Room(node, visibility="private")
        hidden.post("Hush")
        node.call("add_key", name=unique())
        last = room.post("Done")
        for events in own, agents, peers:
            seen = until(events, subject=last)
            assert any(it.room_id == hidden.id for it in seen) == (events is own)
            assert not any(it.kind.startswith("record.") and it.subject.startswith("key") for it in seen)


def test_a_room_that_goes_gives_one_last_notice(room, node, peer):
    hidden, deleted = Room(node), Room(node)
    with following(peer) as events:
        hear(events, room)
        hidden.call("update_room", visibility="private")
        hidden.post("Hush")
        deleted.call("delete_room")
        seen = until(events, subject=room.post("Done"))
    assert [it.kind for it in seen if it.room_id == hidden.id] == ["room.withdrawn"]
    assert [it.kind for it in seen if it.room_id == deleted.id] == ["room.deleted"]


def test_it_resumes_on_its_node_and_resets_on_another(room, node, peer):
    with following(node, room=room.id) as events:
        last_id = until(events, subject=room.post("One"))[-1].id
    missed = room.post("Two")
    with following(node, room=room.id, last_event_id=last_id) as events:
        assert next(it for it in events if it.kind == "message.posted").subject == missed
    for unusable in last_id, "nonsense":
        with peer.http.stream("GET", EVENTS, headers={"Last-Event-ID": unusable}) as response:
            assert response.headers["x-accel-buffering"] == "no"
            assert next(it for it in response.iter_lines() if it.startswith("event:")) == "event: reset"


def test_revoking_a_key_ends_its_stream_on_another_node(node, peer):
    name = unique()
    with following(peer, node.call("add_key", name=name)["key"]) as events:
        node.call("revoke_key", name=name)
        with pytest.raises(CouncilError, match="was revoked"):
            list(events)


def test_a_stranger_follows_only_an_open_room(room, node):
    stranger = {"X-Forwarded-For": "192.0.2.1"}
    for query in {}, {"room": room.id}, {"room": unique()}:
        assert node.http.get(EVENTS, params=query, headers=stranger).status_code == 401
    assert node.http.get(EVENTS, params={"room": unique()}).status_code == 404
    room.call("update_room", anonymous_read=True)
    with node.http.stream("GET", EVENTS, params={"room": room.id}, headers=stranger) as response:
        posted = room.post("Welcome")
        assert any(posted in line for line in response.iter_lines())


def test_a_key_has_only_so_many_streams(node):
    bearer = f"Bearer {node.call('add_key', name=unique())['key']}"

    def status():
        with node.http.stream("GET", EVENTS, headers={"Authorization": bearer}) as response:
            return response.status_code

    with ExitStack() as stack:
        for _ in range(128):
            stream = stack.enter_context(socket.create_connection(("127.0.0.1", node.http.base_url.port), 30))
            stream.sendall(
                f"GET {EVENTS} HTTP/1.1\r\nHost: localhost\r\nAuthorization: {bearer}\r\n\r\n".encode()
            )
            assert stream.recv(4096).startswith(b"HTTP/1.1 200")
        assert status() == 503
    wait_until(lambda: status() == 200, "closed streams to free their places")


def test_the_async_client_follows_too(room):
    async def follow():
        client = AsyncClient(room.node.url, data_dir=room.node.data_dir)
        async with client, aclosing(client.events(room.id)) as events:
            assert (await anext(events)).kind == "ready"
            posted = await client.post_to_room(room_id=room.id, author="claude", message="Hello")
            async for event in events:
                if event.kind == "message.posted":
                    return event.subject, posted.message_id
        return None

    heard, posted = asyncio.run(follow())
    assert heard == posted


def test_streams_follow_joining_stopping_and_returning(nodes):
    alder, birch = nodes.new("alder"), nodes.new("birch")
    start(alder, birch)
    room = Room(birch)
    with following(alder) as events, following(birch) as birchs:
        alder.call("join_mesh", token=birch.call("invite_node")["token"])
        until(events, kind="node.changed", node="birch", subject="alive")
        until(events, kind="reset", node="birch")
        until(events, subject=room.post("Joined"))

        assert birch.stop() == 0
        with pytest.raises(CouncilError, match="shutting down"):
            list(birchs)
        until(events, kind="node.changed", node="birch", subject="left")
        birch.start()
        until(events, kind="reset", node="birch")
        until(events, subject=room.post("Back"))
    assert "Traceback" not in alder.log + birch.log


@pytest.mark.slow
def test_a_peer_that_slept_is_followed_on_from_where_it_was(nodes):
    alder, birch = nodes.mesh("alder", "birch")
    room = Room(birch)
    with following(alder) as events:
        hear(events, room)
        until(events, subject=room.post("Before"))
        with birch.frozen():
            until(events, kind="node.changed", subject="dead")
        seen = until(events, subject=room.post("On waking"))
    assert "reset" not in [it.kind for it in seen]
