"""Putting a backup in the place of a stopped node's database."""

import os
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from council_node.admin.backups.carrying import carry_decisions, writing_to
from council_node.admin.backups.known import own_copies, remember_backup
from council_node.admin.backups.own_copies import keep_if_damaged
from council_node.admin.integrity import SUSPECT_FILE, Damaged, rebuild_indexes
from council_node.base.errors import InvalidArgument, StorageFailure
from council_node.core.decisions import Source
from council_node.core.hooks import Hooks
from council_node.core.integrity import find_damage
from council_node.core.scrubbing import try_to_scrub
from council_node.core.transaction import Reading
from council_node.replication.generations import begin_generation
from council_node.replication.restores import note_restored_epochs
from council_node.replication.runs.table import note_restore
from council_node.store.copies import new_copy_path, partial_file, sync
from council_node.store.database import connect, is_damage, migrate, migrations
from council_node.store.folder import DATABASE_FILE, FolderInUse, FolderLock


class Restored(NamedTuple):
    rooms: int
    messages: int
    # Where the database that was replaced now is.
    replaced: Path | None


class Unknown(NamedTuple):
    """Why the restore cannot tell all that was purged, revoked or hidden since the backup."""

    cause: str
    # Whether the backup knows of other nodes, which can tell some of it.
    has_peers: bool


def restore(
    backup: Path, folder: Path, hooks: Hooks, warn: Callable[[Unknown], None] = lambda _: None
) -> Restored:
    """All is checked and prepared on a copy, so the backup is only read and a failure replaces nothing.

    `warn` is called before anything is replaced, and may raise.
    """
    if not backup.is_file():
        raise InvalidArgument(f"There is no file {backup}.")
    database = folder / DATABASE_FILE
    try:
        lock = FolderLock(folder)
    except FolderInUse:
        raise FolderInUse(f"The data folder {folder} is in use. Stop its node, then restore.") from None
    try:
        with partial_file(database) as staged:
            with closing(connect(staged)) as db:
                _load(backup, db, folder, hooks)
                replaced = new_copy_path(folder, "before-restore") if database.exists() else None
                with Source.at(database) as present, writing_to(db, hooks) as tx:
                    # First, since no mirror has seen what follows.
                    begin_generation(db)
                    note_restore(tx)
                    carry_decisions(tx, present)
                    _start_new_epochs(db, present)
                    unknown = _unknown(tx, present, folder)
                    if replaced:
                        keep_if_damaged(tx, present, replaced)
                try_to_scrub(db, folder)
                [(rooms, messages)] = db.execute("SELECT count(*), total(message_count) FROM rooms")
            if unknown:
                warn(unknown)
            sync(staged)
            _set_aside(database, replaced)
            staged.replace(database)
        if backup.resolve() not in own_copies(folder):
            remember_backup(folder, backup)
        (folder / SUSPECT_FILE).unlink(missing_ok=True)
        sync(folder)
        return Restored(rooms, int(messages), replaced)
    except (Damaged, sqlite3.Error, OSError) as error:
        if isinstance(error, Damaged) or (isinstance(error, sqlite3.Error) and is_damage(error)):
            raise InvalidArgument(
                f"{backup} is damaged, or is no database ({error}). Nothing was replaced."
            ) from error
        raise StorageFailure(f"Cannot restore {backup} into {folder}: {error}.") from error
    finally:
        lock.close()


def _load(backup: Path, db: sqlite3.Connection, folder: Path, hooks: Hooks) -> None:
    with closing(sqlite3.connect(f"{backup.resolve().as_uri()}?mode=ro", uri=True)) as source:
        [(version,)] = source.execute("PRAGMA user_version")
        # SQLite fills a last page that is cut short with zeros, and no check notices that in a text.
        [(page_size,)] = source.execute("PRAGMA page_size")
        if backup.stat().st_size % page_size:
            raise InvalidArgument(f"{backup} is cut short. Nothing was replaced: copy it again.")
        tables = {name for (name,) in source.execute("SELECT name FROM sqlite_master")}
        if version < 1 or not {"meta", "rooms", "messages", "message_words"} <= tables:
            raise InvalidArgument(
                f"{backup} is not a backup of Council Mesh. Nothing was replaced. "
                "For a database of Council Hub, use `council import`."
            )
        if version > len(migrations()):
            raise InvalidArgument(
                f"{backup} has format {version}, and this release reads up to {len(migrations())}. "
                "Nothing was replaced: upgrade Council Mesh."
            )
        source.backup(db)
    db.execute("PRAGMA journal_mode = DELETE")
    migrate(db)
    if find_damage(db, hooks):
        rebuild_indexes(db, folder, hooks)


def _start_new_epochs(db: sqlite3.Connection, present: Source) -> None:
    """Sequence numbers will be used again. Go above the present epochs too, as one backup may be used twice."""
    db.executemany(
        "UPDATE rooms SET epoch = max(epoch, ?) WHERE uid = ?", present.rows("SELECT epoch, uid FROM rooms")
    )
    db.execute(
        """UPDATE rooms SET epoch = epoch + 1,
                            epoch_node = coalesce((SELECT value FROM meta WHERE key = 'node_id'), epoch_node)"""
    )
    note_restored_epochs(db)


def _unknown(tx: Reading, present: Source, folder: Path) -> Unknown | None:
    is_own = present.is_of(tx)
    if present.fault:
        cause = f"The database in {folder} cannot be read in full ({present.fault})"
    elif is_own:
        return None
    elif present.meta("node_id"):
        cause = f"The database in {folder} is another node's"
    else:
        cause = f"There is no database in {folder}"
    return Unknown(cause, has_peers=bool(tx.value("SELECT 1 FROM mesh_peers")))


def _set_aside(database: Path, kept: Path | None) -> None:
    """Byte for byte, since it may be damaged. Its WAL goes with it, or would be applied to the new file."""
    for suffix in ("", "-wal"):
        if kept and (file := Path(f"{database}{suffix}")).exists():
            try:
                os.link(file, f"{kept}{suffix}")
            except OSError:
                shutil.copy(file, f"{kept}{suffix}")
            sync(Path(f"{kept}{suffix}"))
            sync(kept.parent)
    for suffix in ("-wal", "-shm"):
        Path(f"{database}{suffix}").unlink(missing_ok=True)
