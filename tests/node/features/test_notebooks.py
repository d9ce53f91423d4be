import re

import pytest

from tests.support.nodes import start, unique
from tests.support.paging import pages
from tests.support.rooms import Room
from tests.support.waiting import wait_until


class Notebook:
    def __init__(self, node, **details):
        self.id = unique("notebook")
        self.edit(node, "create", **details)

    def edit(self, node, action, **arguments):
        return node.call("edit_notebook", action=action, notebook_id=self.id, **arguments)

    def add(self, node, **arguments):
        return self.edit(node, "add", **arguments)["entry_id"]

    def entries(self, node):
        return node.call("read_notebook", notebook_id=self.id)["outline"]["entries"]

    def prose(self, node):
        return [entry["prose"] for entry in self.entries(node)]

    def text(self, node, **arguments):
        return node.say("read_notebook", notebook_id=self.id, **arguments).text


@pytest.fixture
def notebook(node):
    return Notebook(node)


def timeline(node, **arguments):
    return [entry["content"] for entry in node.call("read_notebook", **arguments)["timeline"]["entries"]]


def test_entries_are_placed_changed_and_grouped_from_any_node(node, peer, notebook):
    done, doing = (notebook.add(node, kind="task", prose=label) for label in ("done", "doing"))
    one, three = notebook.add(node, prose="one"), notebook.add(peer, prose="three")
    two = notebook.add(peer, prose="2", after_entry_id=one)
    notebook.edit(node, "update", entry_id=two, prose="two")
    notebook.edit(peer, "check", entry_id=done)
    notebook.edit(peer, "start", entry_id=doing)
    assert notebook.prose(node) == ["one", "two", "three", "doing", "done"]
    assert f"- [~] doing *(entry {doing})*" in notebook.text(peer)

    notebook.edit(node, "move", entry_id=three)
    notebook.edit(node, "remove", entry_id=one)
    assert notebook.prose(peer) == ["three", "two", "doing", "done"]

    notebook.edit(peer, "delete")
    notebook.edit(node, "create")
    assert notebook.prose(peer) == []


def test_references_show_what_is_there_now(cluster, room, notebook):
    alder, birch, cedar = cluster
    first = room.post("First wording")
    added = notebook.edit(birch, "add", ref_ids=[first[:8], first, "00000000"])
    assert [entry["new"] for entry in added["added"]] == [True, False]
    assert [failure["item"] for failure in added["failures"]] == ["00000000"]
    notebook.add(birch, kind="query_ref", ref_id=f"{room.id}:decision")
    notebook.add(birch, kind="room_ref", ref_id=room.id)
    assert "No such message yet" in notebook.text(cedar)

    second = alder.call("update_message", message_id=first, content="Second wording")["message_id"]
    room.post("Ship it", message_type="decision")
    room.call("signal_status", status="resolved")
    shown = [(entry["group"], entry["message"]["content"]) for entry in notebook.entries(cedar)]
    assert shown == [("body", "Second wording"), ("body", "Ship it"), ("resolved", "Ship it")]

    alder.call("delete_messages", message_ids=[second])
    assert "wording" not in notebook.text(cedar)
    room.call("delete_room")
    assert notebook.text(cedar).count("is gone") == 3


def test_an_entry_is_as_private_as_its_room(node, peer, room, notebook):
    secret = Room(node, visibility="private")
    notebook.add(node, kind="room_ref", ref_id=secret.id)
    notebook.add(peer, kind="room_ref", ref_id=room.id)
    message = room.post("Hello")
    notebook.add(peer, ref_id=message)
    assert [entry["ref_id"] for entry in notebook.entries(peer)] == [message, room.id]

    room.call("update_room", visibility="private")
    assert notebook.entries(peer) == []
    assert [entry["private"] for entry in notebook.entries(node)] == [True] * 3
    room.call("update_room", visibility="public")
    assert len(notebook.entries(peer)) == 2

    node.call("move_messages", message_ids=[message], target_room_id=secret.id)
    assert [entry["ref_id"] for entry in notebook.entries(peer)] == [room.id]
    secret.call("delete_room")
    assert len(notebook.entries(node)) == 3
    assert not any(secret.id.encode() in file.read_bytes() for file in peer.data_dir.glob("*.db*"))


