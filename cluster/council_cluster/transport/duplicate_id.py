"""Keeps a copied data folder out of the mesh.

A node id lives in the data folder, so a copy has it too. Each call therefore names the process that makes
it. Before a new process is accepted, whoever answers at the node's known address is asked about it. If
nobody does, the node has restarted or moved.
"""

import asyncio
import secrets
import time
from collections.abc import Awaitable, Callable

from council_proto.twins_pb2 import Claimant, Verdict


def to_header(claimant: Claimant) -> str:
    return claimant.SerializeToString().hex()


def from_header(header: object) -> Claimant:
    return Claimant.FromString(bytes.fromhex(str(header or "")))


def is_accepted(verdict: Verdict) -> bool:
    return not (verdict.is_copy or verdict.rival)


class DuplicateIdCheck:
    def __init__(self, ask_known_process: Callable[[str, Claimant], Awaitable[Verdict]]) -> None:
        """`ask_known_process` has the process at a node's known address judge a claimant to its id."""
        self.is_copy = False  # For good: a copy must not slip in while the original restarts.
        self.rival = ""
        self.copied: dict[str, float] = {}  # When a copy of each node was last seen.
        self._ask_known_process = ask_known_process
        self._token = secrets.token_hex(8)
        self._started = time.time()  # The monotonic clock stands still while a laptop sleeps.
        self._accepted: dict[str, str] = {}  # A token for each node id.
        self._checks: dict[tuple[str, str], asyncio.Task[Verdict]] = {}

    @property
    def me(self) -> Claimant:
        return Claimant(token=self._token, seconds_running=time.time() - self._started, rival=self.rival)

    def judge(self, own_id: str, claimant: Claimant) -> Verdict:
        """Compare this process with another that has our node id. The one that started later is the copy."""
        if claimant.token == self._token:
            return Verdict()
        if claimant.seconds_running <= self.me.seconds_running:
            self.copied[own_id] = time.monotonic()
            return Verdict(is_copy=True)
        if claimant.rival != self._token:
            # It may be a late call from before our own restart. Only a live process can repeat our token.
            return Verdict(rival=self._token)
        self.is_copy = True
        return Verdict()

    async def check_peer(self, node_id: str, claimant: Claimant) -> Verdict:
        """Whether a process may speak for a peer. Only its first calls wait for the answer."""
        if self._accepted.get(node_id) == claimant.token:
            return Verdict()
        key = (node_id, claimant.token)
        if key not in self._checks:
            self._checks[key] = asyncio.create_task(self._check(node_id, claimant))
        return await asyncio.shield(self._checks[key])

    async def _check(self, node_id: str, claimant: Claimant) -> Verdict:
        try:
            verdict = await self._ask_known_process(node_id, claimant)
        finally:
            del self._checks[node_id, claimant.token]
        if is_accepted(verdict):
            self._accepted[node_id] = claimant.token
        elif verdict.is_copy:
            self.copied[node_id] = time.monotonic()
        return verdict
