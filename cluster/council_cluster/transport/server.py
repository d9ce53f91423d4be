"""The mesh port: it lets in a call that is meant for this node, from a caller whom its method admits."""

import asyncio
import errno
import hmac
import os
import socket
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress

import grpc
from grpc.aio import ServicerContext

from council_cluster.transport import options
from council_cluster.transport.address import Address
from council_cluster.transport.callers import Callers, Peer, calling_peer
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.duplicate_id import DuplicateIdCheck, from_header, to_header
from council_cluster.transport.failures import COOKIE_CHANGED
from council_cluster.transport.methods import CHECK_DUPLICATE, REACH, Method, Reply, Request, Standing
from council_cluster.transport.relay.pipes import Pipe
from council_node.base import tracing
from council_proto.relay_pb2 import Frame
from council_proto.twins_pb2 import Claimant, Verdict


class Server:
    def __init__(self, duplicates: DuplicateIdCheck) -> None:
        self._duplicates = duplicates
        self._handlers: list[grpc.GenericRpcHandler] = []
        self._server: grpc.aio.Server | None = None
        self.credentials: Credentials
        self.on_contact: Callable[[Peer], None] = lambda peer: None  # Told of each call by a member.
        self._callers: Callers
        self._listed: Collection[bytes] | None = None
        self._invitations: tuple[bytes, ...] = ()
        self._new_tls: deque[grpc.ServerCertificateConfiguration] = deque(maxlen=1)
        self._running: dict[asyncio.Timeout, bytes] = {}  # The certificate behind each call by a member.
        self.serve(CHECK_DUPLICATE, self._on_duplicate_check)

    def serve(
        self, method: Method[Request, Reply], handle: Callable[[Request, str], Awaitable[Reply]]
    ) -> None:
        """Register before `start`. `handle` gets the request and the sender's node id. See also `calling_peer`."""

        async def guarded(request: Request, context: ServicerContext[Request, Reply]) -> Reply:
            async with self._admitted(method, context) as sender:
                offered = dict(iter(context.invocation_metadata() or ())).get(tracing.HEADER)
                with tracing.traced(tracing.id_for(str(offered)) if offered else None):
                    return await handle(request, sender)

        handler: grpc.RpcMethodHandler[Request, Reply] = grpc.unary_unary_rpc_method_handler(
            guarded, method.request.FromString, method.reply.SerializeToString
        )
        self._handlers.append(grpc.method_handlers_generic_handler(method.service, {method.name: handler}))

    def serve_stream(
        self,
        method: Method[Request, Reply],
        handle: Callable[[Request, Callable[[Reply], Awaitable[None]]], Awaitable[None]],
    ) -> None:
        """Register before `start`. `handle` gets the request and a function that sends one reply."""

        async def guarded(request: Request, context: ServicerContext[Request, Reply]) -> None:
            async with self._admitted(method, context):
                await handle(request, context.write)

        handler: grpc.RpcMethodHandler[Request, Reply] = grpc.unary_stream_rpc_method_handler(
            guarded, method.request.FromString, method.reply.SerializeToString
        )
        self._handlers.append(grpc.method_handlers_generic_handler(method.service, {method.name: handler}))

    def serve_duplex(
        self, method: Method[Frame, Frame], handle: Callable[[Pipe, str], Awaitable[None]]
    ) -> None:
        """Register before `start`. `handle` gets the stream and the sender's node id."""

        async def guarded(frames: AsyncIterator[Frame], context: ServicerContext[Frame, Frame]) -> None:
            async def write(frame: Frame) -> None:
                try:
                    await context.write(frame)
                except (grpc.aio.BaseError, grpc.RpcError) as error:
                    raise ConnectionResetError from error

            async with self._admitted(method, context) as sender:
                await handle(Pipe(lambda: anext(frames, None), write), sender)

        handler: grpc.RpcMethodHandler[Frame, Frame] = grpc.stream_stream_rpc_method_handler(
            guarded, Frame.FromString, Frame.SerializeToString
        )
        self._handlers.append(grpc.method_handlers_generic_handler(method.service, {method.name: handler}))

    def use(self, credentials: Credentials, listed: Collection[bytes] | None = None) -> None:
        """Change cookies while running. `listed` has the public keys that are to follow the change."""
        self.credentials, self._listed = credentials, listed
        self._refresh()

    def trust_invitations(self, public_keys: Collection[bytes]) -> None:
        """Holders of these invitations, and no others, may call the methods that admit the invited."""
        self._invitations = tuple(public_keys)
        if self._server:
            self._refresh()

    async def start(self, listen: Address, credentials: Credentials) -> int:
        """Returns the port, which the system picks if `listen` has port 0."""
        self.use(credentials, self._listed)
        await asyncio.to_thread(require_free, listen)
        server = grpc.aio.server(handlers=self._handlers, options=list(options.SERVER.items()))
        tls = grpc.dynamic_ssl_server_credentials(
            self._new_tls.pop(),
            self._fetch_tls,  # type: ignore[arg-type]  # The stubs do not know of None.
            require_client_authentication=True,
        )
        try:
            port = server.add_secure_port(str(Address(listen.host or "::", listen.port)), tls)
        except RuntimeError as error:
            raise OSError(f"Cannot listen for peers on {listen}: the address cannot be bound.") from error
        await server.start()
        self._server = server
        return port

    async def stop(self, grace: float) -> None:
        if self._server:
            await self._server.stop(grace)

    def _refresh(self) -> None:
        credentials = self.credentials
        self._callers = callers = Callers(credentials, self._listed, self._invitations)
        chains = [credentials.certificate, credentials.own_key_certificate()]
        pairs = [(credentials.private_key, chain) for chain in chains]
        self._new_tls.append(grpc.ssl_server_certificate_configuration(pairs, callers.roots()))
        self._end_calls_of_the_shut_out()

    def _end_calls_of_the_shut_out(self) -> None:
        callers = self._callers
        for limit, certificate in self._running.items():
            peer = callers.identify(certificate)
            if not (
                limit.expired() or (peer and (peer.standing is Standing.MEMBER or callers.is_listed(peer)))
            ):
                limit.reschedule(0)

    def _fetch_tls(self) -> grpc.ServerCertificateConfiguration | None:
        """gRPC asks before each handshake, on a thread of its own. None means no change."""
        with suppress(IndexError):
            return self._new_tls.pop()
        return None

    @asynccontextmanager
    async def _admitted(
        self, method: Method[Request, Reply], context: ServicerContext[Request, Reply]
    ) -> AsyncIterator[str]:
        """Gives the sender's node id. The call is ended if its sender is shut out meanwhile."""
        certificate = next(iter(context.auth_context()["x509_pem_cert"]))
        callers = self._callers
        sender = await self._admit(method, context, callers.identify(certificate))
        limit = asyncio.timeout(None)
        try:
            async with limit:
                # Other calls are brief, and may withdraw their own right.
                if method.admits is Standing.MEMBER:
                    self._running[limit] = certificate
                    if callers is not self._callers:  # They changed while it was being admitted.
                        self._end_calls_of_the_shut_out()
                yield sender
        except TimeoutError:
            if not limit.expired():
                raise
            await context.abort(grpc.StatusCode.CANCELLED, COOKIE_CHANGED)
        finally:
            self._running.pop(limit, None)

    async def _admit(
        self, method: Method[Request, Reply], context: ServicerContext[Request, Reply], peer: Peer | None
    ) -> str:
        if peer is None or peer.standing not in method.admits:
            is_former = peer and peer.standing is Standing.FORMER
            reason = COOKIE_CHANGED if is_former else "This certificate is not good for this call."
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, reason)
        calling_peer.set(peer)
        sender = peer.node_id
        headers = dict(iter(context.invocation_metadata() or ()))
        receiver = str(headers.get(options.RECEIVER_HEADER, ""))
        signatures = str(headers.get(options.SIGNATURE_HEADER, "")).encode().split(b",")
        if peer.cookie:
            expected = peer.cookie.sign(sender, receiver, method.path).encode()
            if not any(hmac.compare_digest(signature, expected) for signature in signatures):
                await context.abort(grpc.StatusCode.UNAUTHENTICATED, "The call's signature is wrong.")
        if receiver != self.credentials.node_id and (receiver or method.needs_receiver):
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, "The call is for another node.")
        if method.admits is not Standing.MEMBER:
            return sender  # One who is no member must not make us, or a peer, pass for a copy.
        # These calls are let in unchecked, or two nodes that ask about each other would both wait.
        if method not in (CHECK_DUPLICATE, REACH) and not self._duplicates.is_copy:
            verdict = await self._check_sender(sender, from_header(headers.get(options.PROCESS_HEADER)))
            if verdict.is_copy:
                await context.abort(grpc.StatusCode.ALREADY_EXISTS, "A node with your id was running first.")
            if verdict.rival:
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, verdict.rival)
        if self._duplicates.is_copy:
            await context.abort(grpc.StatusCode.ABORTED, "This node's data folder is a copy.")
        self.on_contact(peer)
        if not receiver:
            me = self.credentials.node_id
            context.set_trailing_metadata(
                ((options.NODE_HEADER, me), (options.PROCESS_HEADER, to_header(self._duplicates.me)))
            )
        return sender

    async def _check_sender(self, sender: str, claimant: Claimant) -> Verdict:
        if sender == self.credentials.node_id:
            return self._duplicates.judge(sender, claimant)
        return await self._duplicates.check_peer(sender, claimant)

    async def _on_duplicate_check(self, claimant: Claimant, sender: str) -> Verdict:
        return self._duplicates.judge(self.credentials.node_id, claimant)


def require_free(listen: Address) -> None:
    """gRPC gives no cause when it cannot bind, and is content with just one of a name's addresses."""
    try:
        answers = socket.getaddrinfo(
            listen.host or None, listen.port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
    except OSError as error:
        raise OSError(f"Cannot listen for peers on {listen}: {error.strerror}.") from error
    for family, _, _, _, address in answers:
        try:
            socket.create_server(address, family=family).close()
        except OSError as error:
            lacks_family = error.errno in (errno.EAFNOSUPPORT, errno.EADDRNOTAVAIL)
            if not (lacks_family and len(answers) > 1):
                cause = os.strerror(error.errno or errno.EINVAL).lower()
                raise OSError(error.errno, f"Cannot listen for peers on {listen}: {cause}.") from error
