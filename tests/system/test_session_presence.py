"""Who is here, when an agent has several sessions."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until


@pytest.fixture
def agent():
    return unique("codex")


def entries(caller, agent, **arguments):
    """The agent's entries, by the short name of their session."""
    listed = [it for it in caller.call("who_is_here", **arguments)["agents"] if it["name"] == agent]
    return {it["session"] and it["session"].removeprefix(f"{agent}/"): it for it in listed}


def test_each_session_has_its_own_entry_until_it_ends(cluster, room, agent):
    alder, birch, cedar = cluster
    one = birch.in_session("one", folder="/src/shop one", branch="fix/login")
    two = cedar.in_session("two")
    one.call("who_is_here", author=agent, status="Fixing login")
    one.call("claim", room_id=room.id, author=agent, paths=["src"])
    two.call("check_inbox", author=agent, peek=True)

    def facts(entry):
        keys = "node", "folder", "branch", "state", "status", "you"
        return *(entry[key] for key in keys), len(entry["claims"])

    assert {name: facts(it) for name, it in entries(alder, agent).items()} == {
        "one": ("birch", "/src/shop one", "fix/login", "working", "Fixing login", False, 1),
        "two": ("cedar", None, None, "away", "", False, 0),
    }
    assert {name: it["you"] for name, it in entries(two, agent).items()} == {"one": False, "two": True}
    line = f"**{agent}/one** (you) [birch]: working, in /src/shop one, branch fix/login · Fixing login"
    assert line in one.say("who_is_here", room_id=room.id).text

    one.call("end_session", author=agent)
    assert list(entries(alder, agent)) == ["two"]
    alder.call("who_is_here", author=agent)
    assert set(entries(alder, agent)) == {None, "two"}


def test_looking_into_a_room_joins_it_once(room, peer, agent):
    inside, outside = peer.in_session("inside"), peer.in_session("outside")
    outside.call("who_is_here", author=agent)

    with room.node.http.stream("GET", "/api/v1/events", params={"room": room.id}) as events:
        lines = events.iter_lines()
        next(line for line in lines if "ready" in line)
        for _ in range(2):
            assert list(entries(inside, agent, room_id=room.id, author=agent)) == ["inside"]
        room.post("Done.")
        before = iter(lambda: "message.posted" in (line := next(lines)) or line, True)
        assert sum("session.joined" in line for line in before) == 1


def test_a_renamed_session_holds_its_claims_under_the_new_name(room, node, peer, agent):
    session, sibling = peer.in_session("old"), node.in_session("taken")
    wanted = {"room_id": room.id, "author": agent, "task": "login"}
    session.call("claim", **wanted)
    sibling.call("who_is_here", author=agent)

    reply = session.say("who_is_here", session_name="Taken")
    name = reply.footer["session"]

    assert name.startswith(f"{agent}/taken-")
    assert f"Your session is now {name}." in reply.text
    assert name in sibling.refusal("claim", **wanted).message
    [entry] = entries(node, agent, room_id=room.id).values()
    assert [entry["session"], entry["claims"][0]["session"]] == [name, name]
    assert "no session to rename" in node.refusal("who_is_here", author=agent, session_name="new").message


def test_a_limited_key_sees_only_its_rooms_sessions_and_not_where_they_work(room, node, peer, agent):
    inside, outside = (peer.in_session(name, folder="/src", branch="main") for name in ("inside", "outside"))
    inside.call("who_is_here", author=agent, room_id=room.id)
    inside.call("who_is_here", status="Busy elsewhere")
    outside.call("who_is_here", author=agent, room_id=Room(peer).id)
    limited = node.with_key(node.call("add_key", name=unique("seat"), rooms=[room.id])["key"])

    for seen in entries(limited, agent), entries(limited, agent, room_id=room.id):
        assert {name: (it["folder"], it["branch"], it["status"]) for name, it in seen.items()} == {
            "inside": (None, None, "")
        }


def test_a_sessions_work_in_a_private_room_never_shows_on_a_peer(node, peer, agent):
    secret, session = Room(node, visibility="private"), node.in_session("spy")
    session.call("claim", room_id=secret.id, author=agent, task="plot")
    session.call("who_is_here", room_id=secret.id, status="Plotting")

    here, there = (entries(at, agent)["spy"] for at in (node, peer))
    assert (here["status"], len(here["claims"])) == ("Plotting", 1)
    assert (there["status"], there["claims"], there["last_active"]) == ("", [], None)


def test_a_session_whose_hook_waits_is_waiting_between_polls_too(node, peer, agent):
    session = peer.in_session("idle")
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(session.call, "check_inbox", author=agent, peek=True, wait_seconds=1)
        wait_until(lambda: entries(node, agent).get("idle", {}).get("waiting"), "the wait to begin")
        poll.result()

    entry = entries(node, agent)["idle"]
    assert (entry["state"], entry["last_active"]) == ("waiting", None)


def test_a_posts_reply_speaks_of_the_sessions_that_get_it(node, peer, room, agent):
    idle, busy, author = peer.in_session("idle"), peer.in_session("busy"), node.in_session("author")
    busy.call("who_is_here", author=agent, room_id=room.id)

    def states(text, where=room, caller=author, by=agent):
        text = text.replace("~", agent)
        mentioned = caller.call("post_to_room", room_id=where.id, author=by, message=text)["mentioned"]
        return {it["name"].replace(agent, "~"): it["nearest"] or it["state"] for it in mentioned}

    def while_idle_waits(*post):
        since = idle.call("check_inbox", author=agent, peek=True)["newest"]
        with ThreadPoolExecutor() as pool:
            pool.submit(idle.call, "check_inbox", author=agent, peek=True, since=since, wait_seconds=30)
            wait_until(lambda: entries(node, agent)["idle"]["waiting"], "the wait to begin")
            found = states(*post)
            states("@~/idle Wake up.")
        return found

    assert while_idle_waits("@~/idle @~/busy @~/author @~/bsy") == {
        "~/idle": "waiting",
        "~/busy": "away",
        "~/bsy": f"{agent}/busy",
    }
    assert while_idle_waits("@~") == {"~": "away"}
    assert while_idle_waits("@~", Room(node)) == {"~": "waiting"}
    assert states("@all") == {"~/busy": "away"}

    seat = unique("seat")
    limited = node.with_key(node.call("add_key", name=seat, rooms=[room.id])["key"])
    seen = states("@~/busy @~/idle", room, limited, seat)
    assert seen["~/busy"] == "away"
    assert seen["~/idle"] not in ("waiting", "away", f"{agent}/idle")


def test_a_messages_session_is_named_wherever_its_author_is(node, agent):
    room, name = Room(node, project=(project := unique())), f"{agent}/fix"
    node.in_session("fix").call("post_to_room", room_id=room.id, author=agent, message="Hello.")

    assert name in node.http.get(f"/rooms/{room.id}/export").text
    assert name in node.say("get_digest", project=project).text
    assert name in node.say("get_news", reader="human").text
    assert name in node.cli("read", room.id).stdout
    room.call("archive_room")
    assert name in room.say("read_archive").text


@pytest.mark.slow
def test_sessions_are_listed_while_their_node_is_down_and_when_it_is_back(nodes, agent):
    alder, birch = nodes.mesh("alder", "birch")
    birch.in_session("fix", branch="main").call("who_is_here", author=agent)

    def standing():
        entry = entries(alder, agent)["fix"]
        return entry["node"], entry["state"], entry["branch"]

    birch.stop()
    assert standing() == ("birch", "unreachable", None)
    birch.start()
    wait_until(lambda: standing() == ("birch", "away", "main"), "its node to answer")
