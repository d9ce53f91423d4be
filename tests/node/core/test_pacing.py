import asyncio

import pytest

from council_node.app import open_node
from council_node.core import pacing
from council_node.core.caller import SYSTEM
from council_node.core.pacing import Pace


class Clock:
    def __init__(self):
        self.now, self.rests = 1000.0, []

    def monotonic(self):
        return self.now

    async def sleep(self, seconds):
        self.rests.append(seconds)
        self.now += seconds


@pytest.fixture
async def alone(tmp_path):
    node = await open_node(tmp_path, "solo")
    yield node
    await node.close()


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(pacing, "time", clock)
    monkeypatch.setattr(pacing, "asyncio", clock)
    return clock


def change(tx):
    tx.emit("test.changed")


async def test_a_job_rests_only_while_somebody_else_writes(alone, clock):
    pace = Pace(alone.database, SYSTEM)

    async def step(seconds):
        await pace.write(change)
        clock.now += seconds
        await pace.rest()

    await step(2)
    assert (pace.others_are_writing, clock.rests) == (False, [])
    await asyncio.gather(alone.write(SYSTEM, change), step(0.01))
    await asyncio.gather(alone.write(SYSTEM, change), step(0.5))
    assert clock.rests == pytest.approx([0.02, pacing.LONGEST_REST_SECONDS])
    await step(1)
    assert (pace.others_are_writing, len(clock.rests)) == (True, 2)
    await step(pacing.BUSY_SECONDS)
    assert not pace.others_are_writing
