"""Claims on one repository, in the rooms of whole nodes, on a fake clock and network."""

import asyncio
import itertools
from contextlib import suppress
from dataclasses import dataclass
from unittest.mock import patch

import pytest

from council_node.base import clock
from council_node.base.errors import Conflict, HubError
from council_node.core.caller import OPERATOR, Caller, Grants, Introduction
from council_node.features.claims import granting
from council_node.features.claims.overlap import Comparer
from tests.cluster import faults
from tests.cluster.whole_nodes import Cluster, Down

REPO = "example.org/acme/api"
PATHS = ["src", "src/a.py", "src/b.py", "**/*.md", "docs", "tests"]


def story(play):
    """Three nodes, each with a room of its own name. The first is the arbiter."""

    def test(tmp_path):
        async def begin(cluster):
            for host in cluster.hosts:
                await host.call("create_room", id=host.name)
            await claim(cluster.hosts[0], "first", "LICENSE")
            await play(cluster, *cluster.hosts)

        Cluster(tmp_path, 3, seed=0).run(begin)

    return test


async def claim(host, author, path, caller=OPERATOR, **more):
    arguments = {"room_id": host.name, "author": author, "paths": [path], "repo": REPO} | more
    return await host.call("claim", caller, **arguments)


async def holder_of(host, path):
    with pytest.raises(Conflict) as refused:
        await claim(host, "late", path)
    return refused.value.fields["holder"]


async def held_in(host):
    return [it for agent in (await host.call("who_is_here", room_id=host.name)).agents for it in agent.claims]


async def mail(host, author):
    return [it.text for it in (await host.call("check_inbox", author=author)).items]


@story
async def test_claims_granted_while_the_arbiter_is_away_say_so_and_their_clash_is_told(
    cluster, arbiter, b, c
):
    arbiter.crash()
    granted = [await claim(b, "bo", "src"), await claim(c, "cy", "src/a.py"), await claim(c, "di", "docs")]
    assert all("arbiter is away (node n0" in it.warnings[0] for it in granted)

    for _ in range(2):
        await arbiter.boot()
        await asyncio.sleep(8)

    [to_bo], [to_cy] = await mail(b, "bo"), await mail(c, "cy")
    assert (granted[1].handle in to_bo, granted[0].handle in to_cy, await mail(c, "di")) == (True, True, [])
    assert await holder_of(arbiter, "docs") == "di"


@story
async def test_a_claim_outlasts_its_nodes_absence_and_a_released_one_does_not(cluster, arbiter, b, c):
    kept, released = await claim(b, "bo", "src", ttl_seconds=20), await claim(b, "bo", "docs")
    await b.call("release_claim", claim_id=released.claim_id, author="bo")
    await asyncio.sleep(0.2)
    b.crash()
    await arbiter.boot()
    await asyncio.sleep(5)

    assert (await c.call("check_paths", repo=REPO, paths=["src/a.py"])).claim_ids == [kept.handle]
    assert await holder_of(c, "src") == "bo"
    assert not (await claim(c, "cy", "docs")).warnings
    assert not (await claim(c, "cy", "src", wait_seconds=25)).warnings


@story
async def test_a_release_wakes_a_waiter_that_may_not_see_the_claim(cluster, a, b, c):
    limited = Caller(role="agent", name="cy", grants=Grants(rooms=["n2"]))
    held = await claim(b, "bo", "src")
    log = c.router.node.store.events
    before = log.latest
    waiting = asyncio.create_task(claim(a, "cy", "src", limited, room_id="n2", wait_seconds=30))
    await asyncio.sleep(2)
    assert log.latest - before == 2, "It was asked for and undone once"

    await a.call("release_claim", claim_id=held.handle, author="bo")

    assert (await asyncio.wait_for(waiting, 1)).holder == "cy"


@story
async def test_a_crash_before_the_arbiter_answers_leaves_nothing_held(cluster, arbiter, b, c):
    cluster.network.cuts = {("n0", "n1")}
    asking = asyncio.create_task(claim(b, "bo", "src", request_id="1"))
    await asyncio.sleep(0.5)
    assert await held_in(b) == []
    b.crash()
    with pytest.raises(Down):
        await asking
    cluster.network.cuts = set()
    await b.boot()
    await cluster.until(cluster.strangers, 30)

    assert not (await claim(c, "cy", "src")).warnings
    with pytest.raises(Conflict):
        await claim(b, "bo", "src", request_id="1")
    assert await held_in(b) == []


@story
async def test_claims_follow_a_moved_room_and_a_lost_arbiter_is_replaced(cluster, arbiter, b, c):
    await claim(b, "bo", "src")
    await b.call("transfer_room", room_id="n1", to_node="n2")
    assert await holder_of(arbiter, "src") == "bo"
    await asyncio.sleep(5)

    arbiter.crash()
    await asyncio.sleep(12)
    await b.call("adopt_node", node="n0")
    await asyncio.sleep(2)

    assert (await holder_of(b, "LICENSE"), await holder_of(c, "src")) == ("first", "bo")
    assert not (await claim(b, "bo", "docs")).warnings


