"""A mesh on loopback whose every connection goes through a relay that a test can cut. It needs no privilege."""

import socket
import threading
from contextlib import contextmanager, suppress

from tests.support.nodes import start, wait_for_mesh


class Cable:
    """The way in to one node. Cutting one is a one-way fault, and cutting all leaves each node alone."""

    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._whole = threading.Event()
        self._whole.set()
        self._closed = False
        self._acceptor = _spawn(self._accept)

    def cut(self):
        """Pass nothing and close nothing. What was sent meanwhile arrives late, as TCP would have it."""
        self._whole.clear()

    def mend(self):
        self._whole.set()

    def close(self):
        self._closed = True
        self.mend()
        socket.create_connection(self._listener.getsockname()).close()  # Wakes the acceptor.
        self._acceptor.join()
        self._listener.close()

    def _accept(self):
        while True:
            caller, _ = self._listener.accept()
            if self._closed:
                return caller.close()
            _spawn(self._connect, caller)

    def _connect(self, caller):
        self._whole.wait()
        with caller, suppress(OSError), socket.create_connection(self._target) as node:
            answers = _spawn(self._copy, node, caller)
            self._copy(caller, node)
            answers.join()

    def _copy(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self._whole.wait()
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)


def _spawn(work, *arguments):
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread


class CabledMesh:
    """Running nodes that all see each other, each through its cable."""

    def __init__(self, factory, *names, **settings):
        self.nodes = [factory.new(name, cookie=factory.cookie, **settings) for name in names]
        self.cables = {node: Cable(node.mesh_port.number) for node in self.nodes}
        for node, cable in self.cables.items():
            node.env["COUNCIL_ADVERTISE_ADDR"] = cable.address
            node.env["COUNCIL_SEEDS"] = ",".join(it.address for it in self.cables.values() if it is not cable)

    @contextmanager
    def cut(self, *nodes):
        for node in nodes:
            self.cables[node].cut()
        try:
            yield
        finally:
            for node in nodes:
                self.cables[node].mend()

    def __enter__(self):
        start(*self.nodes)
        wait_for_mesh(*self.nodes)
        return self

    def __exit__(self, *_):
        for cable in self.cables.values():
            cable.close()
