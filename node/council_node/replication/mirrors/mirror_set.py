"""Every copy that this node holds.

They are in `mirrors/<owner id>/` of the data folder, and orphaned ones in `mirrors/<owner id>.<life>/`.
"""

import asyncio
import logging
import re
import shutil
import sqlite3
from collections import Counter
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager

from council_node.base.errors import InvalidArgument, NotFound, StartupError
from council_node.core.node import Node, NodeFactory
from council_node.core.services import Closing
from council_node.replication.mirrors.mirror import Mirror
from council_node.replication.mirrors.model import Copy
from council_node.store import Store
from council_node.store.database import is_damage

log = logging.getLogger(__name__)

MIRRORS_FOLDER = "mirrors"
RETURN_SECONDS = 30.0
_FOLDER_NAME = re.compile(r"([\w-]+)(\.\w*)?")


class MirrorSet(Closing):
    def __init__(self, store: Store, make_node: NodeFactory) -> None:
        self._folder = store.folder / MIRRORS_FOLDER
        self._make_node = make_node
        self._mirrors: dict[str, Mirror] = {}
        # By the folder that they are moving to. An owner that missed them would take them to be gone.
        self._in_transit: dict[str, list[Copy]] = {}
        self._lent: Counter[Mirror] = Counter()
        self._returned = asyncio.Event()
        # Held while a folder is made, renamed or removed.
        self._moving = asyncio.Lock()

    def copies(self, owner: str | None = None) -> list[Copy]:
        """From memory. Some may be incomplete or orphaned, or of rooms that have another owner by now."""
        held = (mirror.copies() for mirror in self.mirrors() if owner in (None, mirror.owner))
        return [
            it for some in (*held, *self._in_transit.values()) for it in some if owner in (None, it.owner)
        ]

    @asynccontextmanager
    async def borrow(self, owner: str, life: str | None = None) -> AsyncIterator[Node]:
        """A node with the owner's identity, only to read from. Orphaned copies are reached by their `life`."""
        if (mirror := self.find(owner, life)) is None:
            raise NotFound(f"This node holds no copy of the rooms of node {owner}.")
        self._lent[mirror] += 1
        try:
            yield mirror.node
        finally:
            self._lent -= Counter([mirror])
            self._returned.set()

    async def discard(self, owner: str, life: str, uids: Collection[str]) -> None:
        if mirror := self.find(owner, life):
            await mirror.discard(uids)

    def mirrors(self) -> list[Mirror]:
        return list(self._mirrors.values())

    def find(self, owner: str, life: str | None = None) -> Mirror | None:
        followed = self._mirrors.get(owner)
        if life is None or (followed and followed.label.mark.life == life):
            return followed
        return self._mirrors.get(f"{owner}.{life}")

    async def load(self) -> None:
        """Open what earlier runs left. A damaged file is removed, to be fetched again."""
        for folder in await asyncio.to_thread(lambda: sorted(self._folder.glob("*/"))):
            if folder.name in self._mirrors or not _FOLDER_NAME.fullmatch(folder.name):
                continue
            try:
                await self._open(folder.name)
            except (StartupError, sqlite3.Error) as error:
                log.warning("Cannot open a mirror", extra={"folder": str(folder), "reason": str(error)})
                cause = error.__cause__ or error
                if isinstance(cause, sqlite3.Error) and is_damage(cause):
                    await asyncio.to_thread(shutil.rmtree, folder)

    async def begin(self, owner: str) -> Mirror:
        async with self._moving:
            await asyncio.to_thread(self._folder.mkdir, mode=0o700, exist_ok=True)
            return await self._open(owner)

    async def orphan(self, mirror: Mirror) -> None:
        """Set it aside as it is, which leaves its place to the owner's new generation."""
        folder, name = mirror.node.store.folder, f"{mirror.owner}.{mirror.label.mark.life}"
        if earlier := self._mirrors.get(name):
            if earlier.label.mark.position >= mirror.label.mark.position:
                await self.remove(mirror)
                return
            await self.remove(earlier)
        async with self._moving:
            self._in_transit[name] = [it.model_copy(update={"orphaned": True}) for it in mirror.copies()]
            await self._take_down(mirror)
            await asyncio.to_thread(folder.rename, self._folder / name)
            await self._open(name)

    async def remove(self, mirror: Mirror) -> None:
        async with self._moving:
            if await self._take_down(mirror):
                await asyncio.to_thread(shutil.rmtree, mirror.node.store.folder)

    async def clear(self) -> None:
        """For a node that leaves a mesh, whose purges would no longer reach these copies."""
        await self.close()
        await asyncio.to_thread(shutil.rmtree, self._folder, ignore_errors=True)

    async def close(self) -> None:
        mirrors, self._mirrors, self._in_transit = self.mirrors(), {}, {}
        await asyncio.gather(*(mirror.node.close() for mirror in mirrors))

    async def _open(self, name: str) -> Mirror:
        if not (parts := _FOLDER_NAME.fullmatch(name)):
            raise InvalidArgument(f"{name!r} is not a node's id.")
        self._mirrors[name] = await Mirror.open(
            self._make_node, self._folder / name, parts[1], orphaned=bool(parts[2])
        )
        self._in_transit.pop(name, None)
        return self._mirrors[name]

    async def _take_down(self, mirror: Mirror) -> bool:
        if mirror not in self.mirrors():
            return False
        del self._mirrors[mirror.node.store.folder.name]
        try:
            async with asyncio.timeout(RETURN_SECONDS):
                while self._lent[mirror]:
                    self._returned.clear()
                    await self._returned.wait()
        except TimeoutError:
            log.warning("Closing a mirror that is still being read", extra={"peer_id": mirror.owner})
        finally:
            await mirror.node.close()
        return True
