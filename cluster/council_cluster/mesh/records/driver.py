"""Pushes changed records to the live peers, and repairs whatever a push missed."""

import asyncio
import random
from collections.abc import Callable, Collection, Sequence
from functools import reduce
from operator import xor

from council_cluster.mesh.records import wire
from council_cluster.mesh.repair_pace import RepairPace
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import COMPARE, TRADE
from council_cluster.transport.server import Server
from council_node.base.tasks import Supervisor, wait_at_most
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.records import replica
from council_node.core.records.model import RecordId
from council_proto import records_pb2 as pb

CALL_TIMEOUT = 5.0
PUSH_WAIT = 1.0
CATCH_UP_INTERVAL = 0.5  # Costs nothing unless a peer has come back or has missed a push.
REPAIR_INTERVAL = 5.0  # Eight bytes to one neighbour, unless the two differ.
BUCKETS_AT_ONCE = 32
MAX_PUSHES_IN_FLIGHT = 8  # To one peer. Past that, it is caught up by comparing instead.


class RecordsDriver:
    def __init__(
        self,
        database: Database,
        alive: Callable[[], Collection[str]],
        present: Callable[[], Collection[str]],
        neighbours: Callable[[], Sequence[str]],
        client: Client,
        server: Server,
    ) -> None:
        self._database = database
        self._alive = alive
        self._present = present
        self._neighbours = neighbours
        self._client = client
        self._tasks = Supervisor()
        # Peers that have not been gone, and have missed no push, since we last compared with them.
        self._in_sync: set[str] = set()
        self._queued: set[str] = set()
        self._syncs: dict[str, asyncio.Task[bool]] = {}
        self._pushes: dict[str, asyncio.Semaphore] = {}
        self._pace = RepairPace()
        self._changes = 0  # Goes up whenever records are written, here or by a peer.
        server.serve(COMPARE, self._on_compare)
        server.serve(TRADE, self._on_trade)

    def start(self) -> None:
        self._tasks.repeat(self._catch_up, CATCH_UP_INTERVAL)
        self._tasks.repeat(self._repair, REPAIR_INTERVAL)

    async def stop(self) -> None:
        await self._tasks.close()

    async def push(self, ids: Sequence[RecordId]) -> None:
        """Waits briefly for the live peers to store these."""
        self._changes += 1
        peers = self._alive()
        self._in_sync.intersection_update(peers)
        await wait_at_most(PUSH_WAIT, [self._tasks.spawn(self._push(peer, ids)) for peer in peers])

    def sync(self, peer: str) -> asyncio.Task[bool]:
        """Leave us and a peer each with all that the other knew, and say whether it answered. One runs at a time."""
        if peer not in self._syncs or self._syncs[peer].done():
            self._syncs[peer] = self._tasks.spawn(self._sync(peer))
        return self._syncs[peer]

    async def _push(self, peer: str, ids: Sequence[RecordId]) -> None:
        slots = self._pushes.setdefault(peer, asyncio.Semaphore(MAX_PUSHES_IN_FLIGHT))
        if slots.locked():
            self._in_sync.discard(peer)
            return
        try:
            async with slots:
                await self._send(peer, ids)
        except Unreachable:
            self._in_sync.discard(peer)

    async def _sync(self, peer: str) -> bool:
        self._in_sync.add(peer)  # Now, so that a push that fails meanwhile is not forgotten.
        try:
            ours = await self._database.read(SYSTEM, replica.fingerprints)
            request = pb.CompareRequest(fingerprint=reduce(xor, ours))
            theirs = (await self._client.call(peer, COMPARE, request, CALL_TIMEOUT)).fingerprints
            differing = [bucket for bucket, fingerprint in enumerate(theirs) if fingerprint != ours[bucket]]
            for start in range(0, len(differing), BUCKETS_AT_ONCE):
                await self._reconcile(peer, differing[start : start + BUCKETS_AT_ONCE])
        except Unreachable:
            self._in_sync.discard(peer)
            return False
        return True

    async def _reconcile(self, peer: str, buckets: list[int]) -> None:
        theirs = wire.decode_versions((await self._trade(peer, pb.TradeRequest(buckets=buckets))).versions)
        ours = await self._database.read(SYSTEM, lambda tx: replica.versions_in(tx, buckets))
        await self._fetch(peer, replica.ahead(theirs, ours))
        await self._send(peer, replica.ahead(ours, theirs))

    async def _fetch(self, peer: str, ids: Sequence[RecordId]) -> None:
        while asked := ids[: replica.PARCEL_RECORDS]:
            reply = await self._trade(peer, pb.TradeRequest(wanted=map(wire.encode_id, asked)))
            await self._merge(reply.records)
            ids = ids[len(asked) - reply.left_out :]

    async def _send(self, peer: str, ids: Sequence[RecordId]) -> None:
        while ids:
            records, ids = await self._parcel(ids)
            if records:
                await self._trade(peer, pb.TradeRequest(records=records))

    async def _trade(self, peer: str, request: pb.TradeRequest) -> pb.TradeReply:
        return await self._client.call(peer, TRADE, request, CALL_TIMEOUT)

    async def _on_compare(self, request: pb.CompareRequest, sender: str) -> pb.CompareReply:
        ours = await self._database.read(SYSTEM, replica.fingerprints)
        return pb.CompareReply(fingerprints=[] if reduce(xor, ours) == request.fingerprint else ours)

    async def _on_trade(self, request: pb.TradeRequest, sender: str) -> pb.TradeReply:
        await self._merge(request.records)
        reply = pb.TradeReply()
        if request.wanted:
            records, rest = await self._parcel([wire.decode_id(it) for it in request.wanted])
            reply.records.extend(records)
            reply.left_out = len(rest)
        if buckets := list(request.buckets):
            versions = await self._database.read(SYSTEM, lambda tx: replica.versions_in(tx, buckets))
            reply.versions.extend(wire.encode_versions(versions))
        return reply

    async def _catch_up(self) -> None:
        self._in_sync.intersection_update(self._present())
        for peer in sorted(set(self._alive()) - self._in_sync - self._queued):
            self._queued.add(peer)
            self._tasks.spawn(self._sync_in_turn(peer))

    async def _sync_in_turn(self, peer: str) -> None:
        try:
            async with self._client.turns.of(peer):
                if peer in self._alive():
                    await self.sync(peer)
        finally:
            self._queued.discard(peer)

    async def _repair(self) -> None:
        if self._pace.is_due((self._changes, set(self._alive()))) and (peers := self._neighbours()):
            self.sync(random.choice(peers))

    async def _parcel(self, ids: Sequence[RecordId]) -> tuple[list[pb.Record], Sequence[RecordId]]:
        records, rest = await self._database.read(SYSTEM, lambda tx: replica.parcel(tx, ids))
        return wire.encode_records(records), rest

    async def _merge(self, messages: Sequence[pb.Record]) -> None:
        if records := wire.decode_records(messages):
            self._changes += 1
            await self._database.write(SYSTEM, lambda tx: replica.merge(tx, records))
