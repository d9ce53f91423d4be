"""Signed calls to peers, over one channel per address."""

import logging
import time
from collections.abc import Sequence

import grpc

from council_cluster.envelope import Unreachable
from council_cluster.transport import options
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.failures import TIMED_OUT, WRONG_COOKIE, WRONG_NODE, explain
from council_cluster.transport.methods import Method, Reply, Request

log = logging.getLogger(__name__)


class Client:
    def __init__(self) -> None:
        self._credentials: Credentials | None = None
        self._channels: dict[str, grpc.aio.Channel] = {}
        self._routes: dict[str, list[str]] = {}  # By node id, the most promising address first.
        self._advertised: dict[str, Sequence[str]] = {}
        self._wrong_cookie: set[str] = set()

    def open(self, credentials: Credentials) -> None:
        self._credentials = credentials

    async def close(self) -> None:
        self._credentials = None
        while self._channels:
            await self._channels.popitem()[1].close()

    def advertises(self, node_id: str, addresses: Sequence[str]) -> None:
        if self._advertised.get(node_id) != addresses:
            self._advertised[node_id] = addresses
            self._routes[node_id] = list(addresses)

    def answered_at(self, node_id: str, address: str) -> None:
        """Prefer an address that works from here, advertised or not."""
        self._routes[node_id] = list(dict.fromkeys([address, *self._advertised.get(node_id, ())]))

    def address_of(self, node_id: str) -> str | None:
        return next(iter(self._routes.get(node_id, ())), None)

    async def call(
        self, node_id: str, method: Method[Request, Reply], request: Request, timeout: float
    ) -> Reply:
        """Try the node's addresses in turn, but never send a request that may have arrived again."""
        deadline = time.monotonic() + timeout
        failure = Unreachable("no known address", maybe_delivered=False)
        for address in list(self._routes.get(node_id, ())):
            try:
                return await self.dial(address, node_id, method, request, deadline - time.monotonic())
            except Unreachable as error:
                failure = error
                if error.reason == WRONG_NODE or not self._is_connected(address):
                    self._routes[node_id].sort(key=address.__eq__)  # To the back of the line.
                if error.maybe_delivered:
                    break
        raise failure

    async def dial(
        self, address: str, receiver: str, method: Method[Request, Reply], request: Request, timeout: float
    ) -> Reply:
        """Call one address. An empty `receiver` means whoever is there."""
        credentials = self._credentials
        if credentials is None:
            raise Unreachable("this node's mesh is not running", maybe_delivered=False)
        if timeout <= 0:
            raise Unreachable(TIMED_OUT, maybe_delivered=False)
        headers = (
            (options.RECEIVER_HEADER, receiver),
            (options.SIGNATURE_HEADER, credentials.sign(credentials.node_id, receiver, method.path)),
        )
        send: grpc.aio.UnaryUnaryMultiCallable[Request, Reply] = self._channel(
            address, credentials
        ).unary_unary(method.path, method.request.SerializeToString, method.reply.FromString)
        try:
            reply = await send(request, timeout=timeout, metadata=headers)
        except grpc.aio.AioRpcError as error:
            failure = explain(error.code(), error.details() or "")
            self._note_failure(address, failure)
            raise failure from error
        self._wrong_cookie.discard(address)
        return reply

    def _channel(self, address: str, credentials: Credentials) -> grpc.aio.Channel:
        channel = self._channels.get(address)
        if channel is None or channel.get_state() is grpc.ChannelConnectivity.TRANSIENT_FAILURE:
            tls = grpc.ssl_channel_credentials(
                credentials.authority, credentials.private_key, credentials.certificate
            )
            channel = grpc.aio.secure_channel(f"dns:///{address}", tls, list(options.CHANNEL.items()))
            self._channels[address] = channel
        return channel

    def _is_connected(self, address: str) -> bool:
        channel = self._channels.get(address)
        return channel is not None and channel.get_state() is grpc.ChannelConnectivity.READY

    def _note_failure(self, address: str, failure: Unreachable) -> None:
        channel = self._channels.get(address)
        if channel and channel.get_state() is grpc.ChannelConnectivity.TRANSIENT_FAILURE:
            # It would fail every call until its back-off ended, even with the peer back. It is dropped,
            # not closed, as closing would cancel the callers that have yet to collect their errors.
            del self._channels[address]
        if failure.reason == WRONG_COOKIE and address not in self._wrong_cookie:
            self._wrong_cookie.add(address)
            log.warning(
                "Cannot join the node at %s: wrong cookie. Give both nodes the same COUNCIL_COOKIE.",
                address,
                extra={"address": address},
            )
