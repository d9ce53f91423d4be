"""Nodes of the release and of the working tree share a mesh, and are upgraded one at a time."""

import json
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import httpx
import pytest

from council_node.store.formats import present_format
from tests.support.disks import owned_in
from tests.support.mirrors import differences, holds_text
from tests.support.nodes import COUNCIL, unique, wait_for_mesh
from tests.support.released import mixed_mesh, stop, upgrade
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until
from tests.system.test_needs import in_browser

pytestmark = pytest.mark.slow

POSTS_AT_MOST = 1000


def texts(node, room_id):
    found, page = [], None
    while True:
        answer = node.call("read_transcript", room_id=room_id, page=page)
        found += [message["content"] for message in answer["transcripts"][0]["messages"]]
        if not (page := answer["next_page"]):
            return found


def marked_post(room, *holders):
    """Post from a session a text that is nowhere else, and wait until each holder's mirror has it."""
    text = unique("mark").replace("-", "")
    session = room.node.in_session(unique("tree"))
    message_id = session.call("post_to_room", room_id=room.id, author="claude", message=text)["message_id"]
    for holder in holders:
        wait_until(lambda it=holder: holds_text(it.data_dir, text), f"the mirror on {holder.name}")
    return text, message_id


@pytest.fixture(scope="module")
def both(module_nodes):
    return mixed_mesh(module_nodes, released=["old"], current=["new"], mirrors=1)


@pytest.fixture(params=["the release owns", "the working tree owns"])
def pair(request, both):
    """An owner, and a node of the other release."""
    wait_for_mesh(*both)
    return both if request.param == "the release owns" else both[::-1]


def test_calls_are_forwarded_and_gathered(pair):
    owner, other = pair
    room, agent, word = Room(owner), unique("bo"), unique("word")
    post = {"room_id": room.id, "author": "ada", "message": f"@{agent} {word}", "request_id": "once"}

    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(other.call, "check_inbox", author=agent, wait_seconds=30)
        posted = other.call("post_to_room", **post)
        assert waiting.result()["count"] == 1
    other.call("update_message", message_id=room.post("Draft"), content="Final")
    other.call("claim", room_id=room.id, author="ada", task="docs")

    assert owner.call("post_to_room", **post)["message_id"] == posted["message_id"]
    assert texts(other, room.id) == texts(owner, room.id) == [post["message"], "Final"]
    assert owner.refusal("claim", room_id=room.id, author="cy", task="docs").status == 409
    assert other.refusal("create_room", id=room.id).code == "room_taken"
    found = other.call("search_messages", query=word, cluster_wide=True)
    assert ([hit["room_id"] for hit in found["hits"]], found["warnings"]) == ([room.id], [])


def test_no_release_shows_a_persons_edit_under_a_keys_name(pair):
    owner, other = pair
    room, agent = Room(owner), unique("agent")
    keyed = owner.with_key(owner.call("add_key", name=agent)["key"])
    posted = keyed.call("post_to_room", room_id=room.id, message="Its own")["message_id"]
    in_browser(other, "dana").call("update_message", message_id=posted, content="Dana's", author="dana")

    for node in pair:
        [shown] = node.call("get_messages", room_id=room.id)["messages"]
        assert (shown["author"], shown["content"], shown["verified"]) == ("dana", "Dana's", False)
        assert f"first by <bdi>{agent}</bdi>" in node.http.get(f"/rooms/{room.id}").text


def test_pages_ask_the_release_for_nothing_that_it_refuses(both):
    old, new = both
    wait_for_mesh(*both)
    project, other, matter = unique("shop"), unique("mill"), unique("matter")
    room = Room(old, project=project)
    Room(old, project=other)
    for number in range(101):
        room.post(f"{project} {number}")
    old.call("create_matter", name=matter)
    old.call("update_matter", matter=matter, visibility="public")
    before = new.call("cluster_status")["warnings"]

    for path, expected in {
        "/": project,
        f"/rooms/{room.id}?pending_offset=20": f"{project} 100",
        f"/who?room={room.id}": "claude",
        f"/tasks?room={room.id}": "earlier release",
        f"/search?q={project}&hits=200": "101 messages",
        f"/matters?matter={matter}&part=memories&offset=6": "only the start of each list",
        f"/notebook?search={project}": f"project={project}",
    }.items():
        page = new.http.get(path).text
        assert expected in page, path
        assert "in this form" not in page, path

    assert [it["name"] for it in new.call("list_notebooks", search=project)["projects"]] == [project]
    assert [it for it in new.call("cluster_status")["warnings"] if "refused" in it and it not in before] == []


