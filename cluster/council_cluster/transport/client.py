"""Signed calls to peers."""

import asyncio
import logging
import time
from collections.abc import Callable, Container, Iterator
from contextlib import aclosing, contextmanager

import grpc

from council_cluster.transport import options
from council_cluster.transport.channels import Channels
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.duplicate_id import DuplicateIdCheck, from_header, is_accepted, to_header
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import (
    COOKIE_CHANGED,
    IT_IS_A_COPY,
    MISTAKEN_FOR_A_COPY,
    NO_ADDRESS,
    REFUSED,
    SHUT_OUT,
    TIMED_OUT,
    WE_ARE_A_COPY,
    WRONG_COOKIE,
    WRONG_LISTENERS,
    explain,
)
from council_cluster.transport.methods import CHECK_DUPLICATE, REACH, Method, Reply, Request, Standing
from council_cluster.transport.paths import HEAD_START, Paths
from council_cluster.transport.relay.pipes import Pipe
from council_cluster.transport.routes import Routes
from council_cluster.transport.turns import Turns
from council_node.base import tracing
from council_proto.relay_pb2 import Frame
from council_proto.twins_pb2 import Claimant, Verdict

log = logging.getLogger(__name__)

DUPLICATE_CHECK_TIMEOUT = 1.0  # A node that has moved waits this long, once, if its old address is silent.
REACH_TIMEOUT = 6.0


