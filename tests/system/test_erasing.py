"""Marked text is stored, copied and moved in every way, then erased, and then looked for in every file."""

import sqlite3
from contextlib import suppress

import pytest

from council_node.store.folder import DATABASE_FILE
from tests.support.archived import Archived
from tests.support.debates import Debate
from tests.support.disks import select, unsettled
from tests.support.matters import Matter
from tests.support.nodes import start, unique, wait_for_mesh
from tests.support.released import as_current, mixed_mesh, upgrade
from tests.support.waiting import wait_until

# The word index stores a word without the start that it shares with the one before, so this is a word's end.
MARK = "qzxnightjarxzq"


def marked(way):
    return f"{way}{MARK} is the password"


def files_with(text, *nodes):
    found = []
    for node in nodes:
        for path in node.data_dir.parent.rglob("*"):
            # The agents' own logs are in its home.
            with suppress(FileNotFoundError, IsADirectoryError):
                if not path.is_relative_to(node.home) and text.encode() in path.read_bytes():
                    found.append(f"{node.name}: {path.relative_to(node.data_dir.parent)}")
    return found


def wait_until_gone(text, *nodes):
    with suppress(TimeoutError):
        wait_until(lambda: not files_with(text, *nodes), timeout=60)
    assert files_with(text, *nodes) == []
    assert all(node.running for node in nodes)


def settle(*nodes, **options):
    folders = [node.data_dir for node in nodes]
    wait_until(
        lambda: not unsettled(folders, len(nodes) - 1, **options),
        "the mirrors",
        ignoring=sqlite3.OperationalError,
    )


def operator(node):
    return node.with_key(node.operator_key)


def post(node, room_id, way, **more):
    return node.call("post_to_room", room_id=room_id, author="ada", message=marked(way), **more)["message_id"]


def cite(node, way):
    """A public matter that cites a marked record, and that record's conversation."""
    conversation = Archived(node, marked(way))
    record = node.call("read_conversation", conversation=conversation.id)["records"][2]["id"]
    matter = Matter(node)
    matter.note("decision", "Login", "See the evidence.", evidence=[record])
    matter.call("update_matter", visibility="public")
    return f"matter:{matter.name}", conversation.id


def plan(node, room_id):
    """A room that has a task and no message."""
    node.call("create_room", id=room_id)
    text = {"title": marked("title"), "details": marked("details"), "paths": [MARK]}
    task_id = node.call("add_task", room_id=room_id, author="ada", **text)["task_id"]
    node.call("take_task", room_id=room_id, author="bo")
    node.call("update_task", task_id=task_id, author="bo", note=marked("note"))


def move(room_id, giver, heir):
    assert operator(giver).call("transfer_room", room_id=room_id, to_node=heir.name)["state"] == "moved"


def debate_texts(node):
    """The ids of a debate's question and of an answer that was sealed."""
    debate = Debate(node, 1, question=marked("question"), rules=marked("rules"), room_id="queues")
    debate.submit(debate.seats[0], marked("sealed"))
    debate.control("stop")
    node.call("archive_room", room_id=debate.id)
    holding = (
        "SELECT m.id FROM messages m JOIN rooms r ON uid = room_uid WHERE r.id = ? AND instr(content, ?)"
    )
    ids = [it for (it,) in select(node.data_dir / DATABASE_FILE, holding, (debate.id, MARK))]
    assert len(ids) == 2
    return ids


