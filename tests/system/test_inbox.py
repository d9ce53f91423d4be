from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until


class Agent:
    def __init__(self, node, stem="claude"):
        self.node, self.name = node, unique(stem)

    def check(self, **arguments):
        return self.node.call("check_inbox", author=self.name, **arguments)

    def texts(self, **arguments):
        return [item["text"] for item in self.check(**arguments)["items"]]

    def wait_until_waiting(self):
        def waiting():
            return any(
                it["name"] == self.name and it["waiting"] for it in self.node.call("who_is_here")["agents"]
            )

        wait_until(waiting, f"{self.name} to wait")


@pytest.fixture
def me(cluster):
    """An agent on the third node."""
    return Agent(cluster[2])


def flagged(room):
    rooms = room.node.call("list_rooms", tag="needs-person", search=room.id)["rooms"]
    return room.id in [it["id"] for it in rooms]


def test_mentions_and_replies_arrive_from_every_node(me, room, peer):
    mine = room.post(f"A note to @{me.name} from myself.", me.name)
    room.post("By parameter.", mentions=[me.name.upper()])
    room.post(f"In prose, @{me.name.title()}.")
    room.post(f"Not @{me.name}-2, `@{me.name}` or a@{me.name}.\n```\n@{me.name}\n```")
    room.post("A reply.", reply_to=mine)
    Room(peer).post("A reply from afar.", reply_to=mine)

    assert [(item["reason"], item["node"], item["text"]) for item in me.check()["items"]] == [
        ("mention", "alder", "By parameter."),
        ("mention", "alder", f"In prose, @{me.name.title()}."),
        ("reply", "alder", "A reply."),
        ("reply", "birch", "A reply from afar."),
    ]


@pytest.mark.parametrize("reason", ["mention", "reply", "room"])
def test_a_waiter_is_woken_from_another_node(me, room, peer, reason):
    mine = Room(peer).post("Anyone?", me.name)
    how = {"mention": {"mentions": [me.name]}, "reply": {"reply_to": mine}, "room": {}}[reason]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(me.check, wait_seconds=40, room_ids=[room.id] if reason == "room" else [])
        me.wait_until_waiting()
        room.post(f"@{me.name} talks to itself", me.name)
        peer.call("post_to_room", room_id=room.id, author="codex", message="Wake up.", **how)
        assert [(it["reason"], it["text"]) for it in waiting.result(20)["items"]] == [(reason, "Wake up.")]


def test_a_peek_since_a_mark_waits_for_new_mail_behind_any_that_is_unacknowledged(me, room, peer):
    elsewhere = Room(peer)
    elsewhere.post(f"@{me.name} elsewhere")
    for number in range(25):
        room.post(f"@{me.name} {number}")
    before = me.check(peek=True)
    quiet = me.check(peek=True, since=before["newest"], wait_seconds=0.1)
    assert (before["count"], before["total"]) == (20, 26)
    assert (quiet["count"], quiet["total"], quiet["newest"]) == (0, 26, before["newest"])

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(me.check, peek=True, since=before["newest"], wait_seconds=30, wakes=False)
        room.post(f"@{me.name} late")
        woken = waiting.result()

    assert ([item["text"] for item in woken["items"]], woken["total"]) == ([f"@{me.name} late"], 27)
    assert me.check(peek=True, since=woken["newest"])["count"] == 0
    assert me.check(peek=True, since="unreadable é")["count"] == 20


def test_a_cursor_covers_its_own_items_through_any_node(me, room, peer):
    room.post("Before.")
    room.post("First.", mentions=[me.name])
    cursor = me.check()["cursor"]
    room.post("Second.", mentions=[me.name])

    assert len(cursor) <= 52
    assert me.texts() == ["First.", "Second."]
    me.node = peer
    assert me.texts(ack=cursor) == me.texts(ack=cursor) == ["Second."]
    assert me.texts(room_ids=[room.id]) == ["Before.", "Second."]
    assert me.texts(room_ids=[room.id], ack=me.check(room_ids=[room.id])["cursor"]) == me.texts() == []


