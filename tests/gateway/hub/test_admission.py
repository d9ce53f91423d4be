import asyncio

import pytest

from council_cluster.routing import admission
from council_cluster.routing.admission import Admission
from council_cluster.routing.router import Router
from council_gateway.hub.hub import Hub
from council_gateway.settings import Settings
from council_node.app import catalog, open_node
from council_node.base.errors import Busy, NotFound
from council_node.core.caller import OPERATOR


@pytest.fixture(autouse=True)
def one_place(monkeypatch):
    monkeypatch.setattr(admission, "PLACES", 1)
    monkeypatch.setattr(admission, "LONGEST_WAIT_SECONDS", 0.01)


async def test_a_backlog_of_writes_refuses_only_writes_and_only_while_it_lasts():
    door = Admission("solo")
    with await door.admit(writes=True), await door.admit(writes=False):
        with pytest.raises(Busy, match="too many writes are waiting") as refusal:
            await door.admit(writes=True)
        assert refusal.value.fields == {"retry_after": 1}
    await door.admit(writes=True)


async def test_a_place_goes_to_the_next_in_line_who_is_still_there(monkeypatch):
    monkeypatch.setattr(admission, "LONGEST_WAIT_SECONDS", 60)
    door = Admission("solo")
    with await door.admit(writes=True):
        gone, second, third = (asyncio.create_task(door.admit(writes=True)) for _ in range(3))
        await asyncio.sleep(0)
        gone.cancel()
    with await second:
        assert not third.done()
    await third


async def test_neither_a_failed_call_nor_a_long_poll_keeps_its_place(tmp_path):
    node = await open_node(tmp_path, "solo")
    hub = Hub(Router(node), Settings(data_dir=tmp_path))
    poll = asyncio.create_task(
        hub.call(catalog().find_tool("check_inbox"), {"author": "ada", "wait_seconds": 50}, OPERATOR)
    )
    try:
        await asyncio.sleep(0)
        for _ in range(2):
            with pytest.raises(NotFound):
                await hub.call(catalog().find_tool("read_room"), {"room_id": "nowhere"}, OPERATOR)
        assert not poll.done()
    finally:
        poll.cancel()
        await asyncio.wait([poll])
        await node.close()