def test_a_brief_says_that_it_lacks_the_rooms_of_the_release(both):
    project = unique("shop")
    theirs, ours = (Room(node, project=project) for node in both)
    ours.post("Stands", message_type="decision")
    theirs.post("Newer", supersedes=ours.post("Old", message_type="decision"))
    for scope, standing in ({"project": project}, ["Stands"]), ({"room_id": theirs.id}, []):
        brief = ours.node.call("brief", **scope)
        assert [entry["text"] for entry in brief["decisions"]] == standing
        assert "Upgrade that node" in brief["warnings"][0]


def test_a_mirror_stands_in_and_the_outbox_is_delivered(pair):
    owner, other = pair
    room = Room(owner)
    text, _ = marked_post(room, other)
    wait_until(lambda: "council_rooms_without_copy 0.0" in owner.http.get("/metrics").text)

    stop(owner)
    try:
        assert texts(other, room.id) == [text]
        later = other.in_session("fix").call("post_to_room", room_id=room.id, author="ada", message="Later")
        assert later["queued"]
        assert len(later["warnings"]) == (owner.name == "old")
    finally:
        owner.start()

    wait_until(lambda: room.texts() == [text, "Later"], ignoring=Refused)


def test_a_room_moves_there_and_back(pair):
    owner, other = pair
    room = Room(owner)
    first = room.post("Once", request_id="once")
    owner.call("react_to_message", message_id=first, emoji="👍", author="bo")

    for giver, heir in ((owner, other), (other, owner)):
        assert giver.call("transfer_room", room_id=room.id, to_node=heir.name)["state"] == "moved"
        assert room.details()["node"] == heir.name
        assert room.post("Once", request_id="once") == first
        room.post(f"On {heir.name}")

    assert texts(other, room.id) == ["Once", f"On {other.name}", f"On {owner.name}"]
    assert other.call("get_messages", message_ids=[first])["messages"][0]["reactions"]


def test_a_move_to_the_release_says_what_it_drops(both):
    old, new = both
    plain, room, agent = Room(new), Room(new), unique("codex")
    plain.post("From no session")
    text, message_id = marked_post(room, old)
    new.in_session("fix").call("claim", room_id=room.id, author=agent, task="docs")

    assert plain.call("transfer_room", to_node=old.name)["left_behind"]["dropped"] == []
    refusal = old.with_key(old.operator_key).refusal("transfer_room", room_id=room.id, to_node=old.name)
    assert "ask node new directly" in refusal.message
    reply = room.say("transfer_room", to_node=old.name)

    assert "claims' sessions, messages' sessions, session memberships." in reply.text
    assert (room.details()["node"], room.texts()) == (old.name, [text])
    assert new.call("get_messages", message_ids=[message_id])["messages"][0]["session"] is None
    assert old.refusal("claim", room_id=room.id, author="cy", task="docs").status == 409


def test_a_claim_with_a_repository_holds_within_a_room_of_the_release(both):
    old, new = both
    room, own = Room(old), Room(new)
    wanted = {"paths": ["src"], "repo": f"example.org/{unique('repo')}"}

    assert own.call("claim", author="ada", **wanted)["warnings"] == []
    held = new.call("claim", room_id=room.id, author="bo", ttl_seconds=60, **wanted)

    assert "holds only within its room" in held["warnings"][0]
    assert (
        new.refusal("claim", room_id=room.id, author="cy", wait_seconds=0.1, **wanted).error["holder"] == "bo"
    )
    assert held["claim_id"] in new.say("who_is_here", room_id=room.id).text
    assert not any("claims" in it or "arbiter" in it for it in new.call("cluster_status")["warnings"])


