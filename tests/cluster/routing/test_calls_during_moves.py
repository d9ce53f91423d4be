"""Calls that a transfer overtakes, among whole nodes on a simulated network."""

import asyncio

import pytest

from council_cluster.mesh.directory.driver import DirectoryDriver
from council_node.base.errors import RoomTaken
from tests.cluster.stories import ROOM, Story, simulated
from tests.cluster.whole_nodes import Cluster
from tests.support.disks import owned_in


@pytest.fixture
def story(tmp_path):
    return Story(Cluster(tmp_path, 3, seed=0))


async def move(giver, heir):
    assert (await giver.call("transfer_room", room_id=ROOM, to_node=heir.name)).state == "moved"


def hold_back(host, step):
    """Stop that step before it runs. Gives an event for when it has got there, and one that lets it go."""
    route, reached, go = host.router.route, asyncio.Event(), asyncio.Event()

    async def held(ctx, operation, args, on=None):
        if operation.name == step:
            reached.set()
            await go.wait()
        return await route(ctx, operation, args, on)

    host.router.route = held
    return reached, go


@simulated
async def test_a_room_that_leaves_just_after_it_was_found_is_not_made_again(story):
    await story.old.call("create_room", id="other")
    message_id = await story.post(story.old, "Off topic", "other")
    debate = {"room_id": ROOM, "question": "Why?", "participants": ["bo"], "chair": "cy"}

    for step, tool, arguments in [
        ("ensure_room", "get_or_create_room", {"id": ROOM}),
        ("ensure_room", "get_or_create_room", {"id": ROOM, "visibility": "private"}),
        ("ensure_room", "create_room", {"id": ROOM}),
        ("open_debate", "start_debate", debate),
        ("make_fork", "fork_thread", {"start_message_id": message_id, "new_room_id": ROOM}),
    ]:
        reached, go = hold_back(story.old, step)
        calling = asyncio.create_task(story.old.call(tool, **arguments))
        await reached.wait()
        await move(story.old, story.other)
        go.set()

        if tool == "get_or_create_room":
            assert not (await calling).created
        else:
            with pytest.raises(RoomTaken):
                await calling
        assert [room.name for room in owned_in(story.old.folder)] == ["other"]
        await move(story.other, story.old)


@pytest.mark.parametrize("news_is_late", [False, True])
def test_a_room_that_goes_round_is_in_every_answer_once(story, news_is_late, monkeypatch):
    async def say_nothing(self, peers, news):
        pass

    async def call_everything(host, first, done):
        while not done.is_set():
            listed = await host.call("list_rooms", cluster_wide=True)
            assert [room.id for room in listed.rooms] == [ROOM]
            assert len((await host.call("search_messages", query="quince", cluster_wide=True)).hits) == 1
            assert [it.id for it in (await host.call("get_messages", message_ids=[first])).messages] == [
                first
            ]
            assert not (await host.call("get_or_create_room", id=ROOM)).created
            assert not (await host.call("check_inbox", author=f"at-{host}", room_ids=[ROOM])).warnings
            await story.post(host, "Still here")

    @simulated
    async def play(story):
        first, done = await story.post(story.old, "quince"), asyncio.Event()
        if news_is_late:  # As when a busy node gives up waiting for its peers to hear it.
            monkeypatch.setattr(DirectoryDriver, "_tell", say_nothing)
        async with asyncio.TaskGroup() as callers:
            for host in story.hosts * 2:
                callers.create_task(call_everything(host, first, done))
            for giver, heir in list(zip(story.hosts, [*story.hosts[1:], story.old], strict=True)) * 4:
                await move(giver, heir)
            done.set()

    play(story=story)
