import asyncio

from council_node.base.waiting import wait_until_set


async def test_a_wait_is_cancelled_even_as_its_event_is_set():
    """Or a job would go on after its node was told to stop."""
    event = asyncio.Event()
    waiting = asyncio.create_task(wait_until_set(event, 60))
    for _ in range(3):
        await asyncio.sleep(0)
    event.set()
    waiting.cancel()
    await asyncio.wait([waiting])
    assert waiting.cancelled()
