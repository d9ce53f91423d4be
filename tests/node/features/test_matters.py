import pytest

from tests.support.matters import Matter, bodies
from tests.support.nodes import unique
from tests.support.paging import pages


@pytest.fixture
def matter(matters):
    return matters()


def names(node):
    return [it["name"] for it in node.call("list_matters")["matters"]]


def test_a_task_has_one_state_for_each_author_and_keeps_its_history(matter):
    first = matter.note("task", "Copy orders", "not begun")
    matter.note("task", "Copy orders", "I see no copy", author="codex", status="open")
    last = matter.note("task", "copy  ORDERS", "copying", status="in_progress")

    assert bodies(matter.call("read_notes")["notes"]) == ["copying", "I see no copy"]
    history = matter.call("read_discussion")["notes"]
    assert [(it["status"], it["replaced_by"]) for it in history] == [
        ("proposed", last),
        ("open", None),
        ("in_progress", None),
    ]

    matter.node.call("delete_messages", message_ids=[last])
    assert matter.call("read_notes")["notes"][0]["id"] == first


@pytest.mark.parametrize(
    ("kind", "topic", "status", "as_reply"),
    [
        ("task", "copy  ORDERS", "done", False),
        ("task", "Copy orders", "cancelled", False),
        ("task", "Copy orders", "rejected", False),
        ("task", "The copy is made", "done", True),
        ("memory", "Finished", "done", True),
    ],
)
def test_whoever_ends_a_task_closes_it_for_every_author(matter, kind, topic, status, as_reply):
    task = matter.note("task", "Copy orders", "To do", status="open")
    matter.note("task", "Copy orders", "Begun", author="gemini", status="in_progress")
    matter.note("task", "Copy users", "Other", status="open")
    ending = {"kind": kind, "topic": topic, "status": status, "reply_to": task if as_reply else None}
    reply = matter.node.say("remember", matter=matter.name, body="Over", author="codex", **ending)
    assert f"closes #{task[:8]} by claude" in reply.text

    brief = matter.brief()
    assert (bodies(brief["open_tasks"]), brief["disagreements"]) == (["Other"], [])
    assert [(it["author"], it["status"]) for it in brief["closed_tasks"]] == [("codex", status)]
    assert bodies(matter.call("read_notes")["notes"]) == ["Other", "Over"]
    history = matter.call("read_discussion")["notes"]
    assert [(it["status"], it["closed_by"]) for it in history[:2]] == [
        ("open", "codex"),
        ("in_progress", "codex"),
    ]
    assert "closed by codex" in matter.node.say("read_discussion", matter=matter.name).text

    matter.node.call("delete_messages", message_ids=[reply.footer["note_id"]])
    assert bodies(matter.brief()["open_tasks"]) == ["Other", "Begun", "To do"]


def test_a_closed_task_can_be_disputed_and_superseded(matter):
    matter.note("task", "Copy orders", "To do", status="open")
    matter.note("task", "Copy orders", "Copied", author="codex", status="done")
    again = matter.note("task", "Copy orders", "I see no copy", status="open")
    assert bodies(matter.brief()["disagreements"][0]["notes"]) == ["Copied", "I see no copy"]
    matter.node.call("post_to_room", room_id=matter.id, author="codex", message="See db2.", supersedes=again)
    brief = matter.brief()
    assert (brief["open_tasks"], brief["disagreements"]) == ([], [])


