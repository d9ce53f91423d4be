"""What needs a person: it stays until it is dealt with, and then stays gone on every node."""

import json
from types import SimpleNamespace
from urllib.parse import quote

import pytest

from tests.support.mirrors import differences
from tests.support.nodes import LOGIN_NAME, unique, wait_for_mesh
from tests.support.released import mixed_mesh, upgrade
from tests.support.rooms import Room
from tests.support.waiting import wait_until
from tests.support.world import World


def in_browser(node, name):
    """The node, as its operator reaches it from a browser in which they have chosen this name."""
    return node._presenting({"Origin": node.url, "Cookie": f"council_name={quote(name)}"})


def needs(node, room, **arguments):
    return [it for it in node.call("list_needs", **arguments)["items"] if it["room_id"] == room.id]


def kinds(node, room, **arguments):
    return [it["kind"] for it in needs(node, room, **arguments)]


def speak(node, room, name, text, **more):
    posting = {"room_id": room.id, "author": name, "message": text, "by_person": True}
    return in_browser(node, name).call("post_to_room", **posting, **more)["message_id"]


@pytest.fixture
def dana():
    return unique("dana")


def test_only_who_dismissed_an_item_restores_it_and_only_once(node, peer, dana):
    room, person = Room(peer), in_browser(node, dana)
    room.post(f"@{dana} look")
    [item] = needs(node, room, person=dana)
    undo = {"ids": [item["id"]], "restore": True}
    person.call("dismiss_needs", ids=[item["id"]])

    assert in_browser(node, unique("eli")).call("dismiss_needs", **undo)["restored"] == []
    assert person.call("dismiss_needs", **undo)["restored"] == [item["id"]]
    assert needs(peer, room, person=dana) == [item]
    assert [it["code"] for it in person.call("dismiss_needs", **undo)["failures"]] == ["not_found"]


def test_a_mention_outlasts_a_read_mark_and_an_ack_but_not_a_dismissal(node, peer, dana):
    room = Room(peer)
    first, second = room.post(f"@{dana} first"), room.post(f"@{dana} second")
    room.call("mark_read", cursor=second, agent=dana)
    peer.call("check_inbox", author=dana, ack=peer.call("check_inbox", author=dana)["cursor"])
    newer, older = needs(node, room, person=dana)
    assert (older["path"], older["who"], older["private"]) == (f"/m/{first}", "claude", False)

    assert in_browser(node, dana).call("dismiss_needs", ids=[older["id"]])["dismissed"] == [older["id"]]
    peer.call("update_message", message_id=first, content=f"@{dana} first, again", author="claude")

    assert needs(node, room, person=dana) == needs(peer, room, person=dana) == [newer]
    peer.call("delete_messages", message_ids=[second])
    assert needs(node, room, person=dana) == []


def test_a_reply_is_listed_and_only_the_person_s_own_reply_deals_with_it(node, peer, dana):
    room = Room(peer)
    reply = room.post("Which one?", reply_to=speak(node, room, dana, "Ship it."))
    room.say("post_to_room", author=dana, message="Pretending.", reply_to=reply, by_person=True)
    assert kinds(node, room, person=dana) == ["reply"]
    speak(node, room, dana, "The first.", reply_to=reply)
    assert kinds(node, room, person=dana) == []


def test_a_name_of_two_words_is_found_before_it_has_posted(node, peer, dana):
    room = Room(peer)
    room.post(f"@{dana} Smith is somebody else")
    room.post(f"Over to @{dana} Lee.")
    [item] = needs(node, room, person=f"{dana} Lee")
    assert item["text"] == f"Over to @{dana} Lee."
    in_browser(node, f"{dana} Lee").call("dismiss_needs", ids=[item["id"]])
    assert needs(node, room, person=f"{dana} Lee") == []


def test_a_known_person_s_name_of_two_words_is_not_taken_for_its_first(node, dana):
    room = Room(node)
    node.call("add_key", name=f"{dana} Lee", person=True, rooms=[room.id])
    posted = room.call("post_to_room", author="claude", message=f"@{dana} Lee please look")
    assert [(it["name"], it["state"]) for it in posted["mentioned"]] == [(f"{dana} Lee", "away")]
    assert (kinds(node, room, person=f"{dana} Lee"), kinds(node, room, person=dana)) == (["mention"], [])


@pytest.mark.parametrize("anyone", ["human", "person"])
def test_any_person_is_the_room_s_people_or_else_the_nodes(node, peer, dana, anyone):
    room, other = Room(peer), unique("omar")
    posted = room.call("post_to_room", author="claude", message=f"@{anyone} anybody?")
    assert [it["state"] for it in posted["mentioned"]] == ["away"]
    assert kinds(node, room) == ["mention"]

    speak(node, room, dana, "Here.", reply_to=posted["message_id"])
    speak(peer, room, other, "Me too.")
    room.post(f"@{anyone} may we ship?")
    assert kinds(node, room) == []
    assert kinds(node, room, person=dana) == kinds(node, room, person=other) == ["mention"]


def test_an_agent_neither_dismisses_nor_reads_a_person_s_items(node, dana):
    room, hidden, name = Room(node), Room(node), unique("agent")
    for it in room, hidden:
        it.call("update_room", wake_limit=1)
        it.post(f"@{dana} @{name} one")
        it.post(f"@{name} two")
    agent = node.with_key(node.call("add_key", name=name, rooms=[room.id])["key"])
    ids = [it["id"] for it in needs(node, room, person=dana)]

    assert agent.refusal("dismiss_needs", ids=ids).code == "forbidden"
    assert node.refusal("dismiss_needs", ids=ids).code == "forbidden"
    assert node.with_key(node.operator_key).say("dismiss_needs", ids=ids).is_error
    assert agent.refusal("list_needs", person=dana).code == "forbidden"
    assert {it["room_id"] for it in agent.call("list_needs")["items"]} == {room.id}
    assert kinds(node, room, person=dana) == ["stopped", "mention"]


