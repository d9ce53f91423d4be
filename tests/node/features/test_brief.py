import json
import re

import pytest

from council_gateway.render.text import characters
from tests.gateway.api.test_tool_sets import tools_in
from tests.support.debates import Debate
from tests.support.nodes import unique
from tests.support.rooms import Room


@pytest.fixture
def project():
    return unique("shop")


def decide(room, text, **more):
    return room.post(text, message_type="decision", **more)


def texts(brief, part):
    return [entry["text"] for entry in brief[part]]


def test_only_decisions_that_stand_are_given(node, peer, project):
    here, there = Room(node, project=project), Room(peer, project=project)
    elsewhere, private = Room(peer), Room(node, visibility="private")
    decide(here, "Stands")
    decide(elsewhere, "Another project")
    decide(here, "Same room", supersedes=decide(here, "Old 1"))
    elsewhere.post("No longer", supersedes=decide(here, "Old 2"))
    node.call("delete_messages", message_ids=[decide(here, "Old 3")])
    peer.call("update_message", message_id=decide(there, "Old 4"), content="Edited", author="claude")
    node.call("delete_messages", message_ids=[decide(here, "Old 5", supersedes=decide(here, "Back"))])
    private.post("Not for us", supersedes=decide(there, "Overruled in private"))

    standing = ["Back", "Edited", "Same room", "Stands"]
    assert texts(node.call("brief", project=project), "decisions") == standing
    assert texts(peer.call("brief", project=project), "decisions") == ["Overruled in private", *standing]
    assert texts(node.call("brief", room_id=there.id), "decisions") == ["Edited"]
    assert "Old" not in node.say("brief", project=project).text
    assert "Stands" in peer.cli("brief", here.id).stdout


def test_mail_claims_and_questions_are_the_readers_own_and_stay_as_they_are(node, peer, project, matters):
    debate, room = Debate(peer), Room(peer, project=project)
    peer.call("update_room", room_id=debate.id, project=project)
    agent = debate.seats[0]
    room.post(f"@{agent} Left overnight")
    me, sibling = node.in_session("me"), node.in_session("sibling")
    me.call("claim", room_id=room.id, author=agent, paths=["src/auth.py"])
    sibling.call("claim", room_id=room.id, author=agent, task="Not mine")
    room.post(f"@{agent}/sibling Not mine")
    room.post(f"@{agent}/me Review this")
    matter = matters()
    matter.call("link_context", kind="project", target=project, reason="Its work")
    for engine in "MySQL", "Postgres":
        matter.note("decision", "Engine", engine, status="accepted")
    matter.note("decision", "Pool", "Twenty")
    for author in "claude", "codex":
        matter.note("opinion", "Naming", f"As {author} does", author=author)

    for _ in range(2):
        brief = me.call("brief", project=project, author=agent)
        assert texts(brief, "mail")[:-1] == [f"@{agent}/me Review this", f"@{agent} Left overnight"]
    assert texts(brief, "mine") == ["src/auth.py"]
    assert texts(brief, "questions") == ["Which queue?", "Disputed: Naming; Proposed: Pool"]
    assert texts(brief, "decisions") == ["Engine Postgres"]
    assert sibling.call("check_inbox", author=agent)["items"][-1]["text"].endswith("Not mine")
    said = me.at("?tools=daily").say("brief", project=project, author=agent).text
    assert tools_in(said) == {"check_inbox", "continue_matter", "get_messages"}


def test_changes_count_from_the_last_visit_however_often_one_asks(node, peer, project):
    agent, quiet, busy = unique("agent"), Room(node, project=project), Room(peer, project=project)
    quiet.post("Before")
    yesterday = node.in_session("yesterday")
    last = yesterday.call("post_to_room", room_id=busy.id, author=agent, message="Good night")["handle"]
    yesterday.call("end_session", author=agent)
    busy.post("First")
    newest = busy.post("Second")

    def changes(session):
        brief = session.call("brief", project=project, author=agent)
        return [(it["room_id"], it["state"], it["text"]) for it in brief["changes"]]

    today, expected = node.in_session("today"), [(busy.id, f"2 new after #{last}", "Second")]
    today.call("check_inbox", author=agent)
    assert changes(today) == changes(today) == expected
    today.call("claim", room_id=quiet.id, author=agent, task="Work")
    assert changes(today) == changes(node.in_session("another")) == expected
    today.call("mark_read", room_id=busy.id, agent=agent, cursor=newest)
    assert changes(today) == []


def test_tasks_are_mine_ready_or_closed(node, peer, project):
    agent, room, me = unique("agent"), Room(peer, project=project), node.in_session("me")

    def add(title, at=room, **more):
        return at.call("add_task", title=title, author="lead", **more)["task_id"]

    held = add("Held")
    me.call("take_task", room_id=room.id, task_id=held, author=agent)
    add("Next", assignee=agent, after=[held])
    add("Another's", assignee="codex")
    add("Blocked", after=[held])
    room.node.call("update_task", task_id=add("Finished"), state="done", author="lead")
    ready = [add(f"Ready {n}")[:8] for n in range(11)]
    urgent = add("Urgent", Room(node, project=project), priority=5)[:8]

    brief = me.call("brief", project=project, author=agent)
    assert texts(brief, "mine") == ["Held", "Next"]
    rest = me.call("brief", project=project, author=agent, page=brief["more"]["ready"])
    assert [it["id"] for it in brief["ready"] + rest["ready"]] == [urgent, *ready]
    assert ("tasks: 1 done", "Finished") in [(it["state"], it["text"]) for it in brief["changes"]]


@pytest.mark.parametrize("word", ["plain ", "决定", "😀\x01"])
def test_a_reply_is_bounded_and_its_calls_give_the_rest(node, peer, project, word):
    agent = unique("agent")
    rooms = [Room(at, id=unique(word.strip("\x01 ") * 20), project=project) for at in (node, peer)]
    posted = {decide(rooms[n % 2], f"@{agent} {word * 200}")[:8] for n in range(13)}
    client, calls = node.at("?tools=brief"), [{"project": project, "author": agent}]
    seen = {"decisions": [], "mail": []}
    while calls:
        text = client.say("brief", **calls.pop(), **{f"unknown{n}": 1 for n in range(99)}).text
        assert characters(text) <= 6000
        calls += map(json.loads, re.findall(r"More: brief (.*)", text))
        for section in text.split("\n## ")[1:]:
            for part in seen.keys() & section.partition("\n")[0].lower().split():
                seen[part] += re.findall(r"^- #(\w{8})", section, re.MULTILINE)
    assert sorted(seen["decisions"]) == sorted(seen["mail"]) == sorted(posted)


@pytest.mark.parametrize("page", ["nope", "mail.1", "mail.a.b.c.d", f"mail.0.{2**70}.0."])
def test_a_page_that_it_never_gave_is_refused(node, page):
    assert node.refusal("brief", page=page).status == 400


def test_a_key_is_briefed_on_its_own_rooms_and_name(node, peer, project):
    granted, other, agent = Room(peer), Room(peer), unique("agent")
    decide(granted, "Stands")
    decide(other, f"@{agent} Secret", supersedes=decide(granted, "Old"))
    limited = node.with_key(node.call("add_key", name=agent, rooms=[granted.id])["key"])
    brief = limited.call("brief")
    assert (texts(brief, "decisions"), brief["mail"]) == (["Stands"], [])
    assert other.id not in str(brief)
    assert limited.refusal("brief", author="claude").status == 403
