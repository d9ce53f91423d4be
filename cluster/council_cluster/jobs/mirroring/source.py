"""The owner's side: it tells each mirror what to follow, and answers its pulls. No write ever waits for it."""

import asyncio
import secrets
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from council_cluster.jobs.mirroring.creators import Creators
from council_cluster.jobs.mirroring.offering import Offering
from council_cluster.jobs.mirroring.placement import Placement
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.routing.hold import Hold
from council_node.base import clock
from council_node.base.errors import Busy
from council_node.base.stopping import Stopping
from council_node.base.tasks import until_beat
from council_node.base.waiting import Notifier, wait_until_set
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.status import HealthReport
from council_node.replication.generations import former_generations
from council_node.replication.mirrors import sending
from council_node.replication.mirrors.protocol import AskPlan, AskSpare, Plan, Pull, Pulled, Spare
from council_node.replication.ownership.takeovers import lost_takeover
from council_node.store.formats import present_format

# Less than a forwarded read may take.
POLL_SECONDS = 8.0
# The least time between two reads for one mirror. Under load, one answer then carries many commits.
GATHER_SECONDS = 0.025
REVIEW_SECONDS = 0.5
IDLE_REVIEW_SECONDS = 2.0
# A mirror that has not asked for this long may have restarted without its copies.
UNHEARD_SECONDS = 2.0
REVIEW_PAUSE = 0.02


@dataclass
class _Subscriber:
    """What one mirror said when it last asked for a plan, and how far it has come since."""

    held: frozenset[str]
    whole: frozenset[str]
    position: int
    format: int
    follow: frozenset[str] = frozenset()
    plan: str = field(default_factory=lambda: secrets.token_hex(8))
    outdated: bool = False
    last_read: float = 0
    pulls: int = 0
    last_heard: float = field(default_factory=lambda: time.monotonic())
    wake: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def is_following(self) -> bool:
        return bool(self.follow) and (self.pulls > 0 or time.monotonic() - self.last_heard < UNHEARD_SECONDS)


