"""The task board on simulated nodes: across owners, and while one is away."""

import asyncio

import pytest

from council_node.base.errors import OutcomeUnknown, OwnerUnreachable
from tests.cluster.whole_nodes import MIRRORS, Cluster
from tests.support.disks import unsettled

REPO = "example.org/shop"


@pytest.fixture
def play(tmp_path):
    """Plays a story on three nodes, each of which owns a room of its own name in the project `shop`."""

    def run(story):
        async def with_rooms(cluster):
            for host in cluster.hosts:
                await host.call("create_room", id=host.name, project="shop")
            await story(cluster, *cluster.hosts)

        Cluster(tmp_path, 3, seed=1).run(with_rooms)

    return run


async def add(host, **more):
    return (
        await host.call("add_task", **{"room_id": host.name, "author": "lead", "title": "A task"} | more)
    ).task_id


def take(host, author, **more):
    return host.call("take_task", author=author, project="shop", **more)


def mirrored(cluster):
    return cluster.until(lambda: unsettled([host.folder for host in cluster.hosts], MIRRORS), 60)


def test_a_projects_tasks_go_out_in_order_once_each_and_past_the_arbiter(play):
    async def story(cluster, a, b, c):
        first = await add(b, priority=3, paths=["src/"])
        clashing = await add(c, priority=2, paths=["src/a.py"])
        free = await add(a, priority=1, paths=["docs/"])
        taken = [await take(host, host.name, repo=REPO) for host in (a, b, c)]
        assert [(it.task_id, it.reason) for it in taken] == [
            (first, None),
            (free, None),
            (None, "paths_held"),
        ]
        assert (await c.call("list_tasks", task_id=clashing)).tasks[0].previous_holder is None

        waiting = [asyncio.create_task(take(it, f"{it}-2", repo=REPO, wait_seconds=4)) for it in (a, c)]
        await asyncio.sleep(1)
        quiet = c.router.node.feed.position
        await asyncio.sleep(1)
        assert c.router.node.feed.position == quiet, "The waiters keep waking each other"
        await a.call("update_task", task_id=first, author=a.name, state="done")
        assert {it.task_id for it in await asyncio.gather(*waiting)} == {clashing, None}

        rest = [await add(host) for host in cluster.hosts * 2]
        repeats = await asyncio.gather(*(take(it, "ada", request_id="1") for it in cluster.hosts * 2))
        racers = await asyncio.gather(*(take(it, f"r{n}") for n, it in enumerate(cluster.hosts * 2)))
        assert {it.task_id for it in repeats} == {rest[0]}
        assert sorted(it.task_id for it in racers if it.task_id) == sorted(rest[1:])

        assert (await a.call("transfer_room", room_id=a.name, to_node=b.name)).state == "moved"
        assert (await take(c, "ada", request_id="1")).claim_id == repeats[0].claim_id
        assert (await c.call("update_task", task_id=rest[0], author="ada", state="done")).owner_node == b.name

    play(story)


def test_while_an_owner_is_away_its_board_is_read_and_no_request_takes_a_second_task(play):
    async def story(cluster, a, b, c):
        held, waiting = await add(a, priority=1), await add(a, priority=1)
        await take(b, "ada", request_id="1")
        await mirrored(cluster)
        a.crash()
        other = await add(b)

        for asked in b, c:
            with pytest.raises(OutcomeUnknown, match="request_id='1'"):
                await take(asked, "ada", request_id="1")
        assert (await take(c, "bo")).task_id == other
        assert (await take(c, "cy")).reason == "unreachable"
        for scope in {"room_id": a.name}, {"project": "shop"}, {"task_id": held}:
            listed = await c.call("list_tasks", **scope)
            assert (listed.tasks[0].id, "from a copy" in listed.warnings[0]) == (held, True)
        with pytest.raises(OwnerUnreachable, match=a.name):
            await c.call("update_task", task_id=held, author="ada", state="done")

        waiter = asyncio.create_task(take(c, "cy", wait_seconds=50))
        await asyncio.sleep(35)  # Longer than one write may take.
        await a.boot()
        assert (await waiter).task_id == waiting
        assert (await take(c, "ada", request_id="1")).task_id == held

    play(story)


def test_an_absent_node_keeps_workers_from_stopping_only_if_it_may_have_tasks(play):
    async def story(cluster, a, b, c):
        await c.call("update_task", task_id=await add(c), author="ada", state="done")
        await mirrored(cluster)
        a.crash()
        assert (await take(c, "ada")).reason == "done"

        await b.call("create_room", id="unmirrored")
        b.crash()
        assert (await take(c, "ada")).reason == "unreachable"

    play(story)


def test_a_task_that_no_mirror_had_is_on_the_board_when_its_owner_returns_after_an_adoption(play):
    async def story(cluster, a, b, c):
        copied = await add(a, title="Copied")
        await mirrored(cluster)
        b.crash(), c.crash()
        uncopied = await add(a, title="Uncopied", details="Use the v2 API.")
        a.crash()
        await b.boot(), await c.boot()
        await asyncio.sleep(15)
        await b.call("adopt_node", node=a.name)
        assert (await take(c, "ada")).task_id == copied

        await a.boot()
        await asyncio.sleep(30)
        assert (await take(c, "bo")).task_id == uncopied

    play(story)