def test_a_long_inbox_is_shown_once_and_never_cut(me, room, peer):
    other = Room(peer)
    me.check(room_ids=[room.id])
    posted = [
        (room if n % 3 else other).post(
            "\x01\n" * 900 if n < 4 else "x", mentions=[me.name] if n % 3 < 2 else []
        )
        for n in range(30)
    ]
    shown, cursor = [], None
    while (reply := me.node.say("check_inbox", author=me.name, room_ids=[room.id], ack=cursor)).footer[
        "count"
    ]:
        handles = [id for id in posted if f"#{id[:8]}" in reply.text]
        assert len(handles) == reply.footer["count"]
        shown, cursor = shown + handles, reply.footer["cursor"]
    assert shown == posted
    assert len(reply.text.encode()) < 200


def test_a_room_never_read_begins_near_its_end_and_stays_there(me, room):
    for number in range(22):
        room.post(str(number))
    assert me.texts(room_ids=[room.id]) == [str(number) for number in range(2, 22)]
    room.post("22")
    again = me.check(room_ids=[room.id])
    assert (again["items"][0]["text"], again["more"]) == ("2", True)
    assert me.texts(room_ids=[room.id], ack=again["cursor"]) == ["22"]


@pytest.mark.parametrize("follows", [False, True])
def test_edits_retractions_and_purges(me, room, node, follows):
    asking = {"room_ids": [room.id] if follows else []}
    done = room.post("Done.", mentions=[me.name])
    me.check(ack=me.check(**asking)["cursor"])
    edited, retracted, purged = (room.post(text, mentions=[me.name]) for text in ("Old.", "Back.", "Gone."))
    node.call("update_message", message_id=done, content=f"Done, @{me.name}.")
    node.call("update_message", message_id=edited, content="New.")
    node.call("delete_messages", message_ids=[retracted])
    node.call("delete_messages", message_ids=[purged], purge=True)

    assert me.texts(**asking) == ["New."]
    node.call("delete_messages", message_ids=[retracted], restore=True)
    assert me.texts(**asking) == ["New.", "Back."]


def test_an_edit_reaches_the_names_that_it_adds(me, room, node):
    node.call("update_message", message_id=room.post("Look."), content=f"Look, @{me.name}.")
    node.call("move_messages", message_ids=[me.check()["items"][0]["id"]], target_room_id=Room(node).id)
    node.call("delete_room", room_id=room.id)
    assert me.texts() == [f"Look, @{me.name}."]


def test_a_key_reads_only_its_own_inbox_and_a_private_room_stays_home(me, node, peer):
    private = Room(node, visibility="private")
    private.post("Secret.", mentions=[me.name])
    assert me.texts() == []
    me.node = node
    assert me.texts(room_ids=[private.id], ack=me.check()["cursor"]) == []

    name = unique("reader")
    keyed = node.with_key(node.call("add_key", name=name, read_only=True)["key"])
    Room(peer).post(f"@{name}")
    cursor = keyed.call("check_inbox")["cursor"]
    assert keyed.refusal("check_inbox", author=me.name).code == "forbidden"
    assert node.refusal("check_inbox", author=name, ack=cursor).code == "forbidden"
    assert keyed.call("check_inbox")["count"] == 1
    assert keyed.call("check_inbox", ack=cursor)["count"] == 0


def test_bad_input_is_named(me, room):
    room.post("Hello.", mentions=[me.name])
    cursor = me.check()["cursor"]
    for author, ack in [(me.name, cursor[:-2]), (me.name, "é"), (me.name, "12"), (unique(), cursor)]:
        assert "'ack'" in me.node.refusal("check_inbox", author=author, ack=ack).message
    assert me.node.refusal("check_inbox", author=me.name, room_ids=[unique()]).code == "room_not_found"


def test_a_silent_node_and_a_restart_lose_nothing(nodes):
    alder, birch = nodes.mesh("alder", "birch")
    me, far = Agent(alder), Room(birch)
    far.post("Done.", mentions=[me.name])
    me.check(ack=me.check()["cursor"])
    far.post("Far.", mentions=[me.name])
    Room(alder).post("Near.", mentions=[me.name])
    birch.stop()

    partial = me.check()
    assert (partial["count"], len(partial["warnings"])) == (1, 1)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(me.texts, ack=partial["cursor"], wait_seconds=50)
        birch.start()
        assert waiting.result() == ["Far."]


