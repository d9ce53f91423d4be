"""What lies under a simulated node: a network in place of gRPC, and SQLite without threads or fsync."""

import asyncio
import os
import random
import shutil
import time
from functools import partial
from types import SimpleNamespace

from council_cluster.mesh import mesh
from council_cluster.mesh.membership import driver as membership
from council_cluster.transport.client import Client
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import REFUSED, TIMED_OUT, WRONG_NODE
from council_node.admin import upkeep
from council_node.store import capture, readers, store, writer
from council_node.store.database import connect
from tests.cluster.virtual_time import current_process
from tests.support.copies import tables_of

COMMIT_SECONDS = 0.003
NEW_YEAR_2030 = 1_893_456_000
DISK = SimpleNamespace(total=2**40, used=0, free=2**40)


class Network:
    def __init__(self, rng):
        self.loss = 0.0
        self.delay = 0.02
        self.cuts = set()  # (sender, receiver) pairs of names.
        self.servers = {}  # By address.
        self.trace = []  # Of every message: when it was sent, by whom and to whom.
        self._rng = rng

    async def carry(self, sender, receiver):
        """Never returns if the message is lost."""
        self.trace.append((asyncio.get_running_loop().time(), sender, receiver))
        await asyncio.sleep(self._rng.uniform(0, self.delay))
        if (sender, receiver) in self.cuts or self._rng.random() < self.loss:
            await asyncio.Future()


class _Server:
    def __init__(self, duplicates):
        self.process = current_process.get()
        self.handlers = {}

    def serve(self, method, handle):
        self.handlers[method.path] = handle

    def serve_stream(self, method, handle):
        self.handlers[method.path] = handle

    async def stop(self, grace):
        self.handlers = {}


class _Listener:
    def __init__(self, network, server, listen, advertise):
        self.addresses, self.warnings = (str(listen),), []
        self._network, self._server = network, server

    def local_address(self):
        return self.addresses[0]

    async def listen(self, credentials):
        self._server.node_id = credentials.node_id
        self._network.servers[self.addresses[0]] = self._server

    async def follow(self, mdns, on_move):
        pass

    async def close(self):
        pass


class _NoRelaying:
    """Tunnels need real sockets, so here a cut link stays cut."""

    was_used = False

    def __init__(self, *parts):
        pass

    def start(self):
        pass

    async def stop(self):
        pass

    stop_serving = stop


class _Trust:
    """Certificates are part of the transport, so the cookie never changes here."""

    def __init__(self, database, *_):
        self._node_id, self.watchers = database.identity.id, []

    async def load(self, cookie, previous):
        self.cookie = cookie
        return SimpleNamespace(node_id=self._node_id)

    def is_shut_out(self, node_id):
        return False

    def has_old_cookie(self, node_id):
        return False

    def warnings(self):
        return []

    def start(self):
        pass

    async def stop(self):
        pass


class _Seed:
    def __init__(self, text):
        self.label = text

    async def addresses(self):
        return [self.label]


class _Client(Client):
    def __init__(self, network):
        super().__init__()
        self._network, self._process = network, current_process.get()

    async def dial(self, address, receiver, method, request, timeout):
        sender = self._require_credentials().node_id
        # A call that was sent goes on arriving, whatever becomes of its caller.
        call = self._deliver(address, receiver, method, lambda handle: handle(request, sender))
        call = _outside_any_process(call)
        asyncio.get_running_loop().call_later(timeout + self._network.delay, call.cancel)
        await asyncio.wait([call], timeout=max(timeout, 0))
        if call.done() and not call.cancelled():
            return call.result()
        raise Unreachable(TIMED_OUT, maybe_delivered=True)

    async def stream(self, node_id, method, request, receive):
        if (address := self.routes[node_id].address) is None:
            raise Unreachable("no known address", maybe_delivered=False)

        async def send(reply):
            await self._network.carry(address.partition(":")[0], self._process.name)
            self._process.require_running()
            receive(reply)

        # Stands for the keepalives, which end a stream that has gone silent.
        try:
            async with asyncio.timeout(10):
                await self._deliver(address, node_id, method, lambda handle: handle(request, send))
        except TimeoutError:
            raise Unreachable(TIMED_OUT, maybe_delivered=True) from None

    async def _deliver(self, address, receiver, method, run):
        there = address.partition(":")[0]
        await self._network.carry(self._process.name, there)
        server = self._network.servers.get(address)
        if server is None or server.process.crashed or not server.handlers:
            raise Unreachable(REFUSED, maybe_delivered=False)
        if receiver not in ("", server.node_id):
            raise Unreachable(WRONG_NODE, maybe_delivered=False)
        handling = server.process.spawn(run(server.handlers[method.path]))
        try:
            await asyncio.wait([handling])
        finally:
            handling.cancel()
        if handling.cancelled():
            raise Unreachable("connection lost", maybe_delivered=True)
        await self._network.carry(there, self._process.name)
        return handling.result()

    def _require_credentials(self):
        self._process.require_running()
        return super()._require_credentials()


