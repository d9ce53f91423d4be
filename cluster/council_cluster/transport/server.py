"""The mesh port: it lets in only cookie holders whose call is meant for this node."""

import asyncio
import errno
import hmac
import os
import socket
from collections.abc import Awaitable, Callable

import grpc
from grpc.aio import ServicerContext

from council_cluster.transport import options
from council_cluster.transport.address import Address
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.duplicate_id import DuplicateIdCheck, from_header, to_header
from council_cluster.transport.methods import CHECK_DUPLICATE, Method, Reply, Request
from council_node.base import tracing
from council_proto.twins_pb2 import Claimant, Verdict


class Server:
    def __init__(self, duplicates: DuplicateIdCheck) -> None:
        self._duplicates = duplicates
        self._handlers: list[grpc.GenericRpcHandler] = []
        self._server: grpc.aio.Server | None = None
        self._credentials: Credentials
        self.serve(CHECK_DUPLICATE, self._on_duplicate_check)

    def serve(
        self, method: Method[Request, Reply], handle: Callable[[Request, str], Awaitable[Reply]]
    ) -> None:
        """Register before `start`. `handle` gets the request and the sender's node id."""

        async def guarded(request: Request, context: ServicerContext[Request, Reply]) -> Reply:
            sender = await self._admit(method, context)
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
            await self._admit(method, context)
            await handle(request, context.write)

        handler: grpc.RpcMethodHandler[Request, Reply] = grpc.unary_stream_rpc_method_handler(
            guarded, method.request.FromString, method.reply.SerializeToString
        )
        self._handlers.append(grpc.method_handlers_generic_handler(method.service, {method.name: handler}))

    async def start(self, listen: Address, credentials: Credentials) -> int:
        """Returns the port, which the system picks if `listen` has port 0."""
        self._credentials = credentials
        await asyncio.to_thread(require_free, listen)
        server = grpc.aio.server(handlers=self._handlers, options=list(options.SERVER.items()))
        tls = grpc.ssl_server_credentials(
            [(credentials.private_key, credentials.certificate)],
            root_certificates=credentials.authority,
            require_client_auth=True,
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

    async def _admit(self, method: Method[Request, Reply], context: ServicerContext[Request, Reply]) -> str:
        sender = next(iter(context.auth_context()["x509_common_name"])).decode()
        headers = dict(iter(context.invocation_metadata() or ()))
        receiver = str(headers.get(options.RECEIVER_HEADER, ""))
        signature = str(headers.get(options.SIGNATURE_HEADER, ""))
        expected = self._credentials.sign(sender, receiver, method.path)
        if not hmac.compare_digest(signature.encode(), expected.encode()):
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, "The call's signature is wrong.")
        if receiver != self._credentials.node_id and (receiver or method.needs_receiver):
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, "The call is for another node.")
        # This one call is let in unchecked, or two nodes that ask about each other would both wait.
        if method.path != CHECK_DUPLICATE.path and not self._duplicates.is_copy:
            verdict = await self._check_sender(sender, from_header(headers.get(options.PROCESS_HEADER)))
            if verdict.is_copy:
                await context.abort(grpc.StatusCode.ALREADY_EXISTS, "A node with your id was running first.")
            if verdict.rival:
                await context.abort(grpc.StatusCode.PERMISSION_DENIED, verdict.rival)
        if self._duplicates.is_copy:
            await context.abort(grpc.StatusCode.ABORTED, "This node's data folder is a copy.")
        if not receiver:
            me = self._credentials.node_id
            context.set_trailing_metadata(
                ((options.NODE_HEADER, me), (options.PROCESS_HEADER, to_header(self._duplicates.me)))
            )
        return sender

    async def _check_sender(self, sender: str, claimant: Claimant) -> Verdict:
        if sender == self._credentials.node_id:
            return self._duplicates.judge(sender, claimant)
        return await self._duplicates.check_peer(sender, claimant)

    async def _on_duplicate_check(self, claimant: Claimant, sender: str) -> Verdict:
        return self._duplicates.judge(self._credentials.node_id, claimant)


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