@story
async def test_only_the_greater_side_of_a_partition_appoints_an_arbiter(cluster, a, b, c):
    cluster.network.cuts = {pair for other in ("n0", "n1") for pair in ((other, "n2"), ("n2", other))}

    alone, together = await asyncio.gather(
        claim(c, "cy", "src", repo="new"), claim(b, "bo", "src", repo="new")
    )

    assert ("arbiter is away" in alone.warnings[0], together.warnings) == (True, [])
    cluster.network.cuts = set()
    await asyncio.sleep(20)
    assert (len(await mail(b, "bo")), len(await mail(c, "cy"))) == (1, 1)


@story
async def test_work_renews_a_sessions_claims_and_waiting_does_not(cluster, a, b, c):
    session = OPERATOR.model_copy(update={"introduction": Introduction(id="1")})
    granted = [
        await claim(b, "bo", "src", session, room_id="n2"),
        await claim(b, "bo", "docs", session, room_id="n2", ttl_seconds=1800),
        await claim(b, "bo", "tests", room_id="n2"),
    ]

    async def renewed_by(tool, **arguments):
        await b.call(tool, session, author="bo", **arguments)
        await asyncio.sleep(2)
        now = {it.claim_id: it.expires_at for it in await held_in(c)}
        return [now[it.claim_id] > it.expires_at for it in granted]

    await asyncio.sleep(61)
    assert await renewed_by("check_inbox", peek=True) == [False, False, False]
    assert await renewed_by("report_work") == [True, False, False]


@story
async def test_a_claim_that_work_may_have_renewed_out_of_hearing_is_warned_of(cluster, arbiter, b, c):
    session = OPERATOR.model_copy(update={"introduction": Introduction(id="1")})
    with patch.object(granting, "DEFAULT_SECONDS", 75):  # Half an hour of gossip would take long.
        kept = await claim(b, "bo", "src", session)
    await claim(b, "bo", "docs", ttl_seconds=40)
    await asyncio.sleep(2)
    cluster.network.cuts = {pair for other in ("n0", "n2") for pair in ((other, "n1"), ("n1", other))}
    await asyncio.sleep(60)
    await b.call("report_work", session, author="bo")
    await asyncio.sleep((clock.to_stored(kept.expires_at) - clock.now()) / clock.SECOND + 1)
    assert [it.claim_id for it in await held_in(b)] == [kept.claim_id]

    again = await claim(c, "cy", "src/a.py")

    assert "arbiter is away from node n1" in again.warnings[0]
    assert not (await claim(c, "di", "docs")).warnings
    await asyncio.sleep(3)
    assert await mail(c, "cy") == []
    cluster.network.cuts = set()
    await asyncio.sleep(30)
    [told] = await mail(c, "cy")
    assert kept.handle in told


@dataclass
class Held:
    """From its reply until its holder began to release it, or it expired."""

    id: str
    holder: str
    path: str
    since: int
    until: int
    warned: bool


class Workers(faults.Run):
    async def play(self, mishaps):
        hosts, self.held = self.cluster.hosts, []
        for host in hosts:
            await host.call("create_room", id=host.name)
        await self.settle()
        self._errands = [asyncio.create_task(self._work(f"w{it}")) for it in range(4)]
        for mishap in mishaps:
            await asyncio.sleep(self.rng.uniform(2, 6))
            await mishap(self, self.rng.choice(hosts))
        self.writing = False
        await self.mend()
        await asyncio.gather(*self._errands)

    async def recover(self, _):
        await self.mend()

    async def _work(self, name):
        while self.writing:
            host, room = self.rng.choices(self.cluster.hosts, k=2)
            path, wait = self.rng.choice(PATHS), self.rng.choice([0, 2])
            await asyncio.sleep(self.rng.uniform(0, 1))
            with suppress(Down, HubError):
                won = await claim(host, name, path, room_id=room.name, ttl_seconds=8, wait_seconds=wait)
                warned = any("arbiter is away" in it for it in won.warnings)
                self.held.append(
                    Held(won.claim_id, name, path, clock.now(), clock.to_stored(won.expires_at), warned)
                )
                await asyncio.sleep(self.rng.uniform(0, 3))
                if self.rng.random() < 0.8:
                    for held in (it for it in self.held if it.id == won.claim_id):  # It may be a renewal.
                        held.until = min(held.until, clock.now())
                    await host.call("release_claim", claim_id=won.claim_id, author=name)


@pytest.mark.parametrize("seed", range(2))
def test_no_overlapping_paths_are_held_together_unless_a_reply_said_so(tmp_path, seed):
    cluster = Cluster(tmp_path, 3, seed)
    run = Workers(cluster)
    kinds = [
        faults.isolate,
        faults.deafen,
        faults.crash,
        faults.restart,
        faults.transfer,
        faults.crash_in_a_transfer,
    ]
    mishaps = [it for kind in cluster.rng.sample(kinds, 3) for it in (kind, Workers.recover)]

    cluster.run(lambda _: run.play([faults.heal, *mishaps]))

    sure = [it for it in run.held if not it.warned]
    assert len(sure) > 5
    assert [
        (one, other)
        for one, other in itertools.combinations(sure, 2)
        if one.holder != other.holder
        and max(one.since, other.since) < min(one.until, other.until)
        and Comparer().overlap(one.path, other.path)
    ] == []
