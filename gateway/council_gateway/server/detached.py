"""The process of a node that was started on demand. `autostart` runs it, and reads failures from stdout."""

import errno
import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from council_gateway.server.start_report import IN_USE, LOG_FILE, open_private

if TYPE_CHECKING:
    from council_gateway.settings import Settings

LOG_BYTES = 2 * 1024 * 1024


class BoundedLog(logging.Handler):
    """Keeps the file that is stdout and stderr short. One older file stays beside it."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path

    def emit(self, record: logging.LogRecord | None = None) -> None:
        with suppress(OSError):  # A full disk is no reason to fail whatever logged.
            if os.fstat(2).st_size > LOG_BYTES:
                with suppress(FileNotFoundError):
                    self._path.replace(f"{self._path}.1")
                with open(self._path, "ab", opener=open_private) as fresh:
                    os.dup2(fresh.fileno(), 1)
                    os.dup2(fresh.fileno(), 2)


def run_on_a_free_port(settings: "Settings") -> None:
    """Only the default port gives way. One that somebody chose is theirs to change."""
    from council_gateway.server.serve import run
    from council_node.base.errors import StartupError

    try:
        run(settings)
    except StartupError as error:
        taken = isinstance(error.__cause__, OSError) and error.__cause__.errno == errno.EADDRINUSE
        if not taken or "http_addr" in settings.model_fields_set:
            raise
        run(settings.model_copy(update={"http_addr": f"{settings.http_host}:0"}))


def _serve(data_dir: Path) -> None:
    from council_gateway.server.logs import configure_logging
    from council_gateway.settings import load_settings

    bounded = BoundedLog(data_dir / LOG_FILE)
    bounded.emit()
    settings = load_settings(data_dir=data_dir)
    os.chdir(data_dir)
    configure_logging(settings)
    logging.getLogger().addHandler(bounded)
    run_on_a_free_port(settings)


def main() -> None:
    # As nobody's child, it survives a client that ends its whole tree of processes.
    if os.fork():
        os._exit(0)
    starter = os.dup(1)
    os.dup2(2, 1)

    from council_node.base.errors import StartupError
    from council_node.store.folder import FolderInUse

    data_dir = Path(sys.argv[1])
    try:
        _serve(data_dir)
    except Exception as error:
        expected = isinstance(error, StartupError)
        cause = str(error) if expected else f"{error!r}. See {data_dir / LOG_FILE}."
        with suppress(OSError):
            os.write(starter, (IN_USE * isinstance(error, FolderInUse) + cause).encode(errors="replace"))
        if not expected:
            raise
        sys.exit(f"Error: {cause}")


if __name__ == "__main__":
    main()
