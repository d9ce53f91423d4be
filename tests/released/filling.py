"""Gives a released node every kind of row. The calls are the release's, so they never need to change."""

import sqlite3
import time
from contextlib import closing
from types import SimpleNamespace

import httpx

from tests.support.archived import Archived
from tests.support.debates import Debate
from tests.support.nodes import wait_for_mesh
from tests.support.released import stop
from tests.support.rooms import Room
from tests.support.waiting import wait_until
from tests.system.test_import import Hub

DATABASE = "council-mesh.db"
ONCE = {
    "room_id": "design",
    "author": "claude",
    "message": "Use refresh tokens, @codex. 設計 🙂",
    "request_id": "1",
}


def fill(node, peer, slack, ollama):
    """Both nodes are stopped afterwards. Return the ids and secrets that were handed out."""
    made = SimpleNamespace()
    _link(node, peer)
    _rooms(made, node, ollama)
    _teamwork(made, node)
    _context(made, node, ollama)
    _keys(made, node)
    _slack(made, node, slack)
    _mesh(made, node, peer)
    wait_until(lambda: not node.http.get("/health").json()["embedding_coverage"]["running"])
    wait_until(lambda: not select(node, "SELECT 1 FROM conversation_backlog WHERE NOT refused"))
    made.backup = node.call("back_up_node", path=str(node.home / "backup.db"))["path"]
    stop(node)
    _interrupted_work(node, peer)
    return made


def select(node, sql):
    with closing(sqlite3.connect(f"file:{node.data_dir / DATABASE}?mode=ro", uri=True)) as db:
        return [row[0] for row in db.execute(sql)]


def _link(node, peer):
    for it in (peer, node):
        Room(it, id="plans").post(f"Planned on {it.name}")
    peer.call("join_mesh", token=node.call("invite_node")["token"])
    wait_for_mesh(node, peer)
    wait_until(lambda: select(node, "SELECT 1 FROM namesakes WHERE NOT untold"), "a room to give up its id")


def _rooms(made, node, ollama):
    billing = Room(node, id="billing", topic="Doubled charges", project="shop", anonymous_read=True)
    design = Room(
        node, id="design", project="shop", tags=["auth"], related_rooms=["billing"], system_prompt="Be brief."
    )
    made.first = node.call("post_to_room", **ONCE)["message_id"]
    review = design.post("Rotate them on use.", "codex", message_type="review", reply_to=made.first)
    decision = design.post("Tokens live an hour.", message_type="decision")
    design.post("Tokens live 15 minutes.", message_type="decision", supersedes=decision, pin=True)
    made.edited = node.call("update_message", message_id=review, content="Rotate on each use.")["message_id"]
    made.retracted = design.post("Said in haste")
    node.call("delete_messages", message_ids=[made.retracted])
    node.call("delete_messages", message_ids=[design.post("A pasted secret")], purge=True)
    node.call(
        "move_messages", message_ids=[design.post("The truck was billed twice.")], target_room_id="billing"
    )
    node.call("react_to_message", message_id=made.first, emoji="👍", author="codex")
    node.call("link_messages", from_id=made.edited, to_id=made.first, relation="refines")
    design.call("mark_read", cursor=made.first, agent="gemini")
    billing.post(f"This is {ollama.refused_word}.")
    billing.call("archive_room")
    withdrawn = Room(node, id="salaries")
    withdrawn.post("Not for the mesh")
    withdrawn.call("update_room", visibility="private")

    node.call("register_skill", name="rotate-keys", description="Rotate keys.", content="1. Publish.")
    node.call("edit_notebook", action="create", notebook_id="work", project="shop")
    node.call("edit_notebook", action="add", notebook_id="work", ref_id=made.first)
    node.call("edit_notebook", action="add", notebook_id="work", kind="task", prose="Remove sessions")
    hub = Hub(node.home / "hub")
    hub.post(1, "Brought from Council Hub")
    hub.into(node)