def test_only_a_person_answers_a_proposal_to_share(matter, node, peer):
    agent = node.with_key(node.call("add_key", name=unique("agent"), private_rooms=True)["key"])
    operator, mine = node.with_key(node.operator_key), {"matter": matter.name}
    assert "until a person confirms" in agent.say("propose_sharing", reason="For the build.", **mine).text

    for answer in "confirm", "decline":
        for caller in agent, node, operator.in_session("worker"):
            assert caller.refusal("update_matter", proposal=answer, **mine).status == 403
        assert operator.say("update_matter", proposal=answer, **mine).is_error
    assert operator.say("update_matter", visibility="public", **mine).is_error
    operator.say("update_room", room_id=matter.id, visibility="public")
    operator.say("bulk_visibility", room_ids=[matter.id], visibility="public")
    assert "agent's shell" in node.cli("share", matter.name, env={"CLAUDECODE": "1"}).stderr
    assert matter.brief()["matter"]["visibility"] == "private"
    assert matter.name not in names(peer)

    assert "For the build." in node.cli("share").stdout
    operator.call("update_matter", proposal="decline", **mine)
    assert "a person declined" in agent.say("continue_matter", query=matter.name).text
    asked = agent.call("update_matter", visibility="public", **mine)["matter"]
    assert (asked["visibility"], asked["proposal"]["declined"]) == ("private", False)
    assert "is shared" in node.cli("share", matter.name).stdout
    assert matter.brief(peer)["matter"]["proposal"] is None


def test_opinions_stand_side_by_side_and_nothing_is_promoted(matter):
    decision = matter.note("decision", "Engine", "Postgres")
    matter.note("decision", "Engine", "Postgres", author="gemini", status="accepted")
    assert matter.brief()["disagreements"] == []
    matter.note("opinion", "Too heavy", "SQLite", author="codex", reply_to=decision)
    matter.note("opinion", "Naming", "Plural tables")

    brief = matter.brief()
    assert [it["status"] for it in brief["decisions"]] == ["accepted", "proposed"]
    [disagreement] = brief["disagreements"]
    assert [it["author"] for it in disagreement["notes"]] == ["claude", "gemini", "codex"]
    assert bodies(brief["opinions"]) == ["Plural tables"]


def test_evidence_and_replies_are_checked_and_a_refusal_stores_nothing(matters):
    matter, other = matters(), matters()
    own, foreign = matter.note("memory", "a", "b"), other.note("memory", "a", "b")
    note = {"matter": matter.name, "kind": "memory", "topic": "t", "body": "x"}
    for wrong in ({"evidence": [own, "r_0123456789abcdef"]}, {"evidence": [foreign]}, {"reply_to": foreign}):
        assert matter.node.refusal("remember", **note, **wrong).status == 400
    matter.note("memory", "c", "d", evidence=[own[:13]])
    assert [it["evidence"] for it in matter.call("read_discussion")["notes"]] == [[], [own]]


def test_a_note_is_neither_edited_nor_moved(matter, room):
    note = matter.note("decision", "Engine", "Postgres", status="accepted")
    assert matter.node.refusal("update_message", message_id=note, content="MySQL").status == 409
    assert (
        "cannot be moved" in matter.node.say("move_messages", message_ids=[note], target_room_id=room.id).text
    )
    assert bodies(matter.call("read_notes")["notes"]) == ["Postgres"]


def test_pages_stay_in_place_while_notes_are_added_and_replaced(matter):
    for topic in "abc":
        matter.note("task", topic, topic)
    notes, said = matter.call("read_notes", limit=2), matter.call("read_discussion", limit=2)
    matter.note("task", "a", "again")
    assert bodies(matter.call("read_notes", offset=notes["next_offset"])["notes"]) == ["c"]
    for after in (said["next_after"], said["notes"][-1]["handle"]):
        assert bodies(matter.call("read_discussion", after=after)["notes"]) == ["c", "again"]


def test_a_brief_is_bounded_and_the_longest_note_can_be_read_whole(matter):
    matter.note("decision", "Long", "§§§§\n" * 11_000)
    for number in range(17):
        matter.note("task", f"Task {number}", "word " * 2000)
    reply = matter.node.say("continue_matter", query=matter.name)
    assert "## Open tasks (2 more not shown)" in reply.text
    assert "next_page" not in reply.footer
    assert sum(it.text.count("§") for it in pages(matter.node, "read_notes", matter=matter.name)) == 44_000


