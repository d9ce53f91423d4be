"""Markdown files that a matter follows. Each revision is a note that replaces the one before."""

import asyncio
import os
import stat
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from pathlib import Path

from council_node.base import limits
from council_node.base.errors import HubError, InvalidArgument, TooLarge
from council_node.base.model import Model
from council_node.base.text import decode
from council_node.core.caller import SYSTEM
from council_node.core.database import Database
from council_node.core.transaction import Where, Writing
from council_node.features.conversations.masking import mask
from council_node.features.conversations.model import Problem
from council_node.features.matters.model import Matter
from council_node.features.matters.notes import NoteDraft, add_note
from council_node.features.matters.table import load_matters

# A note is a message, whose first line is the file's name.
FILE_BYTES = limits.BODY_BYTES - 1000


class Revision(Model):
    number: int
    note_id: str
    new: bool


@dataclass(frozen=True)
class MemoryFile:
    path: str
    # Masked.
    text: str

    @property
    def digest(self) -> str:
        return sha256(self.text.encode()).hexdigest()


def read_file(path: str, own_secrets: Sequence[str]) -> MemoryFile:
    """It blocks. A byte order mark and the kind of line ending change nothing."""
    try:
        # Opening a pipe would otherwise wait for a writer.
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                raise InvalidArgument(f"{path} is not a plain file.")
            data = file.read(FILE_BYTES + 1)
    except OSError as error:
        raise InvalidArgument(f"{path} cannot be read on the node's machine: {error.strerror}.") from None
    too_large = TooLarge(f"{path} is over the limit of {FILE_BYTES:,} bytes for a memory source. Split it.")
    if len(data) > FILE_BYTES:
        raise too_large
    try:
        text = decode(data)
    except UnicodeDecodeError as error:
        raise InvalidArgument(f"{path} is not UTF-8 text (at byte {error.start}).") from None
    if "\0" in text:
        raise InvalidArgument(f"{path} is not text: it holds a NUL.")
    text = mask(text.replace("\r\n", "\n").replace("\r", "\n").rstrip(), own_secrets)
    if len(text.encode()) > FILE_BYTES:
        raise too_large
    return MemoryFile(path, text)


def store_revision(tx: Writing, matter: Matter, file: MemoryFile, author: str) -> Revision:
    last = tx.row("SELECT * FROM memory_sources WHERE matter_uid = ? AND path = ?", (matter.uid, file.path))
    if last and (last["digest"], last["author"]) == (file.digest, author):
        return Revision(number=last["revision"], note_id=last["note_id"], new=False)
    # Only the file's name, since the note goes wherever the matter does.
    draft = NoteDraft(author, "memory", Path(file.path).name, file.text or "(empty)", series=file.path)
    note = add_note(tx, matter, draft).note
    number = last["revision"] + 1 if last else 1
    tx.execute(
        "INSERT OR REPLACE INTO memory_sources VALUES (?, ?, ?, ?, ?, ?)",
        (matter.uid, file.path, author, file.digest, number, note.id),
    )
    return Revision(number=number, note_id=note.id, new=True)


def stop_following(tx: Writing, matter: Matter, path: str) -> bool:
    return bool(
        tx.execute("DELETE FROM memory_sources WHERE matter_uid = ? AND path = ?", (matter.uid, path))
    )


async def refresh_memory_sources(
    database: Database, own_secrets: Callable[[], Sequence[str]]
) -> list[Problem]:
    """A file that has gone is reported, and its notes stay."""
    of_matters_here = "SELECT path, digest FROM memory_sources WHERE matter_uid IN (SELECT uid FROM rooms)"
    sources = await database.read(SYSTEM, lambda tx: tx.rows(of_matters_here))
    secrets = await asyncio.to_thread(own_secrets) if sources else ()
    problems = {}
    for path, digest in sources:
        try:
            file = await asyncio.to_thread(read_file, path, secrets)
            if file.digest != digest:
                await database.write(SYSTEM, partial(_revise, file=file))
        except HubError as error:
            problems[path] = Problem(path=path, message=error.message)
    return list(problems.values())


def _revise(tx: Writing, file: MemoryFile) -> None:
    for uid, author in tx.rows("SELECT matter_uid, author FROM memory_sources WHERE path = ?", (file.path,)):
        for matter in load_matters(tx, Where.of("r.uid = ?", uid)):
            store_revision(tx, matter, file, author)
