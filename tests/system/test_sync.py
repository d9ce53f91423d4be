"""`council sync` and its tools, on real nodes."""

import json
import random
import sqlite3
import time
from contextlib import closing

import pytest

from council_node.store.folder import DATABASE_FILE
from tests.support.agent_logs import Claude, Codex
from tests.support.log_changes import ChangingLog
from tests.support.waiting import wait_until


def archived(node):
    with closing(sqlite3.connect(f"file:{node.data_dir / DATABASE_FILE}?mode=ro", uri=True)) as db:
        return [text for (text,) in db.execute("SELECT text FROM conversation_records ORDER BY key")]


def test_logs_are_read_when_asked_then_followed_until_purged(nodes):
    node = nodes.new(cookie=nodes.cookie, sync_seconds=0.2)
    log = Codex(node.home / ".codex").say("Plan the migration")
    node.start()
    assert node.call("refresh_context")["records"] == 0

    done = node.cli("sync", "--yes")
    assert done.returncode == 0, done.stderr
    assert "The archive holds 1 conversation with 1 record." in done.stdout

    log.say(f"Join with {nodes.cookie} or {node.operator_key} today")
    wait_until(lambda: len(archived(node)) == 2, "the background refresh")
    assert nodes.cookie not in archived(node)[1]
    assert node.operator_key not in archived(node)[1]

    agent = node.with_key(node.call("add_key", name="ada")["key"])
    assert str(node.home) not in json.dumps(agent.call("context_status"))
    assert agent.refusal("refresh_context").status == 403

    [conversation] = node.call("list_conversations")["conversations"]
    [record] = node.call("search_context", query="migration")["hits"]
    node.call("create_matter", name="Migration")
    note = {"kind": "memory", "topic": "Origin", "body": "See this.", "author": "bo"}
    node.call("remember", matter="Migration", evidence=[record["id"]], **note)
    assert node.call("purge_conversation", conversation=conversation["id"])["records"] == 2
    assert node.call("refresh_context", verify=True)["records"] == 0
    assert node.refusal("read_record", record=record["id"]).status == 404
    assert not any(b"Plan the migration" in path.read_bytes() for path in node.data_dir.glob("*.db*"))


@pytest.mark.slow
def test_the_command_works_with_no_node_running(nodes):
    node = nodes.new()
    log = Claude(node.home / ".claude").say("Plan the migration", "Planned")

    offered = node.cli("sync")
    assert f"claude={log.root / 'projects'}" in offered.stderr
    assert archived(node) == []
    assert node.cli("sync", "--source", "cursor=/tmp").returncode == 2
    assert "Check that it holds codex logs" in node.cli("sync", "--source", f"codex={log.path}").stderr
    assert node.cli("sync", "--forget", f"codex={log.path}").returncode == 0
    assert "No such file" in node.cli("sync", "--source", "claude=missing").stderr

    for new_records in (2, 0):
        done = node.cli("sync", "--source", "claude=~/.claude", "--json")
        assert json.loads(done.stdout)["last_run"]["new_records"] == new_records

    assert node.cli("sync", "--forget", "claude=.claude").returncode == 0
    assert node.cli("sync", "--purge", log.native_id).returncode == 1
    assert len(archived(node)) == 2
    assert "2 records" in node.cli("sync", "--purge", log.native_id, "--yes").stdout
    assert archived(node) == []


@pytest.mark.slow
@pytest.mark.parametrize("writer", [Claude, Codex])
def test_kills_lose_nothing_and_double_nothing(nodes, tmp_path, writer):
    rng = random.Random(3)
    changing = ChangingLog(writer(tmp_path), rng, burst=4000)
    node = nodes.start()
    node.call("add_context_source", kind=writer.agent, path=str(tmp_path))
    synced, seen = set(), set()
    for _ in range(10):
        changing.change()
        seen |= changing.complete_texts()
        if rng.random() < 0.5:
            node.call("refresh_context", wait_seconds=0)
            time.sleep(rng.uniform(0.05, 0.4))  # Only picks the moment of the kill.
            synced |= set(archived(node))
            node.kill()
            node.start()
        else:
            assert node.call("refresh_context")["last_run"]["failure"] is None
            synced |= changing.complete_texts()
        held = archived(node)
        assert len(held) == len(set(held))
        assert synced <= set(held) <= seen
