"""The keys that this node knows, held in memory so that checking one costs no query."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from functools import partial

from council_node.base.errors import Forbidden, Unauthenticated
from council_node.base.stopping import Signal
from council_node.base.waiting import wait_until_set
from council_node.core.caller import SYSTEM, Caller, PrivateRooms
from council_node.core.database import Database
from council_node.core.keys import passes
from council_node.core.keys.model import Key, id_of, is_the_hubs, name_key
from council_node.core.keys.table import KEYS, all_keys, privileges
from council_node.core.records.table import MERGED, WRITTEN
from council_node.core.transaction import Reading
from council_node.store import Event


class Keyring:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._keys: dict[str, Key] = {}
        self._private: dict[str, PrivateRooms] = {}
        self._by_name: dict[str, list[Key]] = {}
        self._changes, self._loaded = 1, 0
        self._changed = asyncio.Event()
        self._loading = asyncio.Lock()
        self._trusted = asyncio.Event()
        self.trust()
        # Told at the commit itself: a follower would leave a moment in which a revoked key still works.
        database.store.events.listeners.append(self._notice)

    def distrust(self) -> None:
        """Have keys wait, while a restored node asks its peers which were revoked. That takes a bounded time."""
        self._trusted.clear()

    def trust(self) -> None:
        self._trusted.set()

    async def authenticate(self, secret: str) -> Caller:
        return await self.caller_for(id_of(secret.strip()))

    async def caller_for(self, key_id: str) -> Caller:
        await self._trusted.wait()
        await self._refresh()
        if (key := self._keys.get(key_id)) is None:
            raise Unauthenticated(
                "This key is not known. Check that it was copied whole, or ask for a new one."
            )
        _require_live(key)
        return Caller(
            role=key.role,
            name=key.name,
            key_id=key.id,
            read_only=key.read_only,
            grants=key.grants,
            private=self._private.get(key.id, PrivateRooms()),
        )

    async def caller_named(self, label: str) -> Caller:
        """For a way in that the operator has tied to a key. It follows the key through rotations."""
        await self._refresh()
        now = datetime.now(UTC)
        if not (named := [key for key in self._keys.values() if key.label == label]):
            raise Unauthenticated(f"There is no key named {label!r}. Ask the operator for one.")
        return await self.caller_for(max(named, key=lambda key: (key.is_live(now), key.created_at)).id)

    def key_of(self, caller: Caller) -> Key | None:
        """The key with which a caller was let in."""
        return self._keys.get(caller.key_id or "")

    async def recheck(self, caller: Caller) -> None:
        """The node that let a caller in may not have heard of a revocation."""
        await self._refresh()
        if key := self._keys.get(caller.key_id or ""):
            _require_live(key)

    async def require_name(self, caller: Caller, name: str, room: str | None = None) -> None:
        """Refuse unless the caller may speak under this name, in that room if one is named."""
        await self._refresh()
        wanted = name_key(name)
        if caller.name and (wanted == name_key(caller.name) or caller.name == SYSTEM.name):
            return
        if caller.role == "agent":
            raise Forbidden(f"This key speaks as {caller.name!r}, not {name!r}. Leave the name out.")
        now = datetime.now(UTC)
        keyed = any(key.holds_name(now, room) for key in self._by_name.get(wanted, ()))
        if keyed or is_the_hubs(name) or (wanted == "operator" and caller.role != "operator"):
            raise Forbidden(f"The name {name!r} is reserved. Present its key, or use another name.")

    async def names(self) -> list[str]:
        """Those that a live key holds in every room."""
        await self._refresh()
        now = datetime.now(UTC)
        return [key.name for key in self._keys.values() if key.holds_name(now, None)]

    @asynccontextmanager
    async def while_valid(self, caller: Caller) -> AsyncIterator[None]:
        """End the body with Unauthenticated as soon as the caller's key or sign-in ends."""
        if caller.key_id is None:
            yield
            return
        ended = Signal()
        watching = asyncio.create_task(self._until_invalid(caller))
        watching.add_done_callback(lambda _: ended.set())
        try:
            async with ended.ending():
                yield
                return
        finally:
            watching.cancel()
        raise watching.result()

    async def _until_invalid(self, caller: Caller) -> Unauthenticated:
        while True:
            changed = self._changed
            try:
                await self.recheck(caller)
            except Unauthenticated as ended:
                return ended
            key = self._keys.get(caller.key_id or "")
            left = (key.expires_at - datetime.now(UTC)).total_seconds() if key and key.expires_at else None
            if caller.pass_id:
                signed_in = await self._database.read(
                    SYSTEM, partial(passes.seconds_left, pass_id=caller.pass_id)
                )
                if not signed_in:
                    return Unauthenticated("This browser has been signed out. Sign in again.")
                left = signed_in if left is None else min(left, signed_in)
            await wait_until_set(changed, left)

    def recheck_waits(self) -> None:
        """Call this after a sign-in has ended, which no event tells of."""
        self._changed.set()
        self._changed = asyncio.Event()

    def _notice(self, events: list[Event]) -> None:
        if any(
            event.kind in (WRITTEN, MERGED) and str(event.subject).startswith(f"{KEYS.name}/")
            for event in events
        ):
            self._changes += 1
            self.recheck_waits()

    async def _refresh(self) -> None:
        if self._loaded == self._changes:
            return
        async with self._loading:
            if (changes := self._changes) == self._loaded:
                return

            def load(tx: Reading) -> tuple[list[Key], dict[str, PrivateRooms]]:
                return all_keys(tx), privileges(tx)

            keys, self._private = await self._database.read(SYSTEM, load)
            self._keys, self._by_name = {key.id: key for key in keys}, {}
            for key in keys:
                self._by_name.setdefault(name_key(key.name), []).append(key)
            self._loaded = changes


def _require_live(key: Key) -> None:
    if not key.is_live(datetime.now(UTC)):
        ended = "was revoked" if key.revoked_at else "has expired"
        if key.label != key.name:
            ended += ", as a seat's key is when its huddle ends"
        raise Unauthenticated(f"The key of {key.name!r} {ended}. Ask the operator for a new one.")