def test_the_release_has_no_board_and_is_in_no_boards_way(both):
    old, new = both
    project = unique("project")
    theirs, ours = Room(old, project=project), Room(new, project=project)
    task_id = ours.call("add_task", author="ada", title="Schema")["task_id"]

    for tool, more in (
        ("add_task", {"author": "bo", "title": "A"}),
        ("take_task", {"author": "bo"}),
        ("list_tasks", {}),
    ):
        assert "Upgrade that node" in new.refusal(tool, room_id=theirs.id, **more).message
    taken = new.call("take_task", author="bo", project=project)
    assert (taken["task_id"], taken["warnings"]) == (task_id, [])
    assert "tasks" in new.refusal("transfer_room", room_id=ours.id, to_node=old.name).message


def test_the_release_takes_no_question_and_treats_a_persons_key_as_an_agents(both):
    old, new = both
    theirs, ours, name = Room(old), Room(new), unique("dana")
    key = new.call("add_key", name=name, person=True)["key"]
    asked = ours.call("ask_person", author="bo", question="Ship?", options=["Yes"])

    assert (
        "Upgrade that node" in new.refusal("ask_person", room_id=theirs.id, author="bo", question="?").message
    )
    assert new.call("list_questions")["warnings"] == []
    wait_until(lambda: name in str(old.call("list_keys")), "the key to arrive")
    old.with_key(key).call("post_to_room", room_id=ours.id, message="Yes", reply_to=asked["question_id"])
    assert old.with_key(key).refusal("list_keys").status == 403
    assert "Ship?" in old.say("read_transcript", room_id=ours.id).text
    assert (
        new.with_key(key).call("answer_question", question_id=asked["handle"], answer="1")["answered_by"]
        == name
    )


def test_the_bridge_claims_in_a_room_of_the_release_through_either_node(both, tmp_path):
    subprocess.run(["git", "init", tmp_path / "work"], env=both[1].env, check=True, capture_output=True)
    room = Room(both[0])
    for node in both:
        arguments = {"room_id": room.id, "author": "bo", "paths": [str(tmp_path / "work" / node.name)]}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        line = json.dumps(call | {"params": {"name": "claim", "arguments": arguments}}) + "\n"
        bridge = [*COUNCIL, "stdio", "--data-dir", node.data_dir]
        subprocess.run(bridge, input=line, text=True, env=both[1].env, cwd=tmp_path / "work", check=True)

        assert (
            both[0].refusal("claim", room_id=room.id, author="cy", paths=[node.name]).error["holder"] == "bo"
        )


def test_a_session_is_told_where_the_release_takes_it_for_its_agent(both):
    old, new = both
    assert [it["format"] for it in new.call("cluster_status")["nodes"]] == [present_format(), 24]
    room, own, agent, session = Room(old), Room(new), unique("codex"), new.in_session("fix")

    def warnings(tool, **arguments):
        return session.call(tool, **arguments)["warnings"]

    assert warnings("check_inbox", author=agent) == []
    mention = room.post(f"@{agent} Look.")
    [warning] = warnings("post_to_room", room_id=room.id, author=agent, message="Hello.")
    assert "node old runs an earlier release" in warning
    assert f"all of {agent}'s sessions count as one there" in warning
    claim = session.call("claim", room_id=room.id, author=agent, task="docs")
    assert claim["warnings"] == [warning]
    assert warnings("release_claim", claim_id=claim["claim_id"], author=agent) == [warning]
    assert warnings("check_inbox", author=agent) == [warning]
    assert warnings("get_digest", agent=agent, unread_only=True) == [warning]
    assert warnings("mark_read", room_id=room.id, agent=agent, cursor=mention) == [warning]

    assert warnings("read_room", room_id=room.id) == []
    assert warnings("react_to_message", message_id=mention, emoji="👍", author=agent) == []
    assert warnings("post_to_room", room_id=own.id, author=agent, message="Hello.") == []
    assert new.call("post_to_room", room_id=room.id, author=agent, message="No session.")["warnings"] == []


