"""How a client finds the node that runs from a data folder.

The node writes its address to node.json and holds a lock on that file. The kernel drops the lock when
the process dies, so a file that was left behind never points a client at whoever has the port now.
"""

import fcntl
import json
import os
import tempfile
from pathlib import Path

NODE_FILE = "node.json"

_held: dict[Path, int] = {}


def record_local_node(data_dir: Path, url: str, certificate: str | None = None) -> None:
    """Announce `url` until `forget_local_node`, or until this process ends."""
    forget_local_node(data_dir)
    descriptor, partial = tempfile.mkstemp(dir=data_dir, prefix=f".{NODE_FILE}.")
    _held[data_dir] = descriptor
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.write(descriptor, json.dumps({"url": url, "pid": os.getpid(), "certificate": certificate}).encode())
    Path(partial).replace(data_dir / NODE_FILE)


def forget_local_node(data_dir: Path) -> None:
    """Remove this process's record. Another node's is left alone."""
    if (descriptor := _held.pop(data_dir, None)) is not None:
        (data_dir / NODE_FILE).unlink(missing_ok=True)
        os.close(descriptor)


def local_node_url(data_dir: Path) -> str | None:
    """The address of the node that is running from this folder now, if one is."""
    return _recorded(data_dir, "url")


def local_node_certificate(data_dir: Path) -> str | None:
    """The certificate that it presents, if it speaks HTTPS."""
    return _recorded(data_dir, "certificate")


def _recorded(data_dir: Path, fact: str) -> str | None:
    try:
        with (data_dir / NODE_FILE).open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return str(json.load(file)[fact] or "") or None
    except (OSError, ValueError, KeyError):
        pass
    return None
