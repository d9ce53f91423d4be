"""A data folder that the release wrote opens in the working tree, and reads the same."""

import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.released.filling import ONCE, fill, select
from tests.support.nodes import start, wait_for_mesh
from tests.support.ollama import Ollama
from tests.support.released import as_current, as_released
from tests.support.slack import BOT_TOKEN, Slack
from tests.support.waiting import wait_until

# Warnings may be reworded, and reading an inbox is activity.
VARYING = {"warnings", "last_active"}


def read_all(node, made):
    rooms = sorted(room["id"] for room in node.call("list_rooms", cluster_wide=True)["rooms"])
    assert {"design", "salaries", "moved", "remote", "plans", f"plans-{node.name}"} <= set(rooms)
    reads = [
        *(
            (tool, {"room_id": it})
            for it in rooms
            for tool in ("read_room", "read_transcript", "scroll_room")
        ),
        ("list_rooms", {"verbose": True, "cluster_wide": True}),
        ("room_stats", {"room_ids": rooms}),
        ("get_messages", {"message_ids": [made.first, made.edited, made.retracted], "history": True}),
        ("get_links", {"message_id": made.first}),
        ("get_concept_map", {"room_id": "design"}),
        ("get_mentions", {"author": "codex"}),
        ("get_digest", {"unread_only": True, "agent": "gemini"}),
        ("search_messages", {"query": "tokens"}),
        ("search_messages", {"query": "設計"}),
        ("search_messages", {"query": "mirror", "cluster_wide": True}),
        ("search_messages", {"query": "The car was billed twice.", "semantic": True}),
        ("list_archives", {}),
        ("read_archive", {"room_id": "billing"}),
        ("query_skills_registry", {"name": "rotate-keys"}),
        ("read_notebook", {"notebook_id": "work"}),
        ("check_inbox", {"author": "codex", "room_ids": ["design"]}),
        ("check_inbox", {"author": "gemini"}),
        ("who_is_here", {"room_id": "design"}),
        ("huddle_list", {}),
        ("huddle_read", {"key": made.seat_key}),
        ("huddle_who_else", {"key": made.seat_key}),
        ("debate_status", {"room_id": made.debate.id}),
        ("list_conversations", {}),
        ("read_conversation", {"conversation": made.conversation.id}),
        ("read_record", {"record": made.conversation.record}),
        ("search_context", {"query": "orders"}),
        ("list_matters", {}),
        ("continue_matter", {"query": "Migration"}),
        ("read_notes", {"matter": "Migration"}),
        ("list_keys", {"all": True}),
        ("audit_log", {}),
    ]
    return {f"{tool}({arguments})": node.call(tool, **arguments) for tool, arguments in reads}


def differences(before, now, where=""):
    """A key that only `now` has is no difference."""
    if isinstance(before, dict) and isinstance(now, dict):
        for key in before.keys() - VARYING:
            yield from differences(before[key], now.get(key, "<absent>"), f"{where}.{key}")
    elif isinstance(before, list) and isinstance(now, list) and len(before) == len(now):
        for place, pair in enumerate(zip(before, now, strict=True)):
            yield from differences(*pair, f"{where}[{place}]")
    elif before != now:
        yield f"{where} was {before!r}, and is {now!r}"


def texts(node, room_id):
    [transcript] = node.call("read_transcript", room_id=room_id)["transcripts"]
    return [message["content"] for message in transcript["messages"]]


@pytest.fixture(scope="module")
def upgraded(module_nodes):
    """The release and then the working tree have each opened the same folder, with its peer away."""
    with closing(Slack()) as slack, closing(Ollama()) as ollama:
        bridge = {"slack_bot_token": BOT_TOKEN, "slack_api_url": slack.url, "slack_poll_seconds": 0.2}
        node = module_nodes.new("alder", mirrors=1, embeddings=1, ollama_url=ollama.url, **bridge)
        peer = module_nodes.new("birch", mirrors=1)
        start(as_released(node), as_released(peer))
        made = fill(node, peer, slack, ollama)
        written = shutil.copytree(node.data_dir, node.home / "written")
        tables = select(node, "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage")
        rows = {table: select(node, f"SELECT count(*) FROM {table}")[0] for table in tables}

        before = read_all(node.start(), made)
        node.kill()
        shutil.rmtree(node.data_dir)
        written.rename(node.data_dir)
        ollama.texts.clear()
        now = read_all(as_current(node).start(), made)
        yield SimpleNamespace(
            node=node, peer=peer, made=made, slack=slack, ollama=ollama, rows=rows, before=before, now=now
        )


