"""A log of lines that has been packed with Zstandard, as Codex does to idle ones."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from council_node.features.conversations.formats.files import LARGEST
from council_node.features.conversations.formats.model import Entry, Facts, Json, LineLog, UnreadableLog
from council_node.features.conversations.formats.transcript import in_batches
from council_node.features.conversations.formats.values import parsed

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


class PackedLog:
    watermark: int | None = None

    def __init__(self, path: Path, log: LineLog) -> None:
        self._path, self._log = path, log
        self.bad_records = 0

    def batches(self) -> Iterator[tuple[Facts, list[Entry]]]:
        try:
            yield from in_batches(self._log.facts, chain.from_iterable(map(self._log.read, self._lines())))
        except (zstd.ZstdError, EOFError) as error:
            raise UnreadableLog(f"It cannot be unpacked: {error}") from error

    def _lines(self) -> Iterator[Json]:
        with zstd.ZstdFile(self._path) as file:
            while raw := file.readline(LARGEST):
                if (line := parsed(raw.decode("utf-8-sig", errors="replace"))) is not None:
                    yield line
                elif raw.strip():
                    self.bad_records += 1
                    while raw and not raw.endswith(b"\n"):
                        raw = file.readline(LARGEST)
