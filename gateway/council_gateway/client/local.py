"""How a client finds the node that runs from a data folder.

The node writes its address to node.json and holds a lock on that file. The kernel drops the lock when
the process dies, so a file that was left behind never points a client at whoever has the port now.
"""

import fcntl
import json
import os
import ssl
from pathlib import Path

NODE_FILE = "node.json"

# OpenSSL's X509_V_FLAG_NO_CHECK_TIME, which `ssl` does not name.
_NO_CHECK_TIME = 0x200000

_held: dict[Path, int] = {}


def variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def record_local_node(data_dir: Path, url: str, certificate: str | None = None) -> None:
    """Announce `url` until `forget_local_node`, or until this process ends."""
    import tempfile  # Slow to import, and hooks only read.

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


def pinning_context() -> ssl.SSLContext:
    """Trusts only the certificates that it is then given, whatever their names, issuers and dates."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN | _NO_CHECK_TIME
    return context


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