def test_a_matter_is_in_no_list_of_rooms(matter, node):
    matter.note("decision", "Engine", "Postgres")
    assert node.call("list_rooms", search=matter.name)["rooms"] == []
    assert matter.name not in str(node.call("get_digest", agent=unique("agent")))
    assert matter.name not in str(node.call("get_room_overview", reader="ada"))
    assert node.refusal("create_room", id=f"matter:{unique()}").status == 409
    assert node.refusal("create_matter", name=matter.name.upper()).status == 409


@pytest.mark.slow
def test_a_sweep_of_all_rooms_hides_a_matter_but_never_publishes_it(nodes):
    matter = Matter(nodes.start())
    matter.node.call("bulk_visibility", all=True, visibility="public")
    assert matter.brief()["matter"]["visibility"] == "private"
    matter.call("update_matter", visibility="public")
    matter.node.call("bulk_visibility", all=True, visibility="private")
    assert matter.brief()["matter"]["visibility"] == "private"


def test_a_matter_is_private_until_it_is_published_and_then_keeps_its_links(matters, node, peer):
    matter, secret = matters(), matters()
    matter.note("decision", "Engine", "Postgres")
    matter.call("link_context", kind="directory", target="/srv/shop/", reason="The schema")
    node.call("relate_matters", source=matter.name, target=secret.name, reason="Same tables")
    assert matter.name not in names(peer)
    assert peer.refusal("read_notes", matter=matter.name).status == 404

    matter.call("update_matter", visibility="public")
    note = {"matter": matter.name, "kind": "task", "topic": "t", "body": "b", "request_id": unique()}
    assert peer.call("remember", **note)["note_id"] == node.call("remember", **note)["note_id"]
    theirs, ours = matter.brief(peer), matter.brief()
    assert (bodies(theirs["decisions"]), theirs["links"], theirs["related"]) == (["Postgres"], [], [])
    assert (ours["links"][0]["target"], ours["related"][0]["name"]) == ("/srv/shop", secret.name)
    assert secret.brief()["decisions"] == []
    assert peer.refusal("create_matter", name=matter.name).status == 409

    peer.call("update_matter", matter=matter.name, visibility="private")
    assert matter.name not in names(peer)


def test_a_private_matter_is_related_to_a_peers_without_telling_it(matters, node, peer):
    secret, shared = matters(), matters(peer)
    shared.call("update_matter", visibility="public")
    node.call("relate_matters", source=shared.name, target=secret.name, reason="Same tables")
    assert secret.brief()["related"] == [{"name": shared.name, "reason": "Same tables"}]
    assert shared.brief()["related"] == []


def test_an_enrolled_key_reaches_its_matter_and_nothing_else(matters, node, peer, room):
    matter, other = matters(), matters()
    other.call("update_matter", visibility="public")
    issued = matter.key()
    agent = node.with_key(issued["key"])
    assert (issued["info"]["matters"], issued["info"]["rooms"]) == ([matter.name], [])
    assert matter.name not in str(peer.call("list_keys"))

    note = {"kind": "memory", "topic": "t", "body": "b"}
    agent.call("remember", matter=matter.name, **note)
    [stored] = matter.call("read_notes")["notes"]
    assert (stored["author"], stored["verified"]) == (issued["info"]["name"], True)
    assert names(agent) == [matter.name]
    assert agent.call("list_rooms")["rooms"] == []
    assert agent.refusal("remember", matter=other.name, **note).status == 404
    assert agent.refusal("remember", matter=matter.name, author="claude", **note).status == 403
    assert agent.refusal("update_matter", matter=matter.name, keywords=["password"]).status == 403
    assert agent.refusal("create_room", id=unique()).status == 403


def test_a_key_to_a_public_matter_works_on_every_node(matter, node, peer):
    matter.call("update_matter", visibility="public")
    key = matter.key()["key"]
    assert names(peer.with_key(key)) == [matter.name]
    matter.call("update_matter", visibility="private")
    assert (names(peer.with_key(key)), names(node.with_key(key))) == ([], [matter.name])
    assert node.refusal("add_key", name=unique("cloud"), matters=[unique()]).status == 404