def test_mail_in_a_room_of_the_release_reaches_sessions_and_wakes_them(both):
    old, new = both
    room, agent, session = Room(old), unique("codex"), new.in_session("fix")

    def peek(caller=session, **arguments):
        """A peek gives a peer half a second, and says so if that was too little."""

        def answered():
            inbox = caller.call("check_inbox", author=agent, peek=True, **arguments)
            return not inbox["warnings"] and inbox

        return wait_until(answered, "the release to answer a peek")

    assert peek()["total"] == 0
    new.call("post_to_room", room_id=room.id, author="ada", message=f"@{agent}/fix Look.")
    first = peek()
    assert (first["count"], peek(since=first["newest"])["count"]) == (1, 0)
    assert peek(new.in_session("job", headless="1"))["count"] == 0

    for number in range(22):
        room.post(f"@{agent} {number}")
    # What is past the first page takes a second call, which is given as little time and may fail unsaid.
    before = wait_until(lambda: (inbox := peek())["total"] == 23 and inbox, "all the mail to be counted")
    assert peek(since=before["newest"])["count"] == 0
    room.post(f"@{agent} Late")
    woken = wait_until(lambda: peek(since=before["newest"], wait_seconds=5)["items"], "the late mail")
    assert [item["text"] for item in woken] == [f"@{agent} Late"]


def test_presence_crosses_releases(both):
    old, new = both
    agent, idle = unique("codex"), new.in_session("idle")

    def listed(node):
        return [it for it in node.call("who_is_here")["agents"] if it["name"] == agent]

    idle.call("who_is_here", author=agent, status="Resting")
    with ThreadPoolExecutor(1) as pool:
        pool.submit(idle.call, "check_inbox", author=agent, peek=True, wait_seconds=30)
        wait_until(lambda: [it["waiting"] for it in listed(old)] == [True], "the release to see the wait")
        assert [(it["session"], it["state"]) for it in listed(new)] == [(f"{agent}/idle", "waiting")]
        posted = Room(new).call("post_to_room", author="ada", message=f"@{agent}/idle")
    assert ([it["state"] for it in posted["mentioned"]], posted["warnings"]) == (["waiting"], [])
    assert idle.call("who_is_here", room_id=Room(old).id)["session"] == f"{agent}/idle"


def test_a_copy_that_was_made_for_the_release_is_completed_later(nodes):
    old, new = mixed_mesh(nodes, released=["old"], current=["new"], mirrors=1)
    room = Room(new)
    marked_post(room, old)
    wait_until(lambda: "council_rooms_without_copy 0.0" in new.http.get("/metrics").text)
    assert new.stop() == 0
    upgrade(old)

    plan = old.call("adopt_node", node=new.name, dry_run=True)
    assert "messages' sessions" in plan["rooms"][0]["missing"]
    assert "messages' sessions" in plan["warnings"][0]

    new.start()
    wait_until(lambda: not differences(old.data_dir, new.data_dir), "the rest of the copy")
    assert new.stop() == 0
    wait_until(lambda: old.states()[new.name] in ("left", "dead"), "the owner to be missed")
    plan = old.call("adopt_node", node=new.name, dry_run=True)
    assert (plan["rooms"][0]["missing"], plan["warnings"]) == ([], [])


def test_what_is_purged_hidden_or_deleted_leaves_the_mirror(pair):
    owner, other = pair
    rooms = kept, hidden, deleted = Room(owner), Room(owner), Room(owner)
    (purged, message_id), *rest = (marked_post(room, other) for room in rooms)

    other.with_key(other.operator_key).call("delete_messages", message_ids=[message_id], purge=True)
    hidden.call("update_room", visibility="private")
    deleted.call("delete_room")

    for text in (purged, *(text for text, _ in rest)):
        wait_until(lambda text=text: not holds_text(other.data_dir, text), "the text to leave the mirror")
    wait_until(lambda: not holds_text(owner.data_dir, purged), "the text to leave the owner")
    assert texts(other, kept.id) == []
    assert other.refusal("read_room", room_id=hidden.id).code == "room_not_found"