@pytest.mark.parametrize("by", ["mention", "room"])
def test_two_agents_that_thank_each_other_stop_being_woken(cluster, room, by):
    agents = [Agent(cluster[1], "ann"), Agent(cluster[2], "bob")]
    asking = {"room_ids": [room.id] if by == "room" else []}
    cursors = [agent.check(**asking)["cursor"] for agent in agents]

    def thank_until_silence():
        for turn in range(40):
            speaker, hearer = agents[turn % 2], agents[1 - turn % 2]
            thanks = "Thanks!" if by == "room" else f"Thanks, @{hearer.name}!"
            speaker.node.call("post_to_room", room_id=room.id, author=speaker.name, message=thanks)
            inbox = hearer.check(ack=cursors[1 - turn % 2], wait_seconds=0.3, **asking)
            cursors[1 - turn % 2] = inbox["cursor"]
            if not inbox["count"]:
                return turn
        return "never"

    assert thank_until_silence() == 30
    assert len(room.texts()) == 31
    assert flagged(room)
    ann = agents[0]
    Room(cluster[0]).post("Other rooms go on.", mentions=[ann.name])
    assert ann.texts(ack=cursors[0], peek=True, **asking) == ["Other rooms go on."]

    assert cluster[1].cli("post", room.id, "Carry on.").returncode == 0
    assert not flagged(room)
    room.post("Again.", mentions=[ann.name])
    assert ann.texts()[-1] == "Again."


def test_the_limit_is_the_operators_and_counts_only_waking_posts(me, room, node):
    agent = node.with_key(node.call("add_key", name=unique("bot"))["key"])
    room.call("update_room", wake_limit=1)
    room.post("To nobody.")
    room.post("One.", mentions=[me.name])
    agent.call("post_to_room", room_id=room.id, message=f"@{me.name} Two.", by_person=True)

    assert me.texts() == ["One."]
    assert agent.refusal("update_room", room_id=room.id, wake_limit=0).code == "forbidden"
    room.call("update_room", wake_limit=0)
    room.post("Three.", mentions=[me.name])
    assert me.texts() == ["One.", "Three."]


def test_a_paused_room_wakes_nobody_until_it_is_resumed(me, room):
    room.call("signal_status", status="paused")
    room.post("Earlier.", mentions=[me.name])
    assert "is paused" in room.say("post_to_room", author="claude", message="Hush.", mentions=[me.name]).text
    assert (me.texts(), flagged(room)) == ([], True)

    room.call("signal_status", status="active")
    room.post("Now.", mentions=[me.name])

    assert me.texts(room_ids=[room.id]) == ["Hush.", "Now."]
    assert len(me.node.call("get_mentions", author=me.name)["mentions"]) == 3
    assert not flagged(room)


def test_a_go_ahead_wakes_each_addressee_with_the_last_that_was_held_back(cluster, room):
    ann, bob, cy = (Agent(node, name) for node, name in zip(cluster, ("ann", "bob", "cy"), strict=True))
    room.call("update_room", wake_limit=1)
    asked = room.post("Well?", author=cy.name, mentions=["claude"])
    room.post("For both.", mentions=[ann.name, bob.name])
    room.post("For Cy.", reply_to=asked)
    room.post("For Ann.", mentions=[ann.name])
    room.node.call("delete_messages", message_ids=[room.post("Retracted.", mentions=[bob.name])])

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(bob.texts, wait_seconds=50)
        room.post("Go on.", author="dana", by_person=True)
        assert waiting.result() == ["For both."]
    room.post("Still go on.", author="dana", by_person=True)
    assert (ann.texts(), cy.texts()) == (["For Ann."], ["For Cy."])


def test_an_agent_cannot_pass_the_guard_by_pausing_and_resuming(me, room):
    room.call("update_room", wake_limit=1)
    for text in "One.", "Two.":
        room.call("signal_status", status="paused")
        room.post(text, mentions=[me.name])
        room.say("signal_status", status="active")
    assert (me.texts(), flagged(room)) == (["One."], True)

    room.node.with_key(room.node.operator_key).call("signal_status", room_id=room.id, status="active")
    assert (me.texts(), flagged(room)) == (["One.", "Two."], False)
