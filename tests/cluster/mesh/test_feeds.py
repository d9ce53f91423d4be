"""Peers send the notices that somebody waits for, and no others."""

import asyncio

import pytest

from council_cluster.mesh.feed import watching
from council_cluster.transport.envelope import Envelope, Unreachable
from council_cluster.transport.methods import PUSH, WATCH
from council_node.core.caller import SYSTEM
from council_node.core.feed import interest, topics
from council_node.core.feed.model import RESET, Notice, Post, RoomLabel
from tests.cluster.loopback import until

ROOM = RoomLabel("uid", "plans", "", "public", False)
FOR_CODEX = [topics.posts_for("codex")]
READ = Envelope("read", b"", b"", "")


def post(mesh, subject, mention="codex", room=ROOM):
    notice = Notice("message.posted", "b", "b", 0, room, subject=subject, post=Post(1, "ada", (mention,)))
    mesh.feed.publish(notice)


def from_b(mesh, wanted, after=None):
    return mesh.feed.subscribe(SYSTEM, lambda notice: notice.room is not None, after, topics=wanted)


async def heard(subscription, count=1):
    async with asyncio.timeout(20):
        notices = [(await subscription.take(1))[0].notice for _ in range(count)]
    return [notice.subject or notice.kind for notice in notices]


def intercept(mesh, monkeypatch, method, instead):
    call = mesh._client.call

    def routed(node_id, called, *rest):
        original = lambda: call(node_id, called, *rest)  # noqa: E731
        return instead(original) if called is method else original()

    monkeypatch.setattr(mesh._client, "call", routed)


@pytest.fixture
async def pair(loopback, monkeypatch):
    monkeypatch.setattr(watching, "PATIENCE", 20)
    return await loopback.cluster(["a", "b"])


async def test_what_follows_a_read_is_heard_if_it_is_wanted_and_public(pair, monkeypatch):
    a, b = pair

    async def slowly(call):
        await asyncio.sleep(0.1)
        return await call()

    intercept(a, monkeypatch, WATCH, slowly)
    with from_b(a, FOR_CODEX) as subscription:
        await a.call("b", READ, 5)
        post(b, "for another", mention="claude")
        post(b, "private", room=ROOM._replace(visibility="private"))
        post(b, "for a session", mention="Codex/review")
        assert await heard(subscription) == ["for a session"]


async def test_a_peer_that_is_told_late_causes_a_reset(pair, monkeypatch):
    a, _ = pair
    monkeypatch.setattr(watching, "PATIENCE", 0)
    with from_b(a, FOR_CODEX) as subscription:
        assert await heard(subscription) == [RESET]


async def test_a_batch_whose_answer_is_lost_is_heard_once(pair, monkeypatch):
    a, b = pair
    lost = []

    async def losing_one(call):
        reply = await call()
        if not lost:
            lost.append(reply)
            raise Unreachable("connection lost", maybe_delivered=True)
        return reply

    intercept(b, monkeypatch, PUSH, losing_one)
    with from_b(a, FOR_CODEX) as subscription:
        await a.feed.interest.announced()
        post(b, "first")
        await until(lambda: lost)
        post(b, "second")
        assert await heard(subscription, 2) == ["first", "second"]


async def test_a_restarted_peer_is_told_again(pair, loopback):
    a, _ = pair
    with from_b(a, FOR_CODEX) as subscription:
        await a.feed.interest.announced()
        await loopback.stop("b")
        b = await loopback.start("b", a.address)
        assert await heard(subscription) == [RESET]
        post(b, "afterwards")
        assert await heard(subscription) == ["afterwards"]


async def test_a_topic_that_nobody_wants_any_more_is_dropped_and_cannot_be_resumed(pair, monkeypatch):
    a, b = pair
    with from_b(a, FOR_CODEX):
        position = a.feed.position
    with from_b(a, FOR_CODEX, position) as soon:
        assert soon.resumed
    with from_b(a, [topics.posts_for("claude")]) as other:
        await a.feed.interest.announced()
        monkeypatch.setattr(interest, "LINGER_SECONDS", 0)
        post(b, "whose answer says so", mention="claude")
        await heard(other)
        post(b, "sent once the answer is taken", mention="claude")
        await heard(other)
        post(b, "unwanted")
        post(b, "wanted", mention="claude")
        assert await heard(other) == ["wanted"]
    with from_b(a, FOR_CODEX, position) as late:
        assert not late.resumed
