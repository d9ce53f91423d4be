"""Reading one log from where its cursor stands. Logs are only ever opened for reading."""

import json
import os
import time
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO

from council_node.features.conversations import formats
from council_node.features.conversations.formats.model import Json, Mask, UnreadableLog
from council_node.features.conversations.formats.transcript import storable
from council_node.features.conversations.formats.values import parsed
from council_node.features.conversations.pieces import (
    Cursor,
    LogFile,
    Piece,
    Record,
    conversation_id,
    excerpt_of,
    record_of,
    stored_time,
)

PIECE_WEIGHT = 32_000
MAX_LINE_BYTES = 32 * 2**20
CHUNK_BYTES = 2**20
# A watermark misses rows that arrive with old times, so it is used only where it saves much.
SMALL_DATABASE_BYTES = 16 * 2**20
# A last line that is whole but for its newline is taken once the file has been still for this long.
STILL_SECONDS = 60


def follow(file: LogFile, cursor: Cursor, mask: Mask, *, verify: bool = False) -> Iterator[Piece]:
    """The last piece ends the file. If reading fails, its cursor says why, and the next sync tries again."""
    path = Path(os.fsdecode(file.path))
    try:
        if formats.grows_by_lines(file.agent, path):
            pieces = _follow_lines(file, path, cursor, mask)
        else:
            afresh = verify or file.size < SMALL_DATABASE_BYTES
            pieces = _follow_whole(file, path, Cursor() if afresh else cursor, mask)
        for piece in pieces:
            cursor = piece.cursor or cursor
            yield piece
    except Exception as error:
        problem = mask(storable(_reason(error)))[:300]
        yield Piece(file, None, cursor._replace(fingerprint="", problem=problem), ends_file=True)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, UnreadableLog) else f"{type(error).__name__}: {error}"


class _Lines:
    """A file's whole lines, with the hash of every byte before the next one."""

    def __init__(self, stream: BinaryIO) -> None:
        self.offset = 0
        self.digest = sha256()
        self.bad = 0
        # Whether a last line will be taken later even if the file does not change.
        self.waiting = False
        self._stream = stream

    def resume(self, cursor: Cursor) -> bool:
        """Go on from the cursor if what it has read is still there, and otherwise from the start."""
        digest, left = sha256(), cursor.offset
        while left and (chunk := self._stream.read(min(left, CHUNK_BYTES))):
            digest.update(chunk)
            left -= len(chunk)
        if digest.hexdigest() != cursor.prefix_hash:
            self._stream.seek(0)
            return False
        self.offset, self.digest, self.bad = cursor.offset, digest, cursor.bad_lines
        return True

    def __iter__(self) -> Iterator[Json]:
        while line := self._stream.readline(MAX_LINE_BYTES):
            if line.endswith(b"\n"):
                value = parsed(_text(line))
            elif len(line) == MAX_LINE_BYTES:
                if self._skip_long(line):
                    continue
                return
            elif (value := parsed(_text(line))) is None:
                return
            elif time.time() - os.fstat(self._stream.fileno()).st_mtime < STILL_SECONDS:
                self.waiting = True
                return
            self.offset += len(line)
            self.digest.update(line)
            if value is not None:
                yield value
            elif _text(line).strip():
                self.bad += 1

    def _skip_long(self, chunk: bytes) -> bool:
        """Say whether the line has an end yet."""
        digest, offset = self.digest.copy(), self.offset
        while chunk:
            digest.update(chunk)
            offset += len(chunk)
            if chunk.endswith(b"\n"):
                self.digest, self.offset, self.bad = digest, offset, self.bad + 1
                return True
            chunk = self._stream.readline(CHUNK_BYTES)
        return False


def _text(line: bytes) -> str:
    return line.decode("utf-8-sig", errors="replace")


def _follow_lines(file: LogFile, path: Path, cursor: Cursor, mask: Mask) -> Iterator[Piece]:
    with path.open("rb", buffering=CHUNK_BYTES) as stream:
        modified = os.fstat(stream.fileno()).st_mtime_ns // 1000
        lines = _Lines(stream)
        resumed = cursor.state is not None and lines.resume(cursor)
        log = formats.line_log(file.agent, path, mask, cursor.state if resumed else None)

        def piece(records: list[Record], *, ends_file: bool = False) -> Piece:
            excerpt = excerpt_of(file.agent, log.facts, records)
            reached = Cursor(
                fingerprint=file.fingerprint if ends_file and not lines.waiting else "",
                offset=lines.offset,
                prefix_hash=lines.digest.hexdigest(),
                state=log.state(),
                bad_lines=lines.bad,
                conversation_id=excerpt.id,
            )
            return Piece(file, excerpt, reached, ends_file)

        records: list[Record] = []
        weight, conversation = 0, ""
        for line in lines:
            for entry in log.read(line):
                conversation = conversation or conversation_id(file.agent, log.facts.native_id)
                records.append(record_of(conversation, entry, stored_time(log.facts.updated_at) or modified))
                weight += records[-1].weight
            if weight >= PIECE_WEIGHT:
                yield piece(records)
                records, weight = [], 0
        yield piece(records, ends_file=True)


def _follow_whole(file: LogFile, path: Path, cursor: Cursor, mask: Mask) -> Iterator[Piece]:
    """The cursor moves only at the end. After a crash, what was stored is read again and passed over."""
    modified = path.stat().st_mtime_ns // 1000
    log = formats.whole_log(file.agent, path, mask, json.loads(cursor.state or "null"))
    for facts, entries in log.batches():
        conversation = conversation_id(file.agent, facts.native_id)
        records: list[Record] = []
        weight = 0
        for entry in entries:
            records.append(record_of(conversation, entry, stored_time(facts.updated_at) or modified))
            weight += records[-1].weight
            if weight >= PIECE_WEIGHT:
                yield Piece(file, excerpt_of(file.agent, facts, records), None)
                records, weight = [], 0
        yield Piece(file, excerpt_of(file.agent, facts, records), None)
    reached = Cursor(file.fingerprint, state=json.dumps(log.watermark), bad_lines=log.bad_records)
    yield Piece(file, None, reached, ends_file=True)
