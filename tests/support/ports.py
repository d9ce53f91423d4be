import fcntl
import os
import random
import socket
import tempfile
from pathlib import Path

# Below the range that Linux and macOS give to outgoing connections, which could take a stopped node's port.
PORTS = range(20_000, 32_000)
LOCKS = Path(tempfile.gettempdir()) / f"council-mesh-test-ports-{os.getuid()}"


class Port:
    """A free loopback port that no other test process takes until it is released."""

    def __init__(self):
        LOCKS.mkdir(mode=0o700, exist_ok=True)
        for number in random.SystemRandom().sample(PORTS, 200):
            self._lock = (LOCKS / str(number)).open("w")
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                with socket.socket() as probe:
                    probe.bind(("127.0.0.1", number))
            except OSError:
                self._lock.close()
                continue
            self.number = number
            self.address = f"127.0.0.1:{number}"
            return
        raise OSError(f"Found no free port in {PORTS}")

    def is_open(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.number)) == 0

    def release(self):
        self._lock.close()
