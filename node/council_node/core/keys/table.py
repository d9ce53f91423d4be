"""Issuing and revoking keys. They are gossiped records, and a revocation is a final one."""

from collections.abc import Sequence
from datetime import datetime

from council_node.base import clock
from council_node.base.errors import Conflict
from council_node.core.audit.table import record
from council_node.core.caller import ALL_PRIVATE, Grants, PrivateRooms
from council_node.core.keys.model import Key, KeyRole, id_of, is_the_hubs, name_key, new_secret
from council_node.core.records.table import Kind
from council_node.core.transaction import Reading, Writing

KEYS = Kind("key", Key)


def all_keys(tx: Reading) -> list[Key]:
    """Every key, whoever the caller is. The operation must decide who may see them."""
    return KEYS.select(tx.as_system())


def live_keys(tx: Reading, label: str) -> list[Key]:
    """More than one only if two nodes issued the label while they were apart."""
    now = clock.to_datetime(clock.now())
    return [key for key in all_keys(tx) if key.is_live(now) and name_key(key.label) == name_key(label)]


def is_reserved(tx: Reading, name: str, room_id: str) -> bool:
    now = clock.to_datetime(clock.now())
    holders = (key for key in all_keys(tx) if name_key(key.name) == name_key(name))
    return is_the_hubs(name) or any(key.holds_name(now, room_id) for key in holders)


def privileges(tx: Reading) -> dict[str, PrivateRooms]:
    return {
        key_id: PrivateRooms.model_validate_json(rooms)
        for key_id, rooms in tx.rows("SELECT * FROM key_privileges")
    }


def issue(
    tx: Writing,
    name: str,
    *,
    role: KeyRole = "agent",
    person: bool = False,
    grants: Grants | None = None,
    private_uids: Sequence[str] = (),
    private_rooms: bool = False,
    read_only: bool = False,
    expires_at: datetime | None = None,
    label: str | None = None,
    secret: str | None = None,
) -> tuple[str, Key]:
    """Return the secret, which is stored nowhere, and the key. With no grants it reaches all public rooms.

    A private room is granted by its uid and on this node alone, so that its name goes nowhere.
    """
    label = label or name
    if is_the_hubs(name) or (name_key(name) == "operator" and role != "operator"):
        raise Conflict(f"The name {name!r} is the hub's own. Choose another.")
    if live_keys(tx, label):
        raise Conflict(
            f"There is already a key named {label!r}. Rotate or revoke it, or choose another name."
        )
    secret = secret or new_secret()
    key = Key(
        id=id_of(secret),
        name=name,
        label=label,
        role=role,
        person=person,
        read_only=read_only,
        grants=grants,
        issued_by=tx.node.name,
        created_at=clock.to_datetime(tx.now),
        expires_at=expires_at,
    )
    if private_rooms:
        tx.sight.require_whole_node("Granting private rooms")
    whole_node = private_rooms or (role == "operator" and tx.sight.sees_whole_node)
    _store(tx, key, ALL_PRIVATE if whole_node else PrivateRooms(uids=private_uids))
    record(tx, "add_key", label)
    return secret, key


def grant_whole_node(tx: Writing, key: Key) -> None:
    tx.sight.require_whole_node("Granting private rooms")
    if privileges(tx).get(key.id) != ALL_PRIVATE:
        _store(tx, key, ALL_PRIVATE)


def grant_room(tx: Writing, key: Key, uid: str) -> None:
    """The key reaches this room of this node even while it is private."""
    held = privileges(tx).get(key.id, PrivateRooms())
    if not held.everything and uid not in held.uids:
        _store(tx, key, PrivateRooms(uids=[*held.uids, uid]))


def allow(tx: Writing, key: Key, room_id: str, private_uid: str | None = None) -> Key:
    """Give a live key one more room. A private one is granted on this node alone."""
    if key.label != key.name:
        raise Conflict(f"The key {key.label!r} belongs to a seat in one huddle, and can have no other room.")
    if private_uid:
        tx.sight.require_whole_node("Granting private rooms")
        grant_room(tx, key, private_uid)
    elif key.grants and room_id not in key.grants.room_ids:
        grants = key.grants.model_copy(update={"rooms": [*key.grants.rooms, room_id]})
        KEYS.put(tx, key.id, key := key.model_copy(update={"grants": grants}))
    else:
        return key
    record(tx, "allow_key", key.label)
    return key


def rotate(tx: Writing, key: Key, secret: str) -> Key:
    """A new secret for the same identity and grants."""
    private = privileges(tx).get(key.id)
    if private:
        tx.sight.require_whole_node("Rotating a key that reaches private rooms")
    _end(tx, key)
    fresh = key.model_copy(
        update={"id": id_of(secret), "issued_by": tx.node.name, "created_at": clock.to_datetime(tx.now)}
    )
    _store(tx, fresh, private or PrivateRooms())
    record(tx, "rotate_key", key.label)
    return fresh


def revoke(tx: Writing, key: Key) -> None:
    if key.revoked_at is None:
        _end(tx, key)
        record(tx, "revoke_key", key.label)


def _store(tx: Writing, key: Key, private: PrivateRooms) -> None:
    KEYS.put(tx, key.id, key)
    if private.everything or private.uids:
        tx.execute("INSERT OR REPLACE INTO key_privileges VALUES (?, ?)", (key.id, private.model_dump_json()))


def _end(tx: Writing, key: Key) -> None:
    KEYS.put(tx, key.id, key.model_copy(update={"revoked_at": clock.to_datetime(tx.now)}), final=True)
    tx.execute("DELETE FROM key_privileges WHERE key_id = ?", (key.id,))
