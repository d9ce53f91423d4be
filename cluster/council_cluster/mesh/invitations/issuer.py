"""Gives the cookie to the holder of an open invitation."""

import logging
from collections.abc import Callable, Sequence

from council_cluster.mesh.invitations.ledger import Entry, Ledger
from council_cluster.transport.callers import calling_peer
from council_cluster.transport.methods import REDEEM
from council_cluster.transport.server import Server
from council_node.base.limits import NAME_BYTES
from council_proto.invitations_pb2 import RedeemReply, RedeemRequest

log = logging.getLogger(__name__)


class Issuer:
    def __init__(self, ledger: Ledger, server: Server, seeds: Callable[[], Sequence[str]]) -> None:
        self._ledger = ledger
        self._server = server
        self._seeds = seeds
        server.serve(REDEEM, self._on_redeem)
        ledger.on_change = self._trust
        self._trust()

    def _trust(self) -> None:
        """Those that have ended too, so that their holders can be told so."""
        self._server.trust_invitations([bytes.fromhex(entry.key) for entry in self._ledger.entries])

    async def _on_redeem(self, request: RedeemRequest, sender: str) -> RedeemReply:
        joiner, credentials = calling_peer.get(), self._server.credentials
        cookie = credentials.accepted[0]
        name = "".join(filter(str.isprintable, request.node_name[:NAME_BYTES]))
        used = await self._ledger.use(
            joiner.invitation or b"", cookie.issuer.key.public, joiner.public_key, name
        )
        if not isinstance(used, Entry):
            return RedeemReply(refusal=used)
        log.info("Invitation %s let %s in", used.id, name)
        return RedeemReply(
            cookie=cookie.text.encode(errors="surrogateescape"),
            seeds=self._seeds(),
            home=credentials.node_id if used.home else "",
        )
