"""The checks that stay on this machine: ports, the data folder and the database."""

import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from rich.filesize import decimal

from council_cluster.mesh.membership.model import Member
from council_cluster.mesh.membership.stored import load_peers
from council_cluster.transport.address import Address
from council_cluster.transport.server import require_free
from council_gateway.api.dashboard.diagnosis import LOW_DISK_BYTES
from council_gateway.cli.doctor.findings import Finding, Level, refusal
from council_gateway.http.listener import bind
from council_gateway.server.invitations.ticket import TICKET_FILE
from council_gateway.settings import Settings
from council_node.base.errors import StartupError
from council_node.store.database import migrations
from council_node.store.folder import DATABASE_FILE

_SECRETS = (DATABASE_FILE, TICKET_FILE, "operator.key")
_RESTORE = (
    "Keep a copy of the folder, then start the node afresh, which rebuilds damaged indexes. "
    "If the damage remains, bring back a backup with `council restore`."
)


def check_ports(settings: Settings, url: str | None, *, in_mesh: bool) -> Iterator[Finding]:
    if url:
        yield Finding("ports", "ok", f"The node listens at {url}")
        return
    try:
        bind(settings).close()
        yield Finding("ports", "ok", f"{settings.http_addr} is free for HTTP")
    except StartupError as error:
        yield refusal("ports", str(error))
    if in_mesh:
        try:
            require_free(Address.parse(settings.mesh_addr))
            yield Finding("ports", "ok", f"{settings.mesh_addr} is free for the mesh")
        except OSError as error:
            fix = "Stop what is using the port, or set COUNCIL_MESH_ADDR to another."
            yield Finding("ports", "failure", (error.strerror or str(error)).removesuffix("."), fix)


def check_folder(folder: Path) -> Iterator[Finding]:
    check = "data folder"
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    if not (os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()):
        fix = "Give it to the user that runs the node, or set COUNCIL_DATA_DIR to another folder."
        yield Finding(check, "failure", f"{nearest} is not a folder that this user can write to", fix)
        return
    free = shutil.disk_usage(nearest).free
    if free < LOW_DISK_BYTES:
        level: Level = "failure" if free < LOW_DISK_BYTES / 10 else "warning"
        yield Finding(
            check, level, f"Only {decimal(free)} is free", "Free some space, or enlarge the volume."
        )
    else:
        state = "is writable" if nearest == folder else "will be made at the first start"
        yield Finding(check, "ok", f"{folder} {state}, with {decimal(free)} free")
    for path in (folder / name for name in _SECRETS):
        if path.exists() and path.stat().st_mode & stat.S_IROTH:
            yield Finding(
                check, "warning", f"{path} is marked readable by everyone", "Run `chmod 600` on it."
            )


def check_database(folder: Path) -> tuple[Finding, list[Member]]:
    """Also returns the peers that it remembers."""
    path = folder / DATABASE_FILE
    if not os.access(path, os.F_OK):
        return Finding("database", "ok", "There is none yet; the first start makes it"), []
    if not os.access(path, os.R_OK | os.W_OK):
        fix = "Give it to the user that runs the node, or run this as that user."
        return Finding("database", "failure", f"This user cannot read and write {path}", fix), []
    try:
        with closing(_open_untouched(path)) as db:
            return _inspect(db)
    except sqlite3.Error as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return Finding("database", "failure", f"{path} is damaged: {error}", _RESTORE), []
        fix = "Start the node, which recovers unfinished writes, and run this again."
        return Finding("database", "warning", f"{path} cannot be read without changing it: {error}", fix), []


def _open_untouched(path: Path) -> sqlite3.Connection:
    """With `mode=ro` alone, SQLite would still create or rewrite the -wal and -shm files."""
    manner = "readonly_shm=1" if Path(f"{path}-wal").exists() else "immutable=1"
    db = sqlite3.connect(f"{path.as_uri()}?mode=ro&{manner}", uri=True)
    db.create_function("casefold", 1, str.casefold, deterministic=True)
    return db


def _inspect(db: sqlite3.Connection) -> tuple[Finding, list[Member]]:
    version, newest = db.execute("PRAGMA user_version").fetchone()[0], len(migrations())
    if version > newest:
        what = f"It has format {version}, and this release reads up to {newest}"
        return Finding("database", "failure", what, "Upgrade Council Mesh."), []
    if (verdict := db.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
        return Finding("database", "failure", f"It is damaged: {' '.join(verdict.split())}", _RESTORE), []
    if version < newest:
        return Finding("database", "ok", f"It is sound; the next start moves it to format {newest}"), []
    peers = [peer.member for peer in load_peers(db)]
    return Finding("database", "ok", f"It is sound, in format {version}"), peers
