import asyncio

from council_cluster.transport.turns import Turns


async def test_two_peers_are_served_at_once_and_one_that_hangs_holds_up_no_other():
    turns, served, crowds = Turns(), [], []
    busy = set()

    async def work(peer):
        async with turns.of(peer):
            busy.add(peer)
            crowds.append(len(busy))
            await (asyncio.Event().wait() if peer == "frozen" else asyncio.sleep(0))
            busy.discard(peer)
            served.append(peer)

    hanging = [asyncio.create_task(work("frozen")) for _ in range(3)]
    await asyncio.wait_for(asyncio.gather(*map(work, "abcde")), 5)
    assert (served, max(crowds)) == (list("abcde"), 2)
    for task in hanging:
        task.cancel()