class Client:
    def __init__(self) -> None:
        self.duplicates = DuplicateIdCheck(self._ask_known_process)
        # By node id: its address, and why calls fail there.
        self.lost_addresses: dict[str, tuple[str, str]] = {}
        # Told the address and the id of a peer that has a later cookie.
        self.on_cookie_changed: Callable[[str, str], None] = lambda address, node_id: None
        # While a cookie is being changed, certificates do not tell who remains. Then only these nodes are called.
        self.confined_to: Container[str] | None = None
        self._credentials: Credentials | None = None
        self._channels = Channels()
        self.routes = Routes()
        self.turns = Turns()
        self.paths = Paths(self.routes, self._connects, self._reach)
        self._wrong_cookie: set[str] = set()

    def open(self, credentials: Credentials) -> None:
        self._credentials = credentials

    async def close(self) -> None:
        self._credentials = None
        await self.paths.close()
        await self._channels.close()

    async def close_idle_connections(self) -> None:
        await self._channels.close_idle()

    def reconnect(self) -> None:
        """Connections from an address that we no longer have would hang until their keepalives failed."""
        self._channels.drop_all()

    async def call(
        self, node_id: str, method: Method[Request, Reply], request: Request, timeout: float
    ) -> Reply:
        """Try the paths to the node in turn, but never send a request that may have arrived again."""
        deadline = time.monotonic() + timeout
        failure = Unreachable(NO_ADDRESS, maybe_delivered=False)
        async with aclosing(self.paths.to(node_id, deadline)) as addresses:
            async for address in addresses:
                try:
                    reply = await self.dial(address, node_id, method, request, deadline - time.monotonic())
                except Unreachable as error:
                    failure = error
                    if self._is_wrong_path(address, error):
                        self.routes.failed_at(node_id, address)
                    if error.maybe_delivered:
                        break
                else:
                    if address in self.routes[node_id].addresses:
                        self.routes.answered_at(node_id, address)
                    return reply
        raise failure

    async def dial(
        self, address: str, receiver: str, method: Method[Request, Reply], request: Request, timeout: float
    ) -> Reply:
        """Call one address. An empty `receiver` means whoever is there."""
        credentials = self._require_credentials()
        if timeout <= 0:
            raise Unreachable(TIMED_OUT, maybe_delivered=False)
        with self._channels.using(address, credentials) as channel:
            send: grpc.aio.UnaryUnaryMultiCallable[Request, Reply] = channel.unary_unary(
                method.path, method.request.SerializeToString, method.reply.FromString
            )
            call = send(request, timeout=timeout, metadata=self._headers(credentials, receiver, method.path))
            try:
                reply = await call
            except grpc.aio.AioRpcError as error:
                raise self._note_failure(address, receiver, error) from error
        self._wrong_cookie.discard(address)
        self.lost_addresses.pop(receiver, None)
        if not receiver and method.admits is Standing.MEMBER:
            await self._refuse_a_copy(await call.trailing_metadata(), credentials.node_id)
        return reply

    async def stream(
        self, node_id: str, method: Method[Request, Reply], request: Request, receive: Callable[[Reply], None]
    ) -> None:
        """Pass on replies until the peer ends them. It takes the path that calls have found to work.

        There is no deadline: the channel's keepalives end the stream of a peer that has gone silent.
        """
        async with aclosing(self.paths.to(node_id, time.monotonic() + REACH_TIMEOUT)) as addresses:
            if (address := await anext(addresses, None)) is None:
                raise Unreachable(NO_ADDRESS, maybe_delivered=False)
        credentials = self._require_credentials()
        with self._channels.using(address, credentials) as channel:
            send: grpc.aio.UnaryStreamMultiCallable[Request, Reply] = channel.unary_stream(
                method.path, method.request.SerializeToString, method.reply.FromString
            )
            call = send(request, metadata=self._headers(credentials, node_id, method.path))
            try:
                async for reply in call:
                    receive(reply)
            except grpc.aio.AioRpcError as error:
                raise explain(error.code(), error.details() or "") from error
            finally:
                call.cancel()

    @contextmanager
    def duplex(self, node_id: str, method: Method[Frame, Frame]) -> Iterator[Pipe]:
        """A stream in both directions, to a node that is dialled directly."""
        credentials = self._require_credentials()
        if (address := self.routes[node_id].address) is None:
            raise Unreachable(NO_ADDRESS, maybe_delivered=False)
        with self._channels.using(address, credentials) as channel:
            send: grpc.aio.StreamStreamMultiCallable[Frame, Frame] = channel.stream_stream(
                method.path, Frame.SerializeToString, Frame.FromString
            )
            call = send(metadata=self._headers(credentials, node_id, method.path))

            async def read() -> Frame | None:
                try:
                    frame = await call.read()
                except grpc.aio.AioRpcError as error:
                    failure = self._note_failure(address, node_id, error)
                    if not failure.maybe_delivered:
                        self.routes.failed_at(node_id, address)
                    raise failure from error
                return frame if isinstance(frame, Frame) else None

            async def write(frame: Frame) -> None:
                try:
                    await call.write(frame)
                except (grpc.aio.AioRpcError, asyncio.InvalidStateError) as error:
                    raise ConnectionResetError from error

            try:
                yield Pipe(read, write)
            finally:
                call.cancel()

    async def _connects(self, address: str, patience: float) -> bool:
        return await self._channels.connects(address, self._require_credentials(), patience)

    async def _reach(self, address: str, node_id: str) -> None:
        try:
            await self.dial(address, node_id, REACH, Frame(), REACH_TIMEOUT)
        except Unreachable as error:
            if error.maybe_delivered or self._is_wrong_path(address, error):
                raise

    def _is_wrong_path(self, address: str, failure: Unreachable) -> bool:
        return failure.reason in WRONG_LISTENERS or not self._channels.is_connected(address)

    def _require_credentials(self) -> Credentials:
        if self._credentials is None:
            raise Unreachable("this node's mesh is not running", maybe_delivered=False)
        if self.duplicates.is_copy:
            raise Unreachable(WE_ARE_A_COPY, maybe_delivered=False)
        return self._credentials

    def _headers(self, credentials: Credentials, receiver: str, path: str) -> tuple[tuple[str, str], ...]:
        if self.confined_to is not None and receiver not in self.confined_to:
            raise Unreachable(SHUT_OUT, maybe_delivered=False)
        request_id = tracing.current_id()
        return (
            *([(tracing.HEADER, request_id)] if request_id else []),
            (options.RECEIVER_HEADER, receiver),
            (options.PROCESS_HEADER, to_header(self.duplicates.me)),
            (options.SIGNATURE_HEADER, credentials.sign(credentials.node_id, receiver, path)),
        )

    async def _refuse_a_copy(self, trailers: grpc.aio.Metadata, own_id: str) -> None:
        """Whoever answers at a bare address may be a copy that has not found out yet."""
        node_id = str(trailers.get(options.NODE_HEADER) or "")
        claimant = from_header(trailers.get(options.PROCESS_HEADER))
        if node_id != own_id and not is_accepted(await self.duplicates.check_peer(node_id, claimant)):
            raise Unreachable(IT_IS_A_COPY, maybe_delivered=False)

    async def _ask_known_process(self, node_id: str, claimant: Claimant) -> Verdict:
        async def ask(address: str) -> Verdict | None:
            try:
                return await self.dial(address, node_id, CHECK_DUPLICATE, claimant, DUPLICATE_CHECK_TIMEOUT)
            except Unreachable:
                return None

        async def ask_through_relays() -> Verdict | None:
            if direct and not self.routes[node_id].via:
                _, unanswered = await asyncio.wait(direct, timeout=HEAD_START)
                if not unanswered:
                    return None
            verdicts = await asyncio.gather(*map(ask, self.paths.tunnels_to(node_id).values()))
            return next((it for it in verdicts if it is not None), None)

        direct = [asyncio.create_task(ask(address)) for address in self.routes[node_id].addresses]
        asking = [*direct, asyncio.create_task(ask_through_relays())]
        try:
            for answer in asyncio.as_completed(asking):
                if (verdict := await answer) is not None:
                    return verdict
            return Verdict()
        finally:
            for task in asking:
                task.cancel()

    def _note_failure(self, address: str, receiver: str, error: grpc.aio.AioRpcError) -> Unreachable:
        failure = explain(error.code(), error.details() or "")
        self._channels.drop_if_failed(address)
        if failure.reason == MISTAKEN_FOR_A_COPY:
            self.duplicates.rival = error.details() or ""
        elif failure.reason == WE_ARE_A_COPY:
            self.duplicates.is_copy = True
        elif failure.reason == COOKIE_CHANGED:
            self.on_cookie_changed(address, receiver)
        elif receiver and failure.reason in WRONG_LISTENERS:
            self.lost_addresses.setdefault(receiver, (address, failure.reason))
        elif failure.reason == REFUSED and self.lost_addresses.get(receiver, ("",))[0] == address:
            del self.lost_addresses[receiver]
        elif failure.reason == WRONG_COOKIE and address not in self._wrong_cookie:
            self._wrong_cookie.add(address)
            log.warning(
                "Cannot join the node at %s: wrong cookie. Give both nodes the same COUNCIL_COOKIE.",
                address,
                extra={"address": address},
            )
        return failure
