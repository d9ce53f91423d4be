"""The files in `archives/`. For a deleted room, its file is all that is left."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from council_node.admin.importing import values
from council_node.admin.importing.ledger import origin_of, recall, remember
from council_node.admin.importing.model import RenamedOnImport
from council_node.admin.importing.run import Run
from council_node.admin.importing.tally import Odd
from council_node.core.transaction import Writing
from council_node.features.archives.redaction import without
from council_node.features.archives.table import store_imported
from council_node.rooms.table import name_in_use

FOLDER = "archives"
HIDDEN = "[retracted or purged]"


class _Archive(NamedTuple):
    room: str
    text: str
    archived_at: int
    origin: bytes


async def import_archives(run: Run) -> None:
    run.tally.begin("archives")
    await run.write_each(_archives(run), partial(_store, run), lambda archive: len(archive.text))


def _archives(run: Run) -> Iterator[_Archive]:
    for file in _files(run):
        run.tally.found["archives"] += 1
        name = values.text(os.fsencode(file.name)).removesuffix(".md")
        try:
            # A link could lead to any of this machine's files, and a pipe would never end.
            if file.is_symlink() or not file.is_file():
                raise OSError
            text, modified = values.text(file.read_bytes()), file.stat().st_mtime_ns // 1000
        except OSError:
            run.tally.note(Odd.UNREADABLE_ARCHIVE, name)
            continue
        hidden = run.plan.select("room = ? AND hidden", name)
        texts = (run.source.message(planned.row).text("content") for planned in hidden)
        yield _Archive(name, without(text, texts, HIDDEN), modified, origin_of("archive", name, text))


def _files(run: Run) -> list[Path]:
    for database in (run.source.path, run.source.path.resolve()):
        try:
            return sorted(file for file in (database.parent / FOLDER).iterdir() if file.suffix == ".md")
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:
            run.tally.note(Odd.UNREADABLE_ARCHIVE, f"{FOLDER}/")
            break
    return []


def _store(run: Run, tx: Writing, archive: _Archive) -> None:
    if recall(tx, archive.origin):
        run.tally.known["archives"] += 1
        return
    room = run.room_for(tx, archive.room)
    if room is None and archive.room in run.homes:
        run.tally.note(Odd.DELETED_HERE, archive.room)
        return
    # Council Hub showed no archive to another node, and does not record whether a deleted room was private.
    private = room is None or room.visibility == "private"
    for name in values.names_for(room.id if room else archive.room):
        of_another_room = name_in_use(tx, name) and not (room and name == room.id)
        if not of_another_room and store_imported(
            tx, name, archive.text, archive.archived_at, private=private
        ):
            break
    remember(tx, archive.origin, "archive")
    run.tally.added["archives"] += 1
    if name != archive.room:
        run.tally.renamed.append(RenamedOnImport(kind="archive", source_id=archive.room, id=name))
