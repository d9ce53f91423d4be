"""A restore undoes mistakes and no decisions, and the node's own copies keep nothing that was erased."""

import os
import pty
import secrets
import shutil
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from types import SimpleNamespace

import pytest

from council_node.store.copies import partial_prefix
from council_node.store.folder import DATABASE_FILE
from tests.support.agent_logs import Codex
from tests.support.damage import overwrite_root_page
from tests.support.debates import Debate
from tests.support.matters import Matter
from tests.support.nodes import stored_bytes
from tests.support.released import as_current, as_released, upgrade
from tests.support.restoring import restore
from tests.support.rooms import Room
from tests.support.waiting import wait_until

HUDDLE = {
    "purpose": "Plan",
    "orchestrator": {"id": "lead", "displayName": "Lead"},
    "seats": [{"id": it, "displayName": it} for it in ("critic", "author")],
}


def query(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(sql, parameters).fetchall()


def marks():
    return defaultdict(lambda: secrets.token_hex(12))


def holds(data, mark):
    """The word index stores a token without the start that it shares with the one before."""
    return mark[-16:].encode() in data


def purge(node, *ids):
    return node.call("delete_messages", message_ids=ids, purge=True)


def live_through_decisions(node, released=False):
    """Back up early and late, and then decide all that a restore must not undo. The node ends stopped."""
    operator, secret, it = node.with_key(node.operator_key), marks(), SimpleNamespace()
    it.node, it.secret, it.early, it.late = node, secret, node.home / "early.db", node.home / "late.db"
    operator.call("back_up_node", path=str(it.early))

    it.log, it.hidden, it.deleted, it.hidden_and_deleted, it.emptied = (Room(node) for _ in range(5))
    it.closed = Room(node, anonymous_read=True)
    it.matter = Matter(node)
    node.call("update_room", room_id=it.matter.id, visibility="public")
    plain, edited, retracted, moved = (
        it.log.post(text) for text in (secret["plain"], secret["edited"], "retracted", "moved")
    )
    before, after = (it.deleted.post(secret[when]) for when in ("before deletion", "after deletion"))
    it.deleted.post("deleted by mistake")
    rescued = it.emptied.post("rescued")
    for room in it.deleted, it.hidden:
        room.call("archive_room")
    it.keys = {name: operator.call("add_key", name=name)["key"] for name in ("revoked", "rotated", "kept")}
    it.huddle = operator.call("huddle_create", **HUDDLE)
    logs = node.home / "logs"
    logs.mkdir()
    operator.call("add_context_source", kind="codex", path=str(logs))
    conversation = Codex(logs, "/srv").say(secret["conversation"]).native_id
    operator.call("refresh_context")
    record = node.call("search_context", query=secret["conversation"])["hits"][0]["id"]
    it.matter.note("decision", "Engine", "Postgres", evidence=[record])
    debate = Debate(node)
    debate.submit(debate.seats[0], secret["sealed"])
    if not released:
        it.limited = operator.call("add_key", name="limited", rooms=["first"])["key"]
    operator.call("back_up_node", path=str(it.late))

    node.call("update_message", message_id=edited, content="redacted")
    debate.submit(debate.seats[1], "another view")
    [answer] = node.call("search_messages", query=secret["sealed"])["hits"]
    purge(node, plain, edited, before, answer["id"])
    node.call("delete_messages", message_ids=[retracted])
    it.vault = Room(node, visibility="private")
    node.call("move_messages", message_ids=[moved], target_room_id=it.vault.id)
    node.call("move_messages", message_ids=[rescued], target_room_id=it.vault.id)
    for room in it.hidden, it.hidden_and_deleted, it.matter:
        node.call("update_room", room_id=room.id, visibility="private")
    it.closed.call("update_room", anonymous_read=False)
    granted = {"name": "limited", "rooms": [it.log.id, it.hidden.id]}
    if released:  # It cannot widen a key.
        it.limited = operator.call("add_key", **granted)["key"]
    else:
        operator.call("allow_key", **granted)
    for room in it.deleted, it.hidden_and_deleted:
        room.call("delete_room")
    purge(node, after)
    operator.call("purge_conversation", conversation=conversation)
    operator.call("remove_context_source", kind="codex", path=str(logs))
    operator.call("revoke_key", name="revoked")
    it.keys["new"] = operator.call("rotate_key", name="rotated")["key"]
    operator.call("huddle_revoke_key", huddleId=it.huddle["huddleId"], seatId="critic")
    assert node.stop() == 0
    query(node.data_dir / DATABASE_FILE, "DELETE FROM passes")
    query(it.late, "INSERT INTO passes VALUES ('signed out', 'session', 'key', 9e9)")
    return it


def twice(it):
    for backup in it.early, it.late:
        restore(backup, it.node.data_dir, warn=pytest.fail)


def there_and_back(it):
    restore(it.late, it.node.data_dir)
    restore(restore(it.early, it.node.data_dir).replaced, it.node.data_dir, warn=pytest.fail)


def with_a_short_event_log(it):
    query(it.node.data_dir / DATABASE_FILE, "DELETE FROM events")
    restore(it.late, it.node.data_dir)


def with_unreadable_rooms(it):
    overwrite_root_page(it.node.data_dir / DATABASE_FILE, "rooms")
    warnings = []
    restore(it.late, it.node.data_dir, warnings.append)
    assert ["cannot be read in full" in warning.cause for warning in warnings] == [True]


@pytest.fixture(
    scope="module",
    params=[
        (False, twice),
        pytest.param((False, there_and_back), marks=pytest.mark.slow),
        pytest.param((False, with_unreadable_rooms), marks=pytest.mark.slow),
        pytest.param((True, twice), marks=pytest.mark.slow),
        pytest.param((True, with_a_short_event_log), marks=pytest.mark.slow),
    ],
    ids=lambda case: f"{'released' if case[0] else 'current'} {case[1].__name__}",
)
def restored(request, module_nodes):
    released, way = request.param
    node = module_nodes.new(f"node{request.param_index}")
    it = live_through_decisions((as_released(node) if released else node).start(), released)
    way(it)
    it.file = (node.data_dir / DATABASE_FILE).read_bytes()
    (as_current(node) if released else node).start()
    yield it
    node.stop()


def test_no_purged_byte_is_restored(restored):
    backup = restored.late.read_bytes()
    assert all(holds(backup, mark) for mark in restored.secret.values())
    assert [what for what, mark in restored.secret.items() if holds(restored.file, mark)] == []


def test_mistakes_are_undone(restored):
    assert restored.log.texts() == ["retracted"]
    assert restored.deleted.texts() == ["deleted by mistake"]
    assert restored.deleted.details()["visibility"] == restored.log.details()["visibility"] == "public"


def test_what_was_hidden_stays_so(restored):
    for room in restored.hidden, restored.hidden_and_deleted, restored.matter, restored.vault:
        assert restored.node.call("read_room", room_id=room.id)["room"]["visibility"] == "private"
    assert not restored.closed.details()["anonymous_read"]
    assert sorted(restored.vault.texts()) == ["moved", "rescued"]
    agent = restored.node.with_key(restored.keys["kept"])
    assert agent.refusal("read_archive", room_id=restored.hidden.id).status == 404
    assert query(restored.node.data_dir / DATABASE_FILE, "SELECT * FROM conversation_sources") == []


def test_a_key_keeps_the_rooms_that_it_was_allowed(restored):
    listed = restored.node.with_key(restored.limited).call("list_rooms")["rooms"]
    assert {room["id"] for room in listed} == {restored.log.id, restored.hidden.id}


def test_what_was_revoked_stays_so(restored):
    keys = restored.keys | {seat["id"]: seat["key"] for seat in restored.huddle["seats"]}
    works = {
        name: restored.node.with_key(key).http.post("/api/v1/list_rooms", json={}).status_code != 401
        for name, key in keys.items()
    }
    assert {name for name in keys if works[name]} == {"kept", "new", "author"}
    assert query(restored.node.data_dir / DATABASE_FILE, "SELECT * FROM passes") == []


@pytest.mark.slow
def test_the_nodes_own_copies_are_scrubbed_and_going_back_works(nodes):
    node, secret = as_released(nodes.new()).start(), marks()
    log, doomed, copies = Room(node), Room(node), node.data_dir / "copies"
    log.post("kept")
    message = log.post(secret["message"])
    doomed.post(secret["room"])
    upgrade(node)
    node.kill()
    backup = node.home / "asked for.db"
    assert node.cli("backup", str(backup)).returncode == 0
    assert node.cli("restore", str(backup)).stderr == ""
    node.start()
    Room(node).post(secret["only in a WAL"])
    node.kill()
    for suffix in "", "-wal":
        shutil.copy(node.data_dir / f"{DATABASE_FILE}{suffix}", copies / f"before-restore-1.db{suffix}")
    (copies / "before-restore-2.db").write_text(secret["message"] * 500)
    leftovers = [copies / ".council-x.partial", node.home / f"{partial_prefix(backup)}x.partial"]
    for leftover in leftovers:
        leftover.write_text(secret["message"])
    node.start()
    [late] = node.call("search_messages", query=secret["only in a WAL"])["hits"]

    reply = purge(node, message, late["id"])
    doomed.call("delete_room")
    node.kill()
    node.start()

    assert any(str(backup) in place for place in reply["out_of_reach"])
    assert not any("before-" in place for place in reply["out_of_reach"])
    wait_until(lambda: not any(holds(stored_bytes(node), it) for it in secret.values()), "the scrub")
    assert holds(backup.read_bytes(), secret["message"])
    assert not any(it.exists() for it in leftovers)
    assert node.stop() == 0
    assert len(list(copies.glob("before-restore-*.db"))) == 2
    [before_upgrade] = copies.glob("before-upgrade-from-24-*.db")
    assert as_released(node).cli("restore", str(before_upgrade)).returncode == 0
    node.start()
    assert log.texts() == log.found("kept") == ["kept"]


@pytest.mark.slow
def test_a_damaged_database_is_kept_until_the_next_purge(nodes):
    node = nodes.start()
    room = Room(node)
    first, second = room.post("first"), room.post("second")
    purge(node, first)
    node.cli("backup", "backup.db")
    node.stop()
    overwrite_root_page(node.data_dir / DATABASE_FILE, "reactions")
    for _ in range(2):
        assert node.cli("restore", "backup.db").returncode == 0
    damaged, whole = sorted(node.data_dir.glob("copies/before-restore-*.db"))
    node.start()
    progress = "SELECT 1 FROM meta WHERE key = 'scrubbed_copies' AND instr(value, ?)"
    wait_until(lambda: query(node.data_dir / DATABASE_FILE, progress, whole.name), "the scrub")
    assert damaged.exists()
    purge(node, second)
    wait_until(lambda: not damaged.exists(), "its removal")
    assert whole.exists()


@pytest.mark.slow
def test_a_restore_that_nobody_can_inform_says_so_and_asks_at_a_terminal(nodes):
    lost, node = nodes.start("lost"), nodes.new("new")
    backup = lost.home / "backup.db"
    lost.cli("backup", str(backup))

    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"n\n")
    command = [*node.command, "restore", str(backup)]
    asked = subprocess.run(command, env=node.env, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert (asked.returncode, "all the same?" in asked.stderr) == (1, True)
    assert not (node.data_dir / DATABASE_FILE).exists()

    scripted = node.cli("restore", str(backup))
    assert (scripted.returncode, "may be back" in scripted.stderr) == (0, True)
