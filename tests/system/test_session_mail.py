"""Mail for the sessions of one agent, each of which calls another node."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until


class Session:
    def __init__(self, node, agent, name, **more):
        self.via, self.agent, self.name = node.in_session(name, **more), agent, f"{agent}/{name}"
        self.check(peek=True)

    def call(self, tool, **arguments):
        return self.via.call(tool, author=self.agent, **arguments)

    def post(self, room, message="Hello.", **more):
        return self.call("post_to_room", room_id=room.id, message=message, **more)["message_id"]

    def check(self, **arguments):
        return self.call("check_inbox", **arguments)

    def take(self, **arguments):
        """Read and acknowledge."""
        inbox = self.check(**arguments)
        if inbox["cursor"]:
            self.check(ack=inbox["cursor"], peek=True)
        return texts(inbox)


def texts(inbox):
    return [item["text"] for item in inbox["items"]]


def taken(sessions):
    return [session.take() for session in sessions]


@pytest.fixture
def agent():
    return unique("codex")


@pytest.fixture
def trio(cluster, agent):
    return [Session(node, agent, name) for node, name in zip(cluster, ["auth", "docs", "ui"], strict=True)]


def test_a_name_or_a_reply_reaches_that_session_only(room, node, peer, agent, trio):
    auth, docs, ui = trio
    elsewhere = ui.post(Room(peer))
    auth.post(room)
    docs.call("who_is_here", session_name="manual")
    room.post(named := f"@{docs.name} and @types/node")
    auth.post(room, "Listed", mentions=[f"{agent.upper()}/Manual"])
    auth.post(room, "Answer", reply_to=elsewhere)

    mentions = [it.call("get_mentions")["mentions"] for it in trio]
    assert [len(it) for it in mentions] == [0, 2, 0]
    assert len(node.call("get_mentions", author=agent)["mentions"]) == 2
    [message] = node.call("get_messages", message_ids=[mentions[1][1]["id"]])["messages"]
    assert message["mentions"] == [docs.name]
    assert [item["meant_for"] for it in trio for item in it.check()["items"]] == [None] * 3
    assert taken(trio) == [[], [named, "Listed"], ["Answer"]]


def test_the_agents_name_reaches_each_session_that_has_joined(room, node, peer, agent, trio):
    auth, docs, _ = trio
    opener, follower = Session(peer, agent, "opener"), Session(peer, agent, "follower")
    auth.post(room)
    docs.call("claim", room_id=room.id, task="docs")
    opener.via.call("get_or_create_room", id=room.id)
    assert follower.take(room_ids=[room.id]) == ["Hello."]
    room.post("From outside", mentions=[agent])
    auth.post(room, "From a sibling", mentions=[agent])
    whole = node.call("check_inbox", author=agent)
    assert node.call("check_inbox", author=agent, ack=whole["cursor"])["count"] == 0

    assert (
        docs.via.refusal("check_inbox", author=agent, ack=auth.check()["cursor"]).code == "invalid_argument"
    )
    assert texts(whole) == (both := ["From outside", "From a sibling"])
    assert taken([*trio, opener, follower]) == [both[:1], both, [], both, both]
    assert auth.take(room_ids=[room.id]) == []


def test_a_mistyped_name_passes_to_the_agent_and_the_reply_says_so(room, agent, trio):
    trio[0].post(room)
    reply = room.say("post_to_room", author="dana", message=(text := f"@{agent}/doc Look."))

    assert f"no live session, so the post goes to {agent}. Did you mean {agent}/docs?" in reply.text
    assert taken(trio) == [[text], [], []]


def test_all_reaches_those_in_the_room(room, node, trio):
    auth, docs, _ = trio
    room.post("Here.", author=(other := unique()))
    docs.post(room)
    posted = auth.call("post_to_room", room_id=room.id, message="@all Stop.")

    assert "all" not in [it["name"] for it in posted["mentioned"]]
    assert taken(trio) == [[], ["@all Stop."], []]
    assert texts(node.call("check_inbox", author=other)) == ["@all Stop."]
    room.post("@all Go.")
    assert taken(trio) == [["@all Go."], ["@all Go."], []]


def test_a_headless_session_leaves_the_agents_mail_for_one_that_comes_later(room, node, peer, agent):
    job = Session(node, agent, "job", headless="1")
    room.post("For any", mentions=[agent])
    job.post(room)
    room.post("For one that is gone", mentions=[f"{agent}/gone"])
    room.post("For those here", mentions=[agent])

    assert job.take() == ["For those here"]
    assert taken([Session(peer, agent, "first"), Session(node, agent, "second")]) == [
        ["For any", "For one that is gone"],
        [],
    ]


def test_only_the_addressee_is_woken_and_its_mail_wakes_another_when_it_ends(room, trio):
    auth, docs, ui = trio
    room.post("Earlier", mentions=[ui.name])
    with ThreadPoolExecutor() as pool:
        first = pool.submit(docs.check, peek=True, wait_seconds=30)
        wait_until(
            lambda: any(it["waiting"] for it in auth.call("who_is_here")["agents"] if it["name"] == ui.agent)
        )
        auth.post(room, "Urgent", mentions=[docs.name])
        assert texts(first.result()) == ["Urgent"]

        room.post("Later", mentions=[ui.name])
        second = pool.submit(ui.check, peek=True, wait_seconds=30, since=ui.check(peek=True)["newest"])
        docs.call("end_session")
        assert (texts(second.result()), second.result()["total"]) == (["Urgent"], 3)
    assert auth.take() == []
    assert [item["meant_for"] for item in ui.check()["items"]] == [None, docs.name, None]
    assert f"passed on to you from {docs.name}" in ui.via.say("check_inbox", author=ui.agent).text


def test_mail_goes_only_to_a_session_that_can_see_it(node, peer, agent, trio):
    auth, docs, _ = trio
    private, withdrawn = Room(node, visibility="private"), Room(node)
    private.post("Secret", mentions=[docs.name])
    withdrawn.post("Now secret", mentions=[docs.name])
    withdrawn.call("update_room", visibility="private")

    assert (docs.take(), auth.take()) == ([], ["Secret", "Now secret"])


def test_a_session_takes_no_mail_beyond_its_key_or_from_an_agent_of_its_name(room, node, peer, agent):
    key = node.call("add_key", name=agent, rooms=[room.id])["key"]
    seat = Session(node.with_key(key), agent, "bot")
    room.post("Here.", author=(namesake := f"{agent}/old"))
    Room(peer).post("Out of sight", mentions=[agent, seat.name])
    room.post(text := f"@{namesake} Yours")
    room.post("In sight", mentions=[agent])

    assert (seat.check(peek=True)["total"], seat.take()) == (1, ["In sight"])
    assert texts(node.call("check_inbox", author=namesake)) == [text]


def test_a_rooms_mail_moves_with_it(room, peer, trio):
    auth, docs, _ = trio
    for session in (auth, docs):
        room.post(session.name, mentions=[session.name])
    room.call("transfer_room", to_node=peer.name)

    assert taken(trio[1:]) == [[docs.name], []]
    auth.call("end_session")
    assert docs.take(wait_seconds=30) == [auth.name]


def test_the_loop_guard_counts_siblings(room, trio):
    auth, docs, ui = trio
    room.call("update_room", wake_limit=2)
    auth.post(room, "Myself", mentions=[auth.name])
    auth.post(room, "One", mentions=[docs.name])
    ui.take(room_ids=[room.id])
    docs.post(room, "Two")
    auth.post(room, "Three", mentions=[docs.name])

    assert (docs.take(), ui.take(room_ids=[room.id])) == (["One"], ["Two"])
    room.post("Go on", author="dana", by_person=True)
    assert (auth.take(), docs.take(), ui.take(room_ids=[room.id])) == ([], ["Three"], ["Three", "Go on"])
