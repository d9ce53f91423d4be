"""The word index lags behind posts, and no search shows it."""

import asyncio
import threading

import pytest

from council_cluster.routing.router import Router
from council_node.admin import integrity
from council_node.app import catalog, hooks, open_node
from council_node.core.caller import OPERATOR
from council_node.features.search import index, operations


class Solo:
    def __init__(self, node):
        self.node = node

    async def call(self, name, **arguments):
        tool = catalog().find_tool(name)
        return await Router(self.node).call(tool, tool.arguments(**arguments), OPERATOR)

    async def post(self, text):
        return (await self.call("post_to_room", room_id="one", author="ada", message=text)).message_id

    async def found(self, word):
        return {hit.id for hit in (await self.call("search_messages", query=word)).hits}


@pytest.fixture
async def solo(tmp_path, monkeypatch):
    monkeypatch.setattr(index, "GATHER_SECONDS", 3600)
    monkeypatch.setattr(operations, "WAIT_SECONDS", 60)
    solo = Solo(await open_node(tmp_path, "solo"))
    await solo.call("create_room", id="one")
    yield solo
    await solo.node.close()


async def test_a_search_finds_every_post_before_it_however_many_batches_wait(solo, monkeypatch):
    monkeypatch.setattr(index, "INDEXED_AT_ONCE", 2)
    posted = {await solo.post("walrus") for _ in range(5)}
    assert not await integrity.check_and_heal(solo.node.store, hooks())
    assert await solo.found("walrus") == posted


async def test_a_post_that_takes_the_key_of_a_purged_one_is_found(solo):
    first = await solo.post("walrus")
    assert await solo.found("walrus") == {first}
    await solo.call("delete_messages", message_ids=[first], purge=True)
    second = await solo.post("narwhal")
    assert (await solo.found("walrus"), await solo.found("narwhal")) == (set(), {second})


async def test_posts_that_waited_at_a_stop_are_found_after_it(solo, tmp_path):
    posted = await solo.post("walrus")
    await solo.node.close()
    solo.node = await open_node(tmp_path, "solo")
    assert await solo.found("walrus") == {posted}


async def test_while_writes_are_held_up_a_search_answers_and_says_what_it_lacks(solo, monkeypatch):
    monkeypatch.setattr(operations, "WAIT_SECONDS", 0.01)
    await solo.post("walrus")
    released = threading.Event()
    holding = asyncio.create_task(solo.node.store.maintain(lambda db: released.wait(60)))
    await asyncio.sleep(0)
    try:
        [warning] = (await solo.call("search_messages", query="walrus")).warnings
    finally:
        released.set()
        await holding
    assert "newest posts were not searched" in warning


async def test_searches_without_pause_leave_the_writer_to_posts_between_batches(solo, monkeypatch):
    monkeypatch.setattr(index, "REST_SECONDS", 0.2)
    now = asyncio.get_running_loop().time
    started = now()
    for word in ("walrus", "narwhal"):
        posted = await solo.post(word)
        assert await solo.found(word) == {posted}
    assert now() - started > 0.19
