"""The places that the operator asked to have read, the logs in them, and each log's cursor."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from council_node.core.transaction import Reading, Writing
from council_node.features.conversations import formats
from council_node.features.conversations.formats.model import Agent
from council_node.features.conversations.model import Problem, Source
from council_node.features.conversations.pieces import Cursor, LogFile, Piece
from council_node.features.conversations.storing import is_purged

LogKey = tuple[Agent, bytes]


class Scan(NamedTuple):
    files: dict[LogKey, LogFile]
    problems: list[Problem]


def known_sources(tx: Reading) -> list[Source]:
    rows = tx.rows("SELECT agent, path FROM conversation_sources ORDER BY agent, path")
    return [Source(kind=agent, path=path) for agent, path in rows]


def scan(sources: Iterable[Source]) -> Scan:
    """List the logs, and open none."""
    files: dict[LogKey, LogFile] = {}
    errors: list[OSError] = []
    for source in sources:
        for path in formats.log_files(source.kind, Path(source.path), errors):
            try:
                file = _stat_log(source.kind, path)
            except OSError as error:
                errors.append(error)
            else:
                files[file.agent, file.path] = file
    return Scan(files, [Problem(path=shown(error.filename), message=str(error.strerror)) for error in errors])


def shown(path: str | bytes) -> str:
    return os.fsencode(path).decode(errors="replace")


def fingerprints(tx: Reading) -> dict[LogKey, str]:
    rows = tx.rows("SELECT agent, path, fingerprint FROM conversation_cursors")
    return {(agent, path): fingerprint for agent, path, fingerprint in rows}


def cursor_of(tx: Reading, file: LogFile) -> Cursor:
    row = tx.row(
        f"SELECT {', '.join(Cursor._fields)} FROM conversation_cursors WHERE agent = ? AND path = ?",
        (file.agent, file.path),
    )
    return Cursor(*row) if row else Cursor()


def save_cursors(tx: Writing, pieces: Iterable[Piece]) -> None:
    for file, cursor in {piece.file: piece.cursor for piece in pieces if piece.cursor}.items():
        purged = cursor.conversation_id and is_purged(tx, cursor.conversation_id)
        kept = cursor._replace(state=None) if purged else cursor
        tx.insert("conversation_cursors", replace=True, agent=file.agent, path=file.path, **kept._asdict())


def drop_cursors(tx: Writing, logs: Iterable[LogKey]) -> None:
    tx.db.executemany("DELETE FROM conversation_cursors WHERE agent = ? AND path = ?", logs)


def stored_problems(tx: Reading, files: dict[LogKey, LogFile]) -> list[Problem]:
    """What is wrong with these logs, whichever sync found it."""
    rows = tx.rows(
        """SELECT agent, path, bad_lines, problem FROM conversation_cursors
           WHERE bad_lines OR problem IS NOT NULL ORDER BY problem IS NULL, path"""
    )
    return [
        Problem(
            path=shown(path),
            message=problem or f"{bad:,} unreadable {'line' if bad == 1 else 'lines'} skipped",
            bad_lines=bad,
        )
        for agent, path, bad, problem in rows
        if (agent, path) in files
    ]


def _stat_log(agent: Agent, path: Path) -> LogFile:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        # Opening a pipe would wait for ever.
        raise OSError(0, "Not a regular file", path)
    marks = [status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino]
    for companion in formats.companions(agent, path):
        with suppress(OSError):
            beside = companion.stat()
            marks += [beside.st_size, beside.st_mtime_ns] if beside.st_size else []
    return LogFile(agent, os.fsencode(path), ":".join(map(str, marks)), status.st_size)
