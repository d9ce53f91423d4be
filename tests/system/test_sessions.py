from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_node.features.sessions.naming import short_name
from council_node.features.sessions.table import MOST_SESSIONS
from tests.support.nodes import Refused, unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until


@pytest.fixture
def agent():
    return unique("codex")


def post(caller, room, agent, **more):
    posted = caller.call("post_to_room", room_id=room.id, author=agent, message="Hello.", **more)
    [message] = room.node.call("get_messages", message_ids=[posted["message_id"]])["messages"]
    return message


def claim(caller, room, agent):
    try:
        return caller.call("claim", room_id=room.id, author=agent, paths=["src/auth/**"])
    except Refused:
        return None


def test_a_post_keeps_its_author_and_names_its_session(room, peer, agent):
    message = post(peer.in_session("Auth Fix"), room, agent)

    assert (message["author"], message["session"]) == (agent, f"{agent}/auth-fix")
    assert f"{agent}/auth-fix" in room.say("read_transcript").text
    assert post(peer, room, agent)["session"] is None


def test_a_name_keeps_vowels_that_are_written_as_marks(room, node, agent):
    session = node.in_session("हिन्दी")
    assert post(session, room, agent)["session"] == f"{agent}/हिन्दी"

    room.post(f"Over to @{agent}/हिन्दी.")

    assert len(session.call("check_inbox", author=agent)["items"]) == 1
    assert node.in_session("other").call("check_inbox", author=agent)["items"] == []


def test_a_sessions_name_is_no_author(room, node, agent):
    session = node.in_session("fix")
    post(session, room, agent)
    arguments = {"room_id": room.id, "author": f"{agent}/fix", "message": "Hello."}

    assert f"its agent's: {agent!r}" in session.refusal("post_to_room", **arguments).message


def test_a_name_that_is_taken_on_any_node_gets_a_suffix(room, node, peer, agent):
    first, second = (post(at.in_session("fix"), room, agent)["session"] for at in (node, peer))

    assert first == f"{agent}/fix"
    assert second.startswith(f"{agent}/fix-")


def test_exactly_one_of_an_agents_sessions_wins_a_claim(room, cluster, agent):
    sessions = [at.in_session(f"tree-{number}") for number, at in enumerate(cluster * 2)]
    with ThreadPoolExecutor(len(sessions)) as pool:
        claims = list(pool.map(lambda session: claim(session, room, agent), sessions))

    [(winner, held)] = [(session, held) for session, held in zip(sessions, claims, strict=True) if held]
    assert claim(winner, room, agent)["renewed"]
    for other in (room.node, *(session for session in sessions if session is not winner)):
        refused = other.refusal("release_claim", claim_id=held["claim_id"], author=agent)
        assert held["session"] in refused.message
    assert winner.call("release_claim", claim_id=held["claim_id"], author=agent)["was"] == "held"


def test_read_marks_and_request_ids_are_each_sessions_own(node, peer, agent):
    room = Room(node, project=(project := unique()))
    one, other = peer.in_session("one"), peer.in_session("other")
    ids = [post(session, room, agent, request_id="1")["id"] for session in (one, other, one)]
    one.call("mark_read", room_id=room.id, cursor=ids[1], agent=agent)

    def unread(caller):
        digest = caller.call("get_digest", project=project, unread_only=True, agent=agent, cluster_wide=True)
        return [it["room_id"] for it in digest["rooms"]]

    assert ids[0] == ids[2] != ids[1]
    assert (unread(one), unread(other), unread(peer)) == ([], [room.id], [room.id])
    reused = one.refusal("post_to_room", room_id=room.id, author=agent, message="Else.", request_id="1")
    assert "request_id '1' was" in reused.message


def test_ending_frees_its_claims_and_resuming_gives_back_only_its_name(room, node, peer, agent):
    leaver = peer.in_session("leaver", id=(id := unique()))
    held = claim(leaver, room, agent)

    assert leaver.call("end_session")["session"] == f"{agent}/leaver"
    assert claim(node.in_session("next"), room, agent)
    assert leaver.refusal("check_inbox", author=agent, peek=True).code == "session_ended"

    resumed = peer.in_session("renamed-folder", id=id)
    assert post(resumed, room, agent)["session"] == held["session"]
    assert not claim(resumed, room, agent)


def test_a_session_is_no_way_to_another_agents_name_or_session(room, node, agent):
    thief = unique("thief")
    keys = [node.call("add_key", name=name)["key"] for name in (agent, thief)]
    own, stolen = (node.with_key(key).in_session(f"{agent}/fix", id="same") for key in keys)
    held = claim(own, room, agent)

    assert post(stolen, room, thief)["session"].startswith(f"{thief}/")
    assert stolen.refusal("release_claim", claim_id=held["claim_id"]).code == "forbidden"
    stolen.call("end_session")
    assert node.in_session("fix", id="same").refusal("end_session", author=agent).code == "forbidden"
    assert claim(own, room, agent)["renewed"]


def test_one_session_too_many_is_refused_until_another_ends(node, agent):
    sessions = [node.in_session(str(number)) for number in range(MOST_SESSIONS + 1)]
    for session in sessions[:-1]:
        session.call("get_digest", agent=agent, project="none")

    assert "200 live sessions" in sessions[-1].refusal("check_inbox", author=agent).message
    sessions[0].call("end_session", author=agent)
    assert sessions[-1].call("check_inbox", author=agent)["count"] == 0


def test_an_overlong_header_is_refused(node):
    assert "Council-Session " in node.in_session("fix", id="x" * 300).refusal("list_rooms").message


def test_a_session_outlasts_a_restart_but_not_a_long_silence(nodes, agent):
    owner, laptop = nodes.mesh("owner", "laptop")
    room, other = Room(owner), Room(owner)
    session, rival = laptop.in_session("fix"), owner.in_session("rival")
    held = claim(session, room, agent)
    laptop.restart()
    laptop.wait_to_see(owner)
    assert claim(session, room, agent)["claim_id"] == held["claim_id"]

    laptop.env["COUNCIL_SESSION_SILENCE_SECONDS"] = "1"
    laptop.restart()
    wait_until(lambda: claim(rival, room, agent), "the silent session's claim to be freed")
    laptop.wait_to_see(owner)
    assert post(session, other, agent)["session"] == f"{agent}/fix"


@given(st.text())
def test_a_short_name_is_one_word_that_stays_as_it_is(wanted):
    short = short_name("codex", wanted)

    assert short_name("codex", short) == short
    assert not set(short) & set("/@ \n")