def test_a_key_holds_on_both_until_the_other_revokes_it(pair):
    owner, other = pair
    room, closed, name = Room(owner), Room(owner), unique("agent")
    first = owner.call("add_key", name=name, rooms=[room.id])["key"]

    def works(node, key):
        return node.with_key(key).http.post("/api/v1/read_room", json={"room_id": room.id}).is_success

    wait_until(lambda: works(other, first))
    other.with_key(first).call("post_to_room", room_id=room.id, message="Signed")
    [message] = room.call("read_transcript")["transcripts"][0]["messages"]
    assert (message["author"], message["verified"]) == (name, True)
    assert other.with_key(first).refusal("read_room", room_id=closed.id).code == "room_not_found"

    second = owner.call("rotate_key", name=name)["key"]
    wait_until(lambda: works(other, second) and not works(other, first))
    other.call("revoke_key", name=name)
    wait_until(lambda: not works(owner, second))


def test_an_owner_hands_back_a_room_that_the_release_adopted(both):
    old, new = both
    wait_for_mesh(*both)
    room = Room(new)
    text, _ = marked_post(room, old)
    wait_until(lambda: "council_rooms_without_copy 0.0" in new.http.get("/metrics").text)
    stop(old)
    late, _ = marked_post(room)
    assert new.stop() == 0
    try:
        old.start()
        assert old.call("adopt_node", node=new.name)["failures"] == []
    finally:
        new.start()

    wait_until(lambda: room.id not in [it.name for it in owned_in(new.data_dir)], "the room to be given up")
    assert texts(old, room.id) == [text, late]
    assert "has lost its messages' sessions, session memberships" in new.log


class Writer:
    """Posts through one node to another's room, and repeats a post until it is acknowledged or queued."""

    def __init__(self, node, room):
        self.node, self.room, self.posted = node, room, []

    def run(self, done):
        while not done.wait(0.3) and len(self.posted) < POSTS_AT_MOST:
            text = f"{self.node.name} {len(self.posted)}"
            wait_until(lambda text=text: self._post(text), text, timeout=120, ignoring=httpx.TransportError)
            self.posted.append(text)

    def _post(self, text):
        post = {"room_id": self.room.id, "author": self.node.name, "message": text, "request_id": text}
        response = self.node.http.post("/api/v1/post_to_room", json=post)
        assert response.status_code in (200, 503, 504), response.text
        return response.is_success

    def stored(self):
        return [text for text in texts(self.node, self.room.id) if text.startswith(self.node.name)]


def test_a_cluster_in_use_is_upgraded_one_node_at_a_time(nodes):
    cluster = mixed_mesh(nodes, released=["alder", "birch", "cedar"], mirrors=2)
    rooms = {node: Room(node) for node in cluster}
    key = cluster[0].call("add_key", name="ada")["key"]
    writers = [Writer(node, rooms[owner]) for node, owner in permutations(cluster, 2)]
    done = threading.Event()

    def wait_for_more_posts():
        goals = [(writer, len(writer.posted) + 3) for writer in writers]
        wait_until(lambda: any(it.done() for it in load) or all(len(w.posted) >= n for w, n in goals))

    with ThreadPoolExecutor(len(writers)) as pool:
        load = [pool.submit(writer.run, done) for writer in writers]
        try:
            wait_for_more_posts()
            for node in cluster:
                upgrade(node)
                wait_for_mesh(*cluster)
                wait_for_more_posts()
                for room in rooms.values():
                    marked_post(room, *cluster)
        finally:
            done.set()
        for job in load:
            job.result()

    for writer in writers:
        wait_until(lambda it=writer: len(it.stored()) >= len(it.posted), "the outboxes to empty")
        assert writer.stored() == writer.posted
    for holder, owner in permutations(cluster, 2):
        wait_until(lambda it=holder, of=owner: not differences(it.data_dir, of.data_dir), "whole copies")
    for node in cluster:
        assert node.with_key(key).call("list_rooms", cluster_wide=True)["warnings"] == []
        assert "Traceback" not in node.log
        assert "Cannot mirror" not in node.log