def _teamwork(made, node):
    node.call("claim", room_id="design", author="codex", task="sessions", paths=["src/auth"])
    made.cursor = node.call("check_inbox", author="codex", room_ids=["design"])["cursor"]
    seats = {"orchestrator": {"id": "lead"}, "seats": [{"id": "critic"}]}
    huddle = node.call("huddle_create", purpose="Review the design", ttlHours=24, **seats)
    made.huddle, made.seat_key = huddle["huddleId"], huddle["seats"][0]["key"]
    node.call("huddle_post", key=made.seat_key, body="@all It holds.")
    made.debate = Debate(node)
    made.debate.submit(made.debate.seats[0], "A sealed answer")


def _context(made, node, ollama):
    made.conversation = Archived(node, f"That is {ollama.refused_word}.")
    node.call("purge_conversation", conversation=Archived(node).id)
    for name in ("Migration", "Checkout"):
        node.call("create_matter", name=name, aliases=[f"the {name} work"], description=f"All of {name}")
    about = {"matter": "Migration"}
    note = {"kind": "decision", "topic": "Order", "body": "Orders go first.", "author": "claude"}
    node.call("remember", evidence=[made.conversation.record], **note, **about)
    node.call("link_context", kind="directory", target="/srv/shop", reason="The code.", **about)
    node.call("relate_matters", source="Migration", target="Checkout", reason="One schema.")
    (memory := node.home / "MEMORY.md").write_text("Back up first.")
    node.call("register_memory_source", path=str(memory), author="claude", **about)


def _keys(made, node):
    made.key = node.call("add_key", name="ada", rooms=["salaries"], expires="7d")["key"]
    made.revoked_key = node.call("add_key", name="eve")["key"]
    node.call("revoke_key", name="eve")
    signed_in = httpx.post(f"{node.url}/sign-in", data={"key": made.key}, trust_env=False, timeout=60)
    made.session = signed_in.headers["set-cookie"].partition(";")[0]


def _slack(made, node, slack):
    room = Room(node, id="bridged")
    made.channel = room.call("link_slack")["channel"]["id"]
    room.post("To Slack")
    [post] = wait_until(lambda: slack.posts(made.channel))
    slack.say(made.channel, "From Slack", thread_ts=post["ts"])
    wait_until(lambda: len(room.texts()) == 2 and select(node, "SELECT 1 FROM slack_threads"))


def _mesh(made, node, peer):
    moved, closed, remote = (Room(peer, id=name) for name in ("moved", "closed", "remote"))
    moved.post("Before the move")
    moved.call("transfer_room", to_node=node.name)
    Room(node, id="in-doubt").post("Before the transfer")

    # A post to a room that is deleted before it can be delivered goes back to its author.
    stop(peer)
    node.wait_to_see(peer, state="left")
    assert node.call("post_to_room", room_id="closed", author="gemini", message="Too late")["queued"]
    with node.frozen():
        peer.start()
        closed.call("delete_room")
    wait_until(lambda: select(node, "SELECT 1 FROM returned_posts"), "the post to come back")

    remote.post("Only in the mirror")
    wait_until(lambda: b"Only in the mirror" in _mirrored(node), "the mirror")
    wait_until(lambda: "council_rooms_without_copy 0.0" in peer.http.get("/metrics").text)
    stop(peer)
    node.wait_to_see(peer, state="left")
    made.queued = node.call("post_to_room", room_id="remote", author="claude", message="From the outbox")
    assert made.queued["queued"]


def _mirrored(node):
    return b"".join(path.read_bytes() for path in node.data_dir.glob(f"mirrors/*/{DATABASE}*"))


def _interrupted_work(node, peer):
    """Rows that last only moments, as a crash in the middle of two transfers and a renaming leaves them."""
    [heir] = select(peer, "SELECT value FROM meta WHERE key = 'node_id'")
    with closing(sqlite3.connect(node.data_dir / DATABASE)) as db, db:
        db.execute(
            "INSERT INTO fences SELECT uid, ?, epoch + 1, 'a' FROM rooms WHERE id = 'in-doubt'", (heir,)
        )
        db.execute("INSERT INTO headless_rooms VALUES (?, 'b', 0, ?)", ("0" * 16, time.time_ns() // 1000))
        db.execute(
            """INSERT INTO outdated_relations
               SELECT room_uid, 'remote', former_id, 0 FROM namesakes WHERE former_id NOT NULL"""
        )
