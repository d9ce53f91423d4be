"""A restored node asks its peers what it has missed, before it serves, lists or copies any public room.

Their records hold its purges, its revocations and the rooms that it withdrew, and their mirrors its later posts.
A peer that stays away is asked when it returns, before its first call is answered.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from council_cluster.jobs.ownership.orphans import Orphans
from council_cluster.mesh.mesh import Mesh, MeshConfig
from council_cluster.routing.hold import Hold
from council_node.base.errors import HubError
from council_node.base.waiting import wait_until_set
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.keys.keyring import Keyring
from council_node.core.purges import apply_purges
from council_node.core.records.model import RecordId
from council_node.core.transaction import Writing
from council_node.replication.generations import generation_of
from council_node.replication.mirrors.model import Copies
from council_node.replication.mirrors.sending import public_among
from council_node.replication.ownership.withdrawals import update_withdrawals
from council_node.replication.restores import heard_since_restore, note_heard

log = logging.getLogger(__name__)

# For peers that are starting too, or are slow to answer.
PATIENCE_SECONDS = 20.0
# For a node that knows of no peer and no seed, which a token or mDNS may yet lead to one.
ALONE_SECONDS = 3.0
HANDOVER_SECONDS = 10.0
CHECK_SECONDS = 1.0
RETRY_SECONDS = 0.1


class Rejoining:
    def __init__(
        self,
        database: Database,
        mesh: Mesh,
        hold: Hold,
        orphans: Orphans,
        config: MeshConfig,
        keyring: Keyring,
    ) -> None:
        self._database = database
        self._mesh = mesh
        self._hold = hold
        self._orphans = orphans
        self._has_seeds = bool(config.seeds)
        self._keyring = keyring
        # Peers that hold nothing more of an earlier generation, each with the generation in which it said so.
        self._cleared: set[tuple[str, str]] = set()

    async def prepare(self) -> None:
        """Before the mesh starts."""
        generation, heard = await self._restore_state()
        if heard is not None:
            self._hold.lift(heard)
        elif generation:
            self._hold.begin()
            self._mesh.listings.withholding = True
            self._keyring.distrust()

    async def follow(self) -> None:
        while True:
            self._hold.wanted.clear()
            generation, heard = await self._restore_state()
            if generation and (heard is None or not heard.issuperset(self._mesh.alive())):
                await self._catch_up(generation, heard)
            if heard:
                await self._retry_old_copies(generation, heard)
            await asyncio.sleep(RETRY_SECONDS)
            # A node that was never restored has nothing to look for until its writes are held.
            await wait_until_set(self._hold.wanted, CHECK_SECONDS if generation else None)

    async def _restore_state(self) -> tuple[str, frozenset[str] | None]:
        return await self._database.store.read(lambda db: (generation_of(db), heard_since_restore(db)))

    async def _catch_up(self, generation: str, heard: frozenset[str] | None) -> None:
        answers: dict[str, Copies] = {}
        try:
            if heard is None:
                answers = await self._orphans.among(await self._ask_everyone())
            else:
                answers = await self._orphans.among(await self._ask(set(self._mesh.alive()) - heard))
                if await self._orphans.are_ahead(answers.values()):
                    self._hold.begin()
            if heard is None or answers:
                self._cleared.clear()  # Their records may give a use to a copy that another peer holds.
                await self._apply_answers(answers.values())
                await self._database.store.write(
                    lambda tx: note_heard(tx.db, generation, {*(heard or ()), *answers})
                )
        finally:
            # Also if the disk is full: reads must go on.
            self._keyring.trust()
            self._hold.lift(frozenset({*(heard or ()), *answers}))

    async def _ask_everyone(self) -> dict[str, Copies]:
        """Any peer may hold the freshest copy, so those that are away are given some time."""
        began = time.monotonic()
        answers: dict[str, Copies] = {}
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(PATIENCE_SECONDS + CHECK_SECONDS - (time.monotonic() - began)):
                    await self._ask(set(self._mesh.alive()) - answers.keys(), into=answers)
            missing = [peer.name for peer in self._mesh.peers() if peer.id not in answers]
            if answers and not missing:
                return answers
            if time.monotonic() - began >= (
                PATIENCE_SECONDS if missing or self._has_seeds else ALONE_SECONDS
            ):
                log.warning(
                    "Going on after a restore without an answer from %s. Purges, revocations and changes of "
                    "privacy that only they know of take effect when they are reached",
                    ", ".join(missing) or "any peer",
                )
                return answers
            await asyncio.sleep(RETRY_SECONDS)

    async def _ask(self, peers: Collection[str], into: dict[str, Copies] | None = None) -> dict[str, Copies]:
        """The copies of each peer that answers. Its records are then here too."""
        answers = {} if into is None else into

        async def ask(peer: str) -> None:
            with suppress(HubError):
                if await self._mesh.sync_records(peer) and await self._mesh.sync_directory(peer):
                    answers[peer] = await self._orphans.held_by(peer)

        await asyncio.gather(*map(ask, sorted(peers)))
        return answers

    async def _apply_answers(self, answers: Collection[Copies]) -> None:
        try:
            withdrawals = await self._database.write(SYSTEM, _apply_decisions, bulk=True)
            self._keyring.trust()
            await self._mesh.records.push(withdrawals)
            undecided = await self._orphans.adopt_newer(answers)
            listed = set(self._mesh.directory.own.rooms)
            public = await self._database.read(SYSTEM, partial(public_among, uids=listed))
            await self._mesh.listings.publish(dict.fromkeys(listed - public))
        finally:
            await self._mesh.listings.release()
        await asyncio.gather(
            self._orphans.discard(answers, keeping=undecided), _until(self._shares_no_room, HANDOVER_SECONDS)
        )

    async def _retry_old_copies(self, generation: str, heard: frozenset[str]) -> None:
        """Try again with the copies that could not be adopted, and have the rest deleted."""
        if peers := [
            peer for peer in self._mesh.alive() if peer in heard and (peer, generation) not in self._cleared
        ]:
            answers = (await self._orphans.among(await self._ask(peers))).values()
            await self._orphans.discard(answers, keeping=await self._orphans.adopt_newer(answers))
            self._cleared |= {(answer.holder, generation) for answer in answers if not answer.copies}

    def _shares_no_room(self) -> bool:
        """Until a room that was adopted elsewhere is handed over, a post could land in either, out of order."""
        directory = self._mesh.directory
        return all(
            directory.listed_by(it).keys().isdisjoint(directory.own.rooms) for it in self._mesh.alive()
        )


def _apply_decisions(tx: Writing) -> list[RecordId]:
    """Privacy first, so that peers are not told of a purge in a room that is private."""
    withdrawals = update_withdrawals(tx)
    apply_purges(tx)
    return withdrawals


async def _until(condition: Callable[[], bool], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(RETRY_SECONDS)