class Source:
    def __init__(
        self,
        database: Database,
        mesh: Mesh,
        hold: Hold,
        config: MeshConfig,
        health: HealthReport,
        creators: Creators,
        offering: Offering,
    ) -> None:
        self._database = database
        self._mesh = mesh
        self._hold = hold
        self._config = config
        self._offering = offering
        self._health = health
        self._creators = creators
        self._subscribers: dict[str, _Subscriber] = {}
        self._placement = Placement(database.identity.id)
        self._holders: dict[str, tuple[str, ...]] = {}
        self._assigned: dict[str, set[str]] = {}
        self._placed: tuple[object, object] | None = None
        self._plans_are_checked = False
        self._changed = asyncio.Event()
        self._progress = Notifier()
        self._stopping = Stopping()
        mesh.directory.watch(lambda _: self._changed.set())

    async def run(self) -> None:
        self._database.store.events.listeners.append(self._on_commit)
        try:
            async with asyncio.TaskGroup() as offers:
                while True:
                    self._changed.clear()
                    self._place()
                    if not self._plans_are_checked:
                        self._check_plans()
                    self._offering.offer(missing := self._yet_to_follow(), offers)
                    self._health.report(mirror_lag_ms=(lag := await self._lag_ms()))
                    pause = REVIEW_SECONDS if missing or lag else until_beat(IDLE_REVIEW_SECONDS)
                    await wait_until_set(self._changed, pause)
                    if self._changed.is_set():
                        await asyncio.sleep(REVIEW_PAUSE)
        finally:
            self._database.store.events.listeners.remove(self._on_commit)

    async def wait_for_mirrors(self) -> None:
        """Until each live mirror has stored all of its share."""
        await self._progress.until(self._are_level)

    def stop(self) -> None:
        """End the pulls that are waiting."""
        self._stopping.set()

    def start_over(self) -> None:
        """A new generation has begun. Calls wait until the peers have told what this node lacks."""
        for subscriber in self._subscribers.values():
            _outdate(subscriber)
        self._hold.begin()

    async def plan(self, asked: AskPlan) -> Plan:
        if self._mesh.peer(asked.mirror) is None:
            raise Busy("This node has not met that mirror yet. Retry.", retry_after=1)
        if await self._database.read(SYSTEM, partial(sending.has_lost, mark=asked.mark)):
            await self._database.write(SYSTEM, partial(sending.note_rollback, mark=asked.mark))
            self.start_over()
            raise Busy(
                "This node has lost changes, and first asks its mirrors for them. Retry.", retry_after=1
            )
        self._place()
        held = frozenset(asked.held)
        wanted = self._wanted(asked.mirror, held)
        public, end, generations = await self._database.read(
            SYSTEM,
            lambda tx: (
                sending.public_among(tx, wanted | held),
                sending.end_of_log(tx),
                former_generations(tx.db),
            ),
        )
        same_generation = asked.mark.life == end.life
        subscriber = self._subscribers[asked.mirror] = _Subscriber(
            held=held & public,
            whole=frozenset(asked.whole if same_generation else ()) & public & wanted,
            position=asked.mark.position if same_generation and held else end.position,
            format=self._format_for(asked.mirror),
            follow=frozenset(wanted & public),
        )
        self._plans_are_checked = False
        self._changed.set()
        return Plan(
            id=subscriber.plan,
            owner_name=self._database.identity.name,
            mark=end,
            former_lives=generations,
            follow=sorted(subscriber.follow),
            gone=sorted(held - public),
            spare=sorted(held & public - wanted),
            format=subscriber.format,
        )

    async def pull(self, asked: Pull) -> Pulled:
        subscriber = self._subscribers.get(asked.mirror)
        if subscriber is None or subscriber.plan != asked.plan:
            return Pulled()
        subscriber.pulls += 1
        try:
            async with self._stopping.interrupting():
                return await self._pull(asked, subscriber)
        finally:
            subscriber.pulls -= 1
            subscriber.last_heard = time.monotonic()

    async def _pull(self, asked: Pull, subscriber: _Subscriber) -> Pulled:
        subscriber.position = asked.position
        deadline = time.monotonic() + POLL_SECONDS
        while True:
            self._progress.notify()
            if not asked.fetch:
                await self._wait_for_news(subscriber, deadline)
            if subscriber.outdated or subscriber.format != self._format_for(asked.mirror):
                return Pulled()
            subscriber.last_read = time.monotonic()
            news = await self._database.read(
                SYSTEM,
                partial(
                    sending.read_news,
                    pull=asked,
                    position=subscriber.position,
                    uids=subscriber.follow,
                    format=subscriber.format,
                ),
            )
            if not news.is_empty or time.monotonic() >= deadline:
                return Pulled(news=news)
            subscriber.position = news.changes.position

    async def spare(self, asked: AskSpare) -> Spare:
        public, settled = await self._database.read(
            SYSTEM,
            lambda tx: (
                sending.public_among(tx, asked.uids),
                [uid for uid in asked.uids if not lost_takeover(tx, uid)],
            ),
        )
        self._place()
        return Spare(uids=[uid for uid in settled if uid not in public or self._is_covered(uid)])

    def _live_holders(self) -> list[str]:
        return [node for node in self._assigned if self._mesh.is_alive(node)]

    def _yet_to_follow(self) -> list[str]:
        following = {node for node, it in self._subscribers.items() if it.is_following}
        return [node for node in self._live_holders() if node not in following]

    def _are_level(self) -> bool:
        self._place()
        latest = self._database.store.events.latest
        return all(
            (it := self._subscribers.get(node)) and it.position >= latest and self._assigned[node] <= it.whole
            for node in self._live_holders()
        )

    def _format_for(self, mirror: str) -> int:
        return min(self._mesh.format_of(mirror), present_format())

    async def _wait_for_news(self, subscriber: _Subscriber, deadline: float) -> None:
        events = self._database.store.events
        with suppress(TimeoutError):
            async with asyncio.timeout(deadline - time.monotonic()):
                while not (
                    subscriber.outdated or (subscriber.follow and events.latest > subscriber.position)
                ):
                    subscriber.wake.clear()
                    await subscriber.wake.wait()
        await asyncio.sleep(max(0, subscriber.last_read + GATHER_SECONDS - time.monotonic()))

    def _on_commit(self, _: object) -> None:
        for subscriber in self._subscribers.values():
            if subscriber.follow:
                subscriber.wake.set()

    def _place(self) -> None:
        """Bring `_assigned` up to date with the members and this node's public rooms."""
        # A peer that has not been heard from since this node started is taken to hold mirrors still.
        peers = [peer for peer in self._mesh.peers() if peer.health is None or peer.health.holds_mirrors]
        # A mirror pulls, so one that cannot call this node would never get its copies.
        peers = [it for it in peers if it.id in self._subscribers or not self._mesh.may_not_reach_us(it.id)]
        present = frozenset(peer.id for peer in peers if peer.state in ("alive", "suspect"))
        placement = Placement(
            self._database.identity.id,
            self._config.mirrors,
            frozenset(peer.id for peer in peers),
            present,
            self._config.hold_mirrors,
        )
        own = self._mesh.directory.own
        rules = placement, self._creators.version
        if self._placed == (rules, own.version):
            return
        known = self._holders if self._placed and self._placed[0] == rules else {}
        self._holders = {
            uid: known.get(uid) or placement.holders(self._creators.of(uid)) for uid in own.rooms
        }
        self._assigned = defaultdict(set)
        for uid, holders in self._holders.items():
            for holder in holders:
                self._assigned[holder].add(uid)
        self._placement, self._placed, self._plans_are_checked = placement, (rules, own.version), False

    def _wanted(self, mirror: str, held: frozenset[str]) -> set[str]:
        """Its own share, and whatever else it has until the nodes that take that over have it too."""
        assigned = self._assigned.get(mirror, set())
        return assigned | {uid for uid in held - assigned if self._is_needed(uid, mirror)}

    def _is_needed(self, uid: str, mirror: str) -> bool:
        # The directory lists a new room a moment late.
        holders = self._placement.holders(self._creators.of(uid))
        # Those that are away count too, or a rolling upgrade would leave the room a copy short.
        return mirror in holders or not self._whole_at(uid).issuperset(holders)

    def _is_covered(self, uid: str) -> bool:
        return self._placement.is_covered(self._whole_at(uid), self._creators.of(uid))

    def _whole_at(self, uid: str) -> set[str]:
        return {node for node, it in self._subscribers.items() if uid in it.whole}

    def _check_plans(self) -> None:
        self._plans_are_checked = True
        self._subscribers = {node: it for node, it in self._subscribers.items() if self._mesh.peer(node)}
        for mirror, subscriber in self._subscribers.items():
            if self._wanted(mirror, subscriber.held & subscriber.follow) != subscriber.follow:
                _outdate(subscriber)
        copied = set[str]().union(*(it.whole for it in self._subscribers.values()))
        self._health.report(rooms_without_copy=len(self._holders.keys() - copied))

    async def _lag_ms(self) -> float:
        positions = [
            it.position for node, it in self._subscribers.items() if it.follow and self._mesh.is_alive(node)
        ]
        if not positions or min(positions) >= self._database.store.events.latest:
            return 0
        since = await self._database.read(SYSTEM, partial(sending.first_stamp_after, position=min(positions)))
        return round(max(0, clock.now() - since) / 1000, 1)


def _outdate(subscriber: _Subscriber) -> None:
    subscriber.outdated = True
    subscriber.wake.set()
