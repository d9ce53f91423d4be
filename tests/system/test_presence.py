from concurrent.futures import ThreadPoolExecutor

from council_node.core.caller import OPERATOR
from council_node.core.transaction import Identity
from council_node.features.presence.registry import ACTIVITIES_KEPT, Presence
from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.support.waiting import wait_until


def agents(node, **arguments):
    return {agent["name"]: agent for agent in node.call("who_is_here", **arguments)["agents"]}


def states(posted):
    return {agent["name"]: (agent["state"], agent["nearest"]) for agent in posted["mentioned"]}


def test_an_agent_shows_everywhere_with_its_node_status_and_claims(cluster, room):
    _, birch, cedar = cluster
    ada = unique("ada")
    birch.call("who_is_here", author=ada, status="Fixing login")
    birch.call("claim", room_id=room.id, author=ada, paths=["src"])

    for seen in agents(cedar)[ada], agents(cedar, room_id=room.id)[ada]:
        assert (seen["node"], seen["status"], seen["waiting"]) == ("birch", "Fixing login", False)
        assert seen["last_active"]
        assert [claim["paths"] for claim in seen["claims"]] == [["src"]]
    assert agents(cedar, room_id=Room(birch).id) == {}
    assert "Fixing login" in room.say("who_is_here").text


def test_a_post_says_who_is_waiting_away_or_unknown(cluster, room):
    alder, birch, cedar = cluster
    waiter, absent, keyed = unique("waiter"), unique("absent"), unique("keyed")
    Room(birch).post("Hello.", author=absent)
    alder.call("add_key", name=keyed)
    post = {"author": "ada", "message": f"@{waiter} @{absent}x `@code` @ada", "request_id": "1"}
    post |= {"room_id": room.id, "mentions": [absent.upper(), keyed]}

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(cedar.call, "check_inbox", author=waiter, wait_seconds=30)
        wait_until(lambda: agents(alder).get(waiter, {}).get("waiting"), "the wait to begin")
        posted = birch.call("post_to_room", **post)
        assert waiting.result()["count"] == 1

    assert states(posted) == {
        absent.upper(): ("away", None),
        keyed: ("away", None),
        waiter: ("waiting", None),
        f"{absent}x": ("unknown", absent),
    }
    retried = birch.say("post_to_room", **post)
    assert retried.footer["message_id"] == posted["message_id"]
    assert f"is unknown. Did you mean {absent}?" in retried.text


def test_a_post_says_what_its_author_has_not_read(room):
    def unread(**more):
        posted = room.call("post_to_room", author="ada", message="Mine.", **more)
        return posted["unread"], posted["unread_after"]

    first = room.post("One.", author="ada")
    room.post("Two.", author="bo")
    assert unread() == (1, first[:8])
    assert unread() == (0, None)
    room.call("mark_read", agent="Ada", cursor=first)
    room.post("Three.", author="bo")
    assert "2 messages that you have not" in room.say("post_to_room", author="ada", message="Hm.").text
    assert unread(mark_read_self=True) == (2, first[:8])
    assert unread() == (0, None)


def test_activity_in_a_private_room_never_shows_on_a_peer(node, peer, room):
    secret, spy = Room(node, visibility="private"), unique("spy")
    secret.post("Hush.", author=spy)
    secret.call("who_is_here", author=spy, status="Plotting")

    assert agents(node)[spy]["status"] == "Plotting"
    assert spy not in agents(peer)
    for target in room, Room(peer):
        posted = peer.call("post_to_room", room_id=target.id, author="ada", message=f"@{spy} @{spy}x")
        assert [state for state, nearest in states(posted).values() if nearest != spy] == ["unknown"] * 2


def test_limited_callers_learn_only_of_agents_in_their_rooms(node, peer):
    room, inside, outside = Room(node, anonymous_read=True), unique("in"), unique("out")
    room.post("Here.", author=inside)
    Room(peer).post("There.", author=outside)
    for name in inside, outside:
        peer.call("who_is_here", author=name, status="Busy elsewhere")
    limited = node.with_key(node.call("add_key", name=unique("seat"), rooms=[room.id])["key"])

    assert {name: agent["status"] for name, agent in agents(limited).items()} == {inside: ""}
    posted = limited.call("post_to_room", room_id=room.id, message=f"@{inside} @{outside}")
    assert states(posted)[inside] == ("away", None)
    assert states(posted)[outside] in (("unknown", None), ("unknown", inside))
    assert limited.refusal("who_is_here", author=inside, status="Gone").code == "forbidden"


def test_a_hooks_look_is_not_the_agents(node):
    name = unique("idle")
    node.call("check_inbox", author=name, peek=True)
    assert name not in agents(node)
    node.call("check_inbox", author=name)
    assert name in agents(node)


def test_presence_is_bounded_and_keeps_whoever_waits():
    presence = Presence(Identity("a1", "alder"))
    with presence.waiting(OPERATOR, "patient"):
        for number in range(ACTIVITIES_KEPT + 10):
            presence.note(OPERATOR, f"agent-{number}")
        traces = presence.outside_rooms()

    assert len(traces) == ACTIVITIES_KEPT + 1
    assert [trace.name for trace in traces if trace.waiting] == ["patient"]
    assert not any(trace.waiting for trace in presence.outside_rooms())
