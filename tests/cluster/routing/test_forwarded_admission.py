"""Peers' calls wait in line like anyone's, on whole nodes with one place in each line."""

import asyncio
from contextlib import ExitStack

import pytest

from council_cluster.routing import admission
from council_node.base.errors import Busy, OutcomeUnknown
from tests.cluster.whole_nodes import Cluster


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "PLACES", 1)

    def run(story):
        async def with_rooms(cluster):
            for host in cluster.hosts:
                await host.call("create_room", id=host.name)
            await story(*cluster.hosts)

        Cluster(tmp_path, 2, seed=1).run(with_rooms)

    return run


async def fill(host, *, forwarded, writes=(True, False)):
    places = ExitStack()
    for kind in writes:
        places.enter_context(await host.router.admission.admit(writes=kind, forwarded=forwarded))
    return places


def post(host, room, text):
    return host.call("post_to_room", room_id=room.name, author="ada", message=text)


async def texts(host, room):
    return [it.content for it in (await host.call("get_messages", room_id=room.name)).messages]


def test_a_refusal_reaches_the_caller_as_busy_and_has_done_nothing(play):
    async def story(asked, owner):
        first = await post(asked, owner, "first")
        with await fill(owner, forwarded=True):
            for call in (
                post(asked, owner, "refused"),
                asked.call("read_room", room_id=owner.name),
                asked.call("update_message", message_id=first.message_id, content="refused"),
            ):
                with pytest.raises(Busy, match=f"Node {owner.name} is busy") as refusal:
                    await call
                assert refusal.value.fields == {"retry_after": 1}
            [warning] = (await asked.call("list_rooms", cluster_wide=True)).warnings
            assert "is busy" in warning
        await asyncio.sleep(10)
        assert await texts(asked, owner) == ["first"]

    play(story)


def test_a_call_that_is_refused_half_way_does_not_claim_to_have_done_nothing(play):
    async def story(asked, owner):
        with await fill(owner, forwarded=True, writes=[False]), pytest.raises(OutcomeUnknown) as partly:
            await asked.call("get_or_create_room", id=owner.name, topic="Filled")
        repeated = await asked.call(
            "get_or_create_room", id=owner.name, topic="Filled", request_id=partly.value.fields["request_id"]
        )
        assert repeated.filled == ["topic"]

    play(story)


def test_two_full_nodes_do_not_wait_for_each_other(play):
    async def story(one, other):
        with await fill(one, forwarded=False), await fill(other, forwarded=False):
            # Each runs at the other node, and from there writes a link back at this one.
            updates = await asyncio.gather(
                one.call("update_room", room_id=other.name, related_rooms=[one.name]),
                other.call("update_room", room_id=one.name, related_rooms=[other.name]),
            )
            assert not any(update.warnings or update.failures for update in updates)
        with await fill(one, forwarded=True):
            await one.call("create_room", id="third")
            await one.call("update_room", room_id=other.name, related_rooms=["third"])
        assert (await one.call("read_room", room_id="third")).room.related_rooms == [other.name]

    play(story)


def test_mirrors_and_gossip_go_on_while_every_line_is_full(play):
    async def story(mirror, owner):
        with await fill(owner, forwarded=True), await fill(owner, forwarded=False):
            await post(owner, owner, "copied")
            await asyncio.sleep(30)
            assert mirror.router.mesh.is_alive(owner.router.node.identity.id)
            owner.crash()
        assert await texts(mirror, owner) == ["copied"]

    play(story)
