"""Asks peers for their keys: at first contact, and again before a rotation."""

import secrets
import time
from collections.abc import Sequence
from typing import NamedTuple

from council_cluster.mesh.membership.driver import MembershipDriver
from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.membership.versions import format_in
from council_cluster.mesh.trust.driver import TrustDriver
from council_cluster.mesh.trust.rotation import WITNESS, is_by
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.methods import INTRODUCE
from council_cluster.transport.server import Server
from council_node.base.tasks import Supervisor
from council_node.store.formats import FIRST_FORMAT
from council_proto import trust_pb2 as pb

TIMEOUT = 3.0
RESERVED_SECONDS = 10.0


class Introduction(NamedTuple):
    public_key: bytes
    witness: pb.Witness


def is_of_first_release(member: Member) -> bool:
    """Such a node has no key of its own, and cannot follow a rotation."""
    return format_in(member.version) == FIRST_FORMAT


class Introductions:
    def __init__(
        self,
        trust: TrustDriver,
        membership: MembershipDriver,
        client: Client,
        server: Server,
        cookie_from_settings: bool,
    ) -> None:
        self._trust = trust
        self._view = membership.view
        self._client = client
        self._cookie_from_settings = cookie_from_settings
        self._tasks = Supervisor()
        self._asking: set[str] = set()
        # Who is changing which cookie, and until when.
        self._reservation = ("", "", 0.0)
        membership.watchers.append(self._greet_strangers)
        server.serve(INTRODUCE, self._on_introduce)

    async def stop(self) -> None:
        await self._tasks.close()

    async def ask(
        self, node_id: str, *, reserve: bool = False, evicting: Sequence[str] = ()
    ) -> Introduction | None:
        """None if it does not answer. The key is pinned if the node had none."""
        question = pb.Question(nonce=secrets.token_bytes(16), reserve=reserve, evicting=evicting)
        try:
            signed = await self._client.call(node_id, INTRODUCE, question, TIMEOUT)
        except Unreachable:
            return None
        if signed.node_id != node_id or not is_by(signed, WITNESS, signed.public_key):
            return None
        if (witness := pb.Witness.FromString(signed.body)).nonce != question.nonce:
            return None
        self._trust.pin(node_id, signed.public_key)
        return Introduction(signed.public_key, witness)

    def reserve(self, node_id: str, evicting: Sequence[str]) -> str:
        """Returns the id of another node that has reserved the present cookie's change, if one has."""
        holder, cookie, until = self._reservation
        present = self._trust.cookies[0].text
        if cookie == present and time.monotonic() < until and holder not in (node_id, *evicting):
            return holder
        self._reservation = (node_id, present, time.monotonic() + RESERVED_SECONDS)
        return ""

    def _greet_strangers(self) -> None:
        """A peer that calls us is pinned by its certificate, but not every peer does."""
        for node_id in self._view.members.keys() - self._trust.state.pins.keys() - self._asking:
            member = self._view.members[node_id]
            if member.state == "alive" and not is_of_first_release(member):
                self._asking.add(node_id)
                self._tasks.spawn(self._greet(node_id))

    async def _greet(self, node_id: str) -> None:
        try:
            async with self._client.turns.of(node_id):
                await self.ask(node_id)
        finally:
            self._asking.discard(node_id)

    async def _on_introduce(self, question: pb.Question, sender: str) -> pb.Signed:
        witness = pb.Witness(
            nonce=question.nonce,
            pins=self._trust.state.pins,
            evicted=self._trust.evicted,
            cookie_from_settings=self._cookie_from_settings,
            reserved_by=self.reserve(sender, question.evicting) if question.reserve else "",
        )
        return self._trust.signer.sign(WITNESS, witness.SerializeToString())
