"""The invitations that this node has made. They are in no backup, so a restore cannot reopen a used one."""

import asyncio
import hashlib
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from council_node.admin.invitations.operations import InvitationInfo, InvitationState
from council_node.base import clock
from council_node.base.errors import Conflict, NotFound, StartupError, StorageFailure
from council_node.base.model import Model
from council_node.store.folder import write_private

LEDGER_FILE = "invitations.json"
MAX_INVITATIONS = 100  # The mesh port trusts an authority for each.
MAX_USES = 1000
KEPT_AFTER_END = timedelta(days=7)  # So that whoever comes late is told why.


class Entry(Model):
    """Keys are public, and in hexadecimal: the token cannot be made from them."""

    key: str
    # The key of the cookie's authority when the invitation was made. It is good for that cookie alone.
    mesh_key: str
    once: bool
    home: bool
    created_at: datetime
    expires_at: datetime
    withdrawn: bool = False
    # Node names, by the nodes' own keys.
    used_by: dict[str, str] = {}

    @property
    def id(self) -> str:
        return hashlib.sha256(self.key.encode()).hexdigest()[:8]

    def state(self, mesh_key: bytes, joiner: bytes = b"") -> InvitationState:
        """It stays open to a `joiner` that has used it, whose answer may have been lost."""
        if self.withdrawn:
            return "withdrawn"
        if len(self.used_by) >= (1 if self.once else MAX_USES) and joiner.hex() not in self.used_by:
            return "used"
        if self.expires_at <= _now():
            return "expired"
        return "open" if self.mesh_key == mesh_key.hex() else "void"

    def info(self, mesh_key: bytes) -> InvitationInfo:
        return InvitationInfo(
            id=self.id,
            state=self.state(mesh_key),
            used_by=list(self.used_by.values()),
            **self.model_dump(include={"once", "home", "created_at", "expires_at"}),
        )


_ENTRIES = TypeAdapter(list[Entry])


class Ledger:
    """A change is on the disk before it takes effect. `mesh_key` is always that of the present cookie."""

    def __init__(self, data_dir: Path) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self._path = data_dir / LEDGER_FILE
        self._changing = asyncio.Lock()
        self._entries = self._load()

    @property
    def entries(self) -> list[Entry]:
        """Newest first."""
        return [it for it in self._entries if _now() - it.expires_at < KEPT_AFTER_END]

    async def add(self, key: bytes, mesh_key: bytes, lifetime: timedelta, *, once: bool, home: bool) -> Entry:
        now = _now()
        entry = Entry(
            key=key.hex(),
            mesh_key=mesh_key.hex(),
            once=once,
            home=home,
            created_at=now,
            expires_at=now + lifetime,
        )
        async with self._changing:
            entries = self.entries
            if len(entries) >= MAX_INVITATIONS:
                ended = [it for it in entries if it.state(mesh_key) != "open"]
                if not ended:
                    raise Conflict(f"This node has {MAX_INVITATIONS} open invitations. Withdraw one first.")
                entries.remove(ended[-1])
            await self._save([entry, *entries])
        return entry

    async def withdraw(self, invitation_id: str) -> Entry:
        async with self._changing:
            entry = next((it for it in self.entries if it.id == invitation_id), None)
            if entry is None:
                raise NotFound(
                    f"This node has no invitation {invitation_id!r}. Each node keeps those that it made."
                )
            return await self._update(entry, withdrawn=True)

    async def use(self, key: bytes, mesh_key: bytes, joiner: bytes, name: str) -> Entry | InvitationState:
        """Returns the invitation if it lets the joiner in, and otherwise its state."""
        async with self._changing:
            entry = next((it for it in self.entries if it.key == key.hex()), None)
            if entry is None:
                return "expired"
            if (state := entry.state(mesh_key, joiner)) != "open":
                return state
            return await self._update(entry, used_by=entry.used_by | {joiner.hex(): name})

    async def _update(self, entry: Entry, **changes: object) -> Entry:
        changed = entry.model_copy(update=changes)
        await self._save([changed if it is entry else it for it in self.entries])
        return changed

    async def _save(self, entries: list[Entry]) -> None:
        """A caller that hangs up must not free the lock while the file is being written."""
        text = _ENTRIES.dump_json(entries).decode() + "\n"
        writing = asyncio.ensure_future(asyncio.to_thread(write_private, self._path, text))
        try:
            await asyncio.shield(writing)
        except OSError as error:
            raise StorageFailure(f"Cannot write {self._path}: {error.strerror}.") from error
        finally:
            await asyncio.wait([writing])
            if writing.exception() is None:
                self._entries = entries
                self.on_change()

    def _load(self) -> list[Entry]:
        try:
            return _ENTRIES.validate_json(self._path.read_bytes())
        except FileNotFoundError:
            return []
        except OSError as error:
            raise StartupError(f"Cannot read {self._path}: {error.strerror}.") from None
        except ValidationError:
            raise StartupError(
                f"{self._path} is damaged. Delete it, which ends this node's invitations."
            ) from None


def _now() -> datetime:
    return clock.to_datetime(clock.now())