def test_a_private_room_s_items_stay_on_its_node(node, peer, dana):
    room = Room(peer, visibility="private")
    room.post(f"@{dana} a secret")
    assert [it["private"] for it in needs(peer, room, person=dana)] == [True]
    assert needs(node, room, person=dana) == []


def test_each_stop_is_an_item_that_each_person_dismisses_for_themselves(node, peer, dana):
    room, other = Room(peer), unique("omar")
    room.call("update_room", wake_limit=1)
    for _ in range(2):
        for text in "@codex one", "@codex two":
            room.post(text)
        [stop] = needs(node, room, person=dana)
        in_browser(node, dana).call("dismiss_needs", ids=[stop["id"]])
        room.post("@codex three")
        assert (kinds(peer, room, person=dana), kinds(peer, room, person=other)) == ([], ["stopped"])
        speak(node, room, dana, "Go on.")
        assert kinds(peer, room, person=other) == []


def test_a_debate_s_end_is_listed_until_a_follow_up(node, peer, dana):
    debate = SimpleNamespace(id=World(peer).ended_debate)
    assert kinds(node, debate, person=dana) == ["debate"]
    peer.call("follow_up_debate", room_id=debate.id, author="claude", question="And then?")
    assert kinds(node, debate, person=dana) == []


def test_the_terminal_lists_and_dismisses(node, peer):
    room, name = Room(peer), unique("dana")
    room.post(f"@{name} see \x1b[31m this")
    env = {"COUNCIL_KEY": node.call("add_key", name=name, person=True, rooms=[room.id])["key"]}
    wait_until(lambda: name in str(peer.call("list_keys")), "the key to arrive")

    listed = node.cli("inbox", env=env).stdout
    assert f"claude mentioned you in {room.id}" in listed
    assert "\x1b" not in listed
    dismissed = node.cli("inbox", "--dismiss", listed.split()[0], "--dismiss", "typo", env=env)
    assert (dismissed.returncode, dismissed.stdout) == (1, f"Dismissed {listed.split()[0]}.\n")
    assert "typo" in dismissed.stderr
    assert json.loads(node.cli("inbox", "--json", env=env).stdout)["items"] == []


@pytest.mark.slow
def test_an_absent_owner_s_items_are_listed_and_their_dismissal_is_queued(nodes):
    owner, asked = nodes.mesh("alder", "birch", mirrors=1)
    room = Room(owner)
    room.post("@human look")
    wait_until(lambda: not differences(asked.data_dir, owner.data_dir), "the mirror")
    owner.stop()
    asked.wait_to_see(owner, state="left")
    person = asked.with_key(asked.operator_key)

    [item] = needs(person, room)
    assert person.call("dismiss_needs", ids=[item["id"]])["dismissed"] == [item["id"]]
    assert needs(person, room) == []
    owner.start()
    wait_for_mesh(owner, asked)
    wait_until(lambda: "\ncouncil_outbox_depth 0" in asked.http.get("/metrics").text, "the delivery")
    assert needs(person, room) == []


@pytest.mark.slow
def test_the_last_release_s_mentions_are_listed_and_only_the_unread_outlast_its_upgrade(nodes):
    old, new = mixed_mesh(nodes, released=["old"], current=["new"])
    room, person = Room(old), new.with_key(new.operator_key)
    room.call("update_room", wake_limit=2)
    room.call("mark_read", cursor=room.post("@human long ago"), agent="human")
    room.post("@human still unread")
    room.post("@Codex held back")

    stop, mention = needs(person, room)
    assert (stop["kind"], mention["text"]) == ("stopped", "@human still unread")
    [failure] = person.call("dismiss_needs", ids=[mention["id"]])["failures"]
    assert "earlier release" in failure["message"]

    upgrade(old)
    wait_for_mesh(old, new)
    assert needs(old, room)[1:] == [mention]
    speak(old, room, "human", "Go on.")
    assert [it["text"] for it in old.call("check_inbox", author="codex")["items"]] == ["@Codex held back"]
    assert needs(old, room) == [mention]


def test_a_person_has_one_name_on_the_page_and_in_the_list(node, peer, dana):
    holder = node.with_key(node.call("add_key", name=dana, operator=True)["key"])
    chosen, room = unique("chosen"), Room(peer)
    for visitor, name in (node, LOGIN_NAME), (holder, dana), (in_browser(holder, chosen), chosen):
        assert f'data-person="{name}"' in visitor.http.get("/settings").text
        reply = room.post("Which one?", reply_to=speak(visitor, room, name, "Ship it."))
        assert visitor.call("list_needs")["person"] == name
        assert needs(visitor, room)[0]["message_id"] == reply
    assert kinds(in_browser(holder, chosen), room) == ["reply", "reply"]


def test_what_was_read_as_human_is_read_for_a_person(node, dana):
    room = Room(node)
    room.call("mark_read", cursor=room.post("Seen"), agent="human")
    room.post("New")
    for reader, unread in (LOGIN_NAME, 1), (dana, 2):
        [found] = node.call("get_room_overview", reader=reader, search=room.id)["rooms"]
        assert found["unread"] == unread
