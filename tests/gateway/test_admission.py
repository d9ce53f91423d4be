import asyncio
import threading

import pytest

from council_gateway import admission
from council_gateway.admission import CALLS_IN_A_TURN, Admission
from council_node.errors import Busy
from council_node.store import Store


@pytest.fixture
async def store(tmp_path):
    store = await Store.open(tmp_path)
    yield store
    await store.close()


async def test_a_crowd_is_let_in_by_turns_and_in_order(store, monkeypatch):
    monkeypatch.setattr(admission, "LONGEST_WAIT_SECONDS", 600)
    door, admitted = Admission(store), []

    async def call(number):
        await door.admit(writes=False)
        admitted.append(number)

    calls = [asyncio.create_task(call(number)) for number in range(10 * CALLS_IN_A_TURN)]
    await asyncio.sleep(0)
    calls.pop().cancel()
    before = 0
    while len(admitted) < len(calls):
        assert len(admitted) - before <= CALLS_IN_A_TURN
        before = len(admitted)
        await asyncio.sleep(0)
    assert admitted == list(range(len(calls)))


async def test_a_call_that_waited_too_long_is_refused(store, monkeypatch):
    monkeypatch.setattr(admission, "LONGEST_WAIT_SECONDS", -1)
    door = Admission(store)
    calls = (door.admit(writes=False) for _ in range(CALLS_IN_A_TURN + 1))
    *admitted, last = await asyncio.gather(*calls, return_exceptions=True)
    assert admitted == [None] * CALLS_IN_A_TURN
    assert (last.code, last.fields) == ("busy", {"retry_after": 1})


async def test_a_backlog_of_writes_refuses_only_writes_and_only_while_it_lasts(store, monkeypatch):
    monkeypatch.setattr(admission, "MAX_BACKLOG", 1)
    door, disk = Admission(store), threading.Event()
    stalled = asyncio.create_task(store.write(lambda _: disk.wait(60)))
    await asyncio.sleep(0)
    try:
        await door.admit(writes=False)
        with pytest.raises(Busy, match="too many writes are waiting"):
            await door.admit(writes=True)
    finally:
        disk.set()
    await stalled
    await door.admit(writes=True)