def test_the_folder_has_every_kind_of_row(upgraded):
    # Only a mirror's file has rows in `copies`.
    assert [table for table, count in upgraded.rows.items() if not count] == ["copies"]
    [mirrored] = upgraded.before["read_transcript({'room_id': 'remote'})"]["transcripts"]
    assert [it["content"] for it in mirrored["messages"]] == ["Only in the mirror"]
    assert mirrored["pending_count"] == 1


def test_it_reads_the_same(upgraded):
    assert not (found := list(differences(upgraded.before, upgraded.now))), "\n".join(found)


def test_keys_and_sessions_hold(upgraded):
    node, made = upgraded.node, upgraded.made

    assert texts(node.with_key(made.key), "salaries") == ["Not for the mesh"]
    assert node.with_key(made.key).refusal("read_room", room_id="design").code == "room_not_found"
    assert node.with_key(made.revoked_key).refusal("list_rooms").code == "unauthenticated"
    assert node.with_key(node.operator_key).call("list_keys")["keys"]
    headers = {"Cookie": made.session, "Origin": node.url}
    listed = node.http.post("/api/v1/list_rooms", json={}, headers=headers).json()
    assert [room["id"] for room in listed["rooms"]] == ["salaries"]


def test_work_goes_on_where_it_was(upgraded):
    node, made, slack = upgraded.node, upgraded.made, upgraded.slack

    assert node.call("post_to_room", **ONCE)["message_id"] == made.first
    assert node.refusal("claim", room_id="design", author="gemini", paths=["src/auth/login.py"]).status == 409
    assert node.call("check_inbox", author="codex", ack=made.cursor)["items"] == []
    made.debate.submit(made.debate.seats[1], "The other answer")
    assert {"A sealed answer", "The other answer"} <= set(texts(node, made.debate.id))
    node.call("post_to_room", room_id="bridged", author="claude", message="Once more")
    wait_until(lambda: len(slack.texts(made.channel)) >= 2)
    assert [text.partition("] ")[2] for text in slack.texts(made.channel)] == ["To Slack", "Once more"]
    assert texts(node, "bridged") == ["To Slack", "From Slack", "Once more"]
    assert not any("truck" in text for text in upgraded.ollama.texts), "A stored vector was made again"


def test_the_outbox_is_delivered_and_the_transfer_settled_when_the_peer_is_back(upgraded):
    node, peer = upgraded.node, upgraded.peer

    wait_for_mesh(peer.start(), node)

    wait_until(lambda: texts(peer, "remote") == ["Only in the mirror", "From the outbox"])
    assert peer.call("get_messages", message_ids=[upgraded.made.queued["message_id"]])["messages"]
    node.call("post_to_room", room_id="in-doubt", author="claude", message="After it")
    wait_until(lambda: texts(peer, "in-doubt") == ["Before the transfer", "After it"])
    assert peer.refusal("read_room", room_id="salaries").code == "room_not_found"
    assert "Traceback" not in node.log + peer.log


def test_its_backup_restores(upgraded, nodes):
    node = nodes.new("alder")

    restored = node.cli("restore", upgraded.made.backup)

    assert restored.returncode == 0, restored.stderr
    node.start()
    for room in ("design", "billing", "salaries", "moved"):
        [before] = upgraded.before[f"read_transcript({{'room_id': '{room}'}})"]["transcripts"]
        [now] = node.call("read_transcript", room_id=room)["transcripts"]
        assert not list(differences(before["messages"], now["messages"]))
