"""The baseline across nodes: a bare gRPC echo over mutual TLS. Run with a folder of certificates, it serves."""

import asyncio
import secrets
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import grpc
import uvloop

SERVICE, METHOD = "bench.Echo", "Echo"
# About as long as a post.
PAYLOAD = bytes(500)
PEM_FILES = ("authority", "private_key", "certificate")
REPLY_SECONDS = 60


@dataclass(frozen=True)
class Echoes:
    addresses: Sequence[str]
    tls: grpc.ChannelCredentials
    server_name: str

    async def fan_out(self, peers: int, seconds: float) -> float:
        """The seconds that it takes to call so many peers at once, and hear from them all."""
        options = [("grpc.ssl_target_name_override", self.server_name), ("grpc.enable_http_proxy", 0)]
        async with AsyncExitStack() as stack, asyncio.timeout(seconds + REPLY_SECONDS):
            echoes: list[grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]] = []
            for address in self.addresses[:peers]:
                channel = await stack.enter_async_context(grpc.aio.secure_channel(address, self.tls, options))
                echoes.append(channel.unary_unary(f"/{SERVICE}/{METHOD}"))

            async def once() -> None:
                for call in [echo(PAYLOAD) for echo in echoes]:
                    assert await call == PAYLOAD

            await once()  # The handshakes.
            started, rounds = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - started) < seconds:
                await once()
                rounds += 1
            return elapsed / rounds


@contextmanager
def echo_servers(folder: Path, count: int) -> Iterator[Echoes]:
    """A process for each, with the certificates that a node would have."""
    from council_cluster.transport.credentials import SERVER_NAME, Credentials

    credentials = Credentials.derive(secrets.token_urlsafe(24), "echo")
    pems = {name: getattr(credentials, name) for name in PEM_FILES}
    for name, pem in pems.items():
        (folder / name).write_bytes(pem)
    with ExitStack() as stack:
        command, pipe = [sys.executable, "-P", __file__, str(folder)], subprocess.PIPE
        servers = [
            stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True))
            for _ in range(count)
        ]
        addresses = [f"127.0.0.1:{int(server.stdout.readline())}" for server in servers if server.stdout]
        yield Echoes(addresses, grpc.ssl_channel_credentials(*pems.values()), SERVER_NAME)


async def serve(folder: Path) -> None:
    """Print the port, and serve until the input closes."""

    async def echo(request: bytes, context: object) -> bytes:
        return request

    authority, private_key, certificate = ((folder / name).read_bytes() for name in PEM_FILES)
    tls = grpc.ssl_server_credentials([(private_key, certificate)], authority, require_client_auth=True)
    handlers = {METHOD: grpc.unary_unary_rpc_method_handler(echo)}
    server = grpc.aio.server(handlers=[grpc.method_handlers_generic_handler(SERVICE, handlers)])
    port = server.add_secure_port("127.0.0.1:0", tls)
    await server.start()
    print(port, flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await server.stop(None)


if __name__ == "__main__":
    uvloop.run(serve(Path(sys.argv[1])))
