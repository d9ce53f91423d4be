"""Telling a frozen peer in time, whenever its connection happens to be dropped."""

import asyncio
from contextlib import closing, suppress

import pytest

from council_cluster.mesh.membership.silence import Silence
from council_cluster.routing.remote import RETRY_PAUSE
from council_cluster.transport.envelope import Unreachable
from council_node.base.tasks import Supervisor
from tests.cluster.virtual_time import VirtualLoop


@pytest.mark.parametrize("dropped_at", [0.1, 0.24, 1.0, 2.0, 2.3])
def test_a_dropped_connection_does_not_start_the_wait_afresh(dropped_at):
    async def time_to_give_up():
        now = asyncio.get_running_loop().time
        began = now()

        async def call(_):
            left = began + dropped_at - now()
            await asyncio.sleep(left if left > 0.001 else 60)
            raise Unreachable("connection lost", maybe_delivered=True)

        silence = Silence(call, Supervisor())
        with suppress(Unreachable):
            async with silence.watching("laptop"):
                await call("laptop")
        await asyncio.sleep(RETRY_PAUSE)
        with pytest.raises(TimeoutError):
            async with silence.watching("laptop"):
                await call("laptop")
        taken = now() - began
        await asyncio.sleep(1)  # For the cancelled probe to end.
        return taken

    with closing(VirtualLoop()) as loop:
        assert 2 < loop.run_until_complete(time_to_give_up()) < 2.75
