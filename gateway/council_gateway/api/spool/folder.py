"""The files of one spool. The agent controls them, so no link is followed and only plain files are read."""

import errno
import heapq
import os
import secrets
import stat
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from council_node.base import limits

REQUEST, REPLY = ".request.json", ".reply.json"
BATCH = 100


@dataclass(frozen=True)
class RequestFile:
    name: str
    # One byte more than a request may have, if the file is longer.
    body: bytes
    written_ns: int

    @property
    def request_id(self) -> str:
        """The same after a crash, and another when the agent writes the file again."""
        identity = b"%b\0%d\0%b" % (os.fsencode(self.name), self.written_ns, self.body)
        return f"spool-{blake2b(identity, digest_size=16).hexdigest()}"


class Folder:
    def __init__(self, path: Path) -> None:
        if os.path.realpath(path) != str(path):
            raise OSError(errno.ELOOP, "It has been replaced by a symbolic link", str(path))
        self._fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)

    def close(self) -> None:
        os.close(self._fd)

    def waiting(self) -> list[str]:
        """The first requests by name."""
        with os.scandir(self._fd) as entries:
            plain = (entry.name for entry in entries if entry.is_file(follow_symlinks=False))
            return heapq.nsmallest(BATCH, (name for name in plain if name.endswith(REQUEST)))

    def read(self, name: str) -> RequestFile | None:
        try:
            fd = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self._fd)
        except FileNotFoundError:
            return None
        try:
            if not stat.S_ISREG(os.fstat(fd).st_mode):
                return None
            with open(fd, "rb", closefd=False) as file:
                return RequestFile(name, file.read(limits.REQUEST_BYTES + 1), os.fstat(fd).st_mtime_ns)
        finally:
            os.close(fd)

    def answer(self, request: RequestFile, reply: bytes) -> None:
        """The reply appears whole, and only then does the request go."""
        draft = f".{secrets.token_hex(8)}.draft"
        try:
            fd = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=self._fd)
            with os.fdopen(fd, "wb") as file:
                # The agent may be another user, whom the folder's own mode lets in.
                os.fchmod(fd, os.fstat(self._fd).st_mode & 0o644)
                file.write(reply)
                file.flush()
                os.fsync(fd)
            name = request.name.removesuffix(REQUEST) + REPLY
            os.replace(draft, name, src_dir_fd=self._fd, dst_dir_fd=self._fd)
        finally:
            self._remove(draft)
        if self.read(request.name) == request:
            self._remove(request.name)

    def _remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            os.unlink(name, dir_fd=self._fd)