@pytest.mark.slow
def test_no_file_of_any_node_keeps_what_was_erased(nodes, tmp_path):
    alder, birch, cedar = everyone = mixed_mesh(
        nodes, released=["alder"], current=["birch", "cedar"], mirrors=2
    )

    # Stored in every way, by the last release.
    for room_id in "design", "aside", "stays", "brief":
        alder.call("create_room", id=room_id)
    alder.call("post_to_room", room_id="design", author="ada", message="The bullfinch stays.")
    doomed = [post(birch, "design", "forwarded", request_id="1", pin=True, mentions=["bob"])]
    birch.call("update_message", message_id=doomed[0], content=marked("edited"), request_id="2")
    alder.call("edit_notebook", action="create", notebook_id="plan")
    alder.call("edit_notebook", action="add", notebook_id="plan", ref_ids=doomed)
    doomed += [post(alder, "design", way) for way in ("retracted", "moved")]
    alder.call("archive_room", room_id="design")
    alder.call("signal_status", room_id="design", status="active")
    alder.call("delete_messages", message_ids=[doomed[1]])
    alder.call("move_messages", message_ids=[doomed[2]], target_room_id="aside")
    doomed += [*debate_texts(alder), post(alder, "stays", "adopted")]
    alder.call("archive_room", room_id="stays")
    post(alder, "brief", "deleted")
    early_matter, early_conversation = cite(alder, "citedearly")
    move(early_matter, alder, birch)

    # Queued while its owner is upgraded, which copies the database, as a restore does.
    alder.stop()
    cedar.wait_to_see(alder, state="left")
    doomed.append(post(cedar, "design", "queued"))
    as_current(alder).start()
    wait_for_mesh(*everyone)
    late_matter, late_conversation = cite(alder, "citedlate")
    doomed.append(
        alder.call("remember", matter=late_matter[7:], kind="task", topic=MARK, body=MARK, author="ada")[
            "note_id"
        ]
    )
    plan(birch, "chores")
    settle(*everyone)
    operator(alder).call("back_up_node", path=str(tmp_path / "backup.db"))
    alder.stop()
    restored = alder.cli("restore", str(tmp_path / "backup.db"))
    assert restored.returncode == 0, restored.stderr
    alder.start()
    wait_for_mesh(*everyone)
    settle(*everyone)
    assert len([it for it in files_with(MARK, alder) if "copies/" in it]) == 2

    # Deleted, given away, and adopted.
    operator(alder).call("delete_room", room_id="brief")
    operator(birch).call("delete_room", room_id="chores")
    for room_id in "design", "queues", late_matter:
        move(room_id, owner_of(room_id, everyone), cedar)
    settle(*everyone)
    alder.kill()
    birch.wait_to_see(alder, state="dead")
    assert operator(birch).call("adopt_node", node="alder")["forgotten"]

    # Erased, each time while a node that holds it is away.
    assert operator(cedar).call("delete_messages", message_ids=doomed, purge=True)["count"] == len(doomed)
    cedar.stop()
    alder.start().wait_to_see(birch)
    for conversation in early_conversation, late_conversation:
        alder.call("purge_conversation", conversation=conversation)
    assert files_with(f"citedlate{MARK}", cedar)
    start(cedar)

    wait_until_gone(MARK, *everyone)
    settle(*everyone)
    assert "The bullfinch stays." in alder.say("read_transcript", room_id="design").text
    assert MARK.encode() in (tmp_path / "backup.db").read_bytes()


@pytest.mark.slow
def test_a_node_of_the_last_release_catches_up_on_purges_when_it_is_upgraded(nodes):
    old, new = mixed_mesh(nodes, released=["old"], current=["new"], mirrors=1)
    new.call("create_room", id="design")
    message_id = post(new, "design", "archived")
    new.call("archive_room", room_id="design")
    matter, conversation = cite(new, "cited")
    for room_id in "design", matter:
        move(room_id, new, old)
    settle(old, new, mixed_releases=True)

    old.call("delete_messages", message_ids=[message_id], purge=True)
    assert new.call("purge_conversation", conversation=conversation)["scrubbed"]

    wait_until_gone(f"cited{MARK}", new)
    assert files_with(f"cited{MARK}", old)
    assert files_with(f"archived{MARK}", new)
    upgrade(old)
    wait_until_gone(MARK, old, new)
    settle(old, new)


def owner_of(room_id, nodes):
    owning = "SELECT 1 FROM rooms WHERE id = ?"
    [owner] = [node for node in nodes if select(node.data_dir / DATABASE_FILE, owning, (room_id,))]
    return owner


def test_purging_a_debates_opening_takes_its_question_and_topic(node):
    debate = Debate(node, question=marked("question"), rules=marked("rules"), room_id=unique())
    opening = "SELECT id FROM messages WHERE instr(content, ?)"
    [(message_id,)] = select(node.data_dir / DATABASE_FILE, opening, (MARK,))

    node.call("delete_messages", message_ids=[message_id], purge=True)

    assert files_with(MARK, node) == []
    assert debate.status()["question"] == "[purged]"


def test_a_purged_conversation_is_named_to_peers_only_by_what_a_public_matter_cited(node, peer):
    conversation = Archived(node)
    private, public = Matter(node), Matter(node)
    public.call("update_matter", visibility="public")
    private.note("memory", "Plan", "See the evidence.", evidence=[conversation.uncited])
    public.note("memory", "Order", "See the evidence.", evidence=[conversation.record])

    node.call("purge_conversation", conversation=conversation.id)

    wait_until(lambda: files_with(f"purged_cited_record{conversation.record}", peer), "the purge's record")
    assert files_with(conversation.uncited, peer) == files_with(conversation.id, peer) == []