def _outside_any_process(work):
    token = current_process.set(None)
    task = asyncio.create_task(work)
    current_process.reset(token)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    return task


class _Writer(writer.Writer):
    """A crash can fall before a commit, or between the commit and its answer."""

    def __init__(self, on_commit, db, committed):
        super().__init__(db, committed)
        self._on_commit = on_commit
        self._process = current_process.get()
        self._process.open_files.append(db.close)
        db.execute("PRAGMA synchronous = OFF")
        self._loop = SimpleNamespace(
            create_future=self._loop.create_future,
            call_soon_threadsafe=partial(self._loop.call_later, COMMIT_SECONDS),
        )
        self._jobs = SimpleNamespace(put=self._run)

    def _work(self):
        pass

    def _run(self, job):
        self._process.require_running()
        if job is None:
            self._db.close()
        elif job.batched:
            self._commit([job])
            self._on_commit(self._db)
        else:
            self._run_alone(job)


class _Reader:
    def __init__(self, path):
        self._db, self._process = connect(path, read_only=True), current_process.get()
        self._process.open_files.append(self._db.close)

    async def run(self, work):
        self._process.require_running()
        outcome = readers._in_snapshot(self._db, work)
        await asyncio.sleep(COMMIT_SECONDS / 3)  # Long enough for what it read to go stale.
        return outcome

    async def interrupt(self):
        pass

    async def close(self):
        self._db.close()


async def _open_readers(path, size):
    return readers.ReaderPool([_Reader(path)])


def _lock(folder):
    """A real one would outlast a crash, since all nodes share this process."""
    folder.mkdir(parents=True, exist_ok=True)
    return SimpleNamespace(close=lambda: None)


def install(monkeypatch, loop, network, rng, on_commit):
    """From here on the product's clocks, randomness, free space, sockets and threads are the simulation's."""
    random.seed(rng.random())
    for owner, name, stand_in in [
        (time, "monotonic", loop.time),
        (time, "perf_counter", loop.time),
        (time, "time", lambda: NEW_YEAR_2030 + loop.time()),
        (time, "time_ns", lambda: int((NEW_YEAR_2030 + loop.time()) * 1e9)),
        (os, "urandom", rng.randbytes),
        (random, "_urandom", rng.randbytes),
        (shutil, "disk_usage", lambda _: DISK),
        (upkeep, "fill_reserve", lambda _: None),
        (membership, "Random", lambda: random.Random(rng.random())),
        (mesh, "Client", partial(_Client, network)),
        (mesh, "Server", _Server),
        (mesh, "Listener", partial(_Listener, network)),
        (mesh, "Relaying", _NoRelaying),
        (mesh, "Seed", _Seed),
        (mesh, "Trust", _Trust),
        (capture, "room_tables", tables_of),
        (store, "Writer", partial(_Writer, on_commit)),
        (store, "FolderLock", _lock),
        (store, "ReaderPool", SimpleNamespace(open=_open_readers)),
    ]:
        monkeypatch.setattr(owner, name, stand_in)