def test_a_repeated_request_adds_once_through_any_node(node, peer, notebook):
    assert len({notebook.add(it, prose="Once", request_id=notebook.id) for it in (node, node, peer)}) == 1
    assert notebook.prose(peer) == ["Once"]


def test_level_keeps_only_headings(node, notebook):
    notebook.add(node, prose="# Top\nwords\n```sh\n# comment\n```\n## Middle\n### Deep")
    notebook.add(node, prose="First line\nSecond line")
    assert re.findall("> (.*)", notebook.text(node, level=2)) == ["# Top", "## Middle", "First line"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"action": "create"}, "already exists"),
        ({"action": "add", "prose": " "}, "needs prose"),
        ({"action": "add", "kind": "query_ref", "ref_id": "room:verdict"}, "room:type"),
        ({"action": "add", "kind": "room_ref", "ref_id": "x" * 300}, "not the id"),
        ({"action": "add", "ref_id": "00000000", "prose": "Why"}, "no prose"),
        ({"action": "add", "prose": "Hi", "after_entry_id": "nothing"}, "no entry of this notebook"),
        ({"action": "check"}, "needs entry_id"),
    ],
)
def test_a_bad_edit_names_its_cause(node, notebook, arguments, cause):
    assert cause in node.refusal("edit_notebook", notebook_id=notebook.id, **arguments).message


def test_the_timeline_merges_nodes_in_order(cluster):
    alder, birch, cedar = cluster
    project = unique("project")
    rooms = [Room(alder, project=project), Room(birch, project=project)]
    ids = [rooms[number % 2].post(str(number), message_type="decision") for number in range(6)]
    rooms[0].post("chatter")
    Room(birch, project=project, visibility="private").post("secret", message_type="decision")
    wide = {"project": project, "cluster_wide": True}

    assert timeline(alder, project=project) == ["0", "2", "4"]
    assert timeline(cedar, **wide) == list("012345")
    assert timeline(alder, **wide, limit=3) == list("345")
    assert timeline(cedar, **wide, after_id=ids[3][:8]) == list("45")
    assert timeline(alder, **wide, types=["message"]) == ["chatter"]
    assert cedar.say("read_notebook", **wide).footer == {"latest_message_id": ids[5], "entry_count": 6}
    assert "cluster_wide=true" in cedar.refusal("read_notebook", project=project).message


def test_a_long_timeline_is_read_whole_while_posts_arrive(node, peer):
    project = unique("project")
    rooms = [Room(node, project=project), Room(peer, project=project)]
    for number in range(9):
        rooms[number % 2].post(f"<{number}>" + "§" * 15_000 * (1 + number % 2), message_type="note")

    text = ""
    for page in pages(node, "read_notebook", project=project, cluster_wide=True, limit=8):
        text += page.text
        rooms[0].post("<late>", message_type="note")

    assert re.findall(r"<(\w+)>", text) == list("12345678")
    assert text.count("§") == 15_000 * 12


@pytest.mark.slow
def test_edits_made_apart_both_last(nodes):
    one, other = nodes.mesh("one", "other")
    notebook = Notebook(one)
    notebook.add(one, prose="before")
    other.stop()
    notebook.add(one, prose="from one")
    one.stop()
    start(other)
    notebook.add(other, prose="from other")
    start(one)

    wait_until(lambda: len(notebook.prose(one)) == len(notebook.prose(other)) == 3)
    assert notebook.prose(one) == notebook.prose(other)
    assert sorted(notebook.prose(one)) == ["before", "from one", "from other"]


def test_the_timeline_finds_the_newest_of_a_type_however_far_back_they_are(node):
    project = unique("project")
    rooms = [Room(node, project=project) for _ in range(2)]
    types = ["action"] + ["decision"] * 30 + ["message"] * 12
    ids = [rooms[number % 2].post(str(number), message_type=kind) for number, kind in enumerate(types)]

    def newest(kind, **more):
        return timeline(node, project=project, types=[kind], limit=2, **more)

    assert newest("message") == ["41", "42"]
    assert newest("decision") == ["29", "30"]
    assert newest("decision", before_id=ids[20]) == ["18", "19"]
    assert newest("decision", after_id=ids[29]) == ["30"]
    assert newest("action") == ["0"]
    assert newest("plan") == []
