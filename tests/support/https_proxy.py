"""A proxy that ends TLS and passes plain HTTP on to a node."""

import asyncio
import ssl
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

from tests.support.certificates import write_certificate
from tests.support.relay import copy


@contextmanager
def https_proxy(node, folder):
    """Gives its URL. It has a thread of its own, since Playwright holds this one's event loop."""
    write_certificate(folder, "localhost")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "fullchain.pem", folder / "privkey.pem")
    port, done, browsers = Future(), Future(), []

    async def on_connection(outer_reader, outer_writer):
        browsers.append(outer_writer.transport)
        with closing(outer_writer), suppress(OSError, asyncio.CancelledError):
            inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", node.http_port.number)
            await asyncio.gather(copy(outer_reader, inner_writer), copy(inner_reader, outer_writer))

    async def serve():
        with closing(await asyncio.start_server(on_connection, "127.0.0.1", 0, ssl=context)) as server:
            port.set_result(server.sockets[0].getsockname()[1])
            await asyncio.wrap_future(done)
        for transport in browsers:
            transport.abort()

    with ThreadPoolExecutor(1) as thread:
        serving = thread.submit(asyncio.run, serve())
        try:
            yield f"https://127.0.0.1:{port.result(30)}"
        finally:
            done.set_result(None)
        serving.result(30)
