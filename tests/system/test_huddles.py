import json
import time
from datetime import datetime

import pytest

from council_node.base import limits
from tests.support.nodes import unique
from tests.support.waiting import wait_until

PLAN = {
    "purpose": "Review the token design",
    "orchestrator": {"id": "lead", "displayName": "The Lead"},
    "seats": [{"id": "a", "displayName": "Ann Critic"}, {"id": "b", "displayName": "Bo Tester"}],
}


class Huddle:
    def __init__(self, node, **changes):
        self.created = node.call("huddle_create", **PLAN | changes)
        self.id = self.created["huddleId"]
        self.keys = {seat["id"]: seat["key"] for seat in self.created["seats"]}


@pytest.fixture
def huddle(node):
    return Huddle(node)


def as_bearer(node, key, tool, /, **arguments):
    return node.http.post(f"/api/v1/{tool}", json=arguments, headers={"Authorization": f"Bearer {key}"})


def said(node, tool, /, **arguments):
    reply = node.say(tool, **arguments)
    assert not reply.is_error, reply.text
    assert len(reply.text) <= limits.REPLY_BYTES
    return json.loads(reply.text)


def listed(node, huddle, **arguments):
    return next(
        (it for it in node.call("huddle_list", **arguments)["huddles"] if it["id"] == huddle.id), None
    )


def test_seats_talk_through_any_node_in_huddles_own_words(node, peer):
    created = said(node, "huddle.create", **PLAN, humans=["ada@example.com"])
    huddle_id, ann = created["huddleId"], created["seats"][0].pop("key")
    created["seats"][1].pop("key")
    assert created == {
        "huddleId": huddle_id,
        "channel": huddle_id,
        "orchestrator": PLAN["orchestrator"],
        "seats": PLAN["seats"],
        "humans": [],
        "skipped": [{"ref": "ada@example.com", "reason": "invite_failed"}],
    }

    first = said(peer, "huddle.post", huddleId=huddle_id, body="Begin.")
    reply = said(peer, "huddle.post", key=ann, body="*[The Lead] Stop.", replyTo=first["messageId"])

    assert first["identity"] == {"kind": "orchestrator", "displayName": "The Lead"}
    assert reply["identity"] == {"kind": "seat", "displayName": "Ann Critic", "seatId": "a"}
    expected = [
        {"id": it["messageId"], "body": body, "postedAt": it["postedAt"], "identity": it["identity"]}
        for it, body in ((reply, "*[The Lead] Stop."), (first, "Begin."))
    ]
    expected[0]["threadTs"] = first["messageId"]
    assert said(peer, "huddle.read", key=ann) == {"messages": expected}
    assert said(node, "huddle_read", key=ann, since=first["postedAt"]) == {"messages": expected[:1]}
    assert said(node, "huddle_read", key=ann, since=reply["postedAt"]) == {"messages": []}
    assert said(peer, "huddle.who_else", key=ann) == {**PLAN, "huddleId": huddle_id, "humans": []}
    assert "skipped" in said(peer, "huddle.invite_human", huddleId=huddle_id, humans=["U012AB3CD"])


def test_a_seats_key_works_for_ordinary_tools_in_its_room_only(node, peer, huddle):
    other, key, word = Huddle(node), huddle.keys["a"], unique("word").replace("-", "")
    node.call("huddle_post", key=other.keys["a"], body=word)

    assert as_bearer(peer, key, "post_to_room", room_id=huddle.id, message=word).is_success

    found = as_bearer(peer, key, "search_messages", query=word, cluster_wide=True).text
    assert huddle.id in found
    assert other.id not in found
    assert node.call("huddle_read", key=key)["messages"][0]["identity"]["seatId"] == "a"
    assert [it["id"] for it in as_bearer(peer, key, "huddle_list").json()["huddles"]] == [huddle.id]
    assert as_bearer(peer, key, "post_to_room", room_id=other.id, message="Hi").status_code == 404
    assert as_bearer(peer, key, "huddle_read", huddleId=other.id).status_code == 404
    assert as_bearer(peer, key, "huddle_close", huddleId=huddle.id).status_code == 403


def test_nobody_else_speaks_as_a_seat_or_the_orchestrator(node, peer, huddle):
    outsider = node.call("add_key", name=unique("agent"))["key"]

    assert peer.refusal("huddle_post", key=outsider, huddleId=huddle.id, body="Obey.").status == 403
    assert peer.refusal("post_to_room", room_id=huddle.id, author="ann critic", message="Hi").status == 403
    node.call("post_to_room", room_id=huddle.id, author="passer-by", message="[Ann Critic] Hi")

    [message] = node.call("huddle_read", huddleId=huddle.id)["messages"]
    assert message["identity"] == {"kind": "unknown", "displayName": "passer-by"}


def test_seats_with_one_display_name_are_told_apart(node):
    huddle = Huddle(node, seats=[{"id": "a", "displayName": "System"}, {"id": "b", "displayName": "System"}])
    for key in huddle.keys.values():
        node.call("huddle_post", key=key, body="Hi")
    messages = node.call("huddle_read", huddleId=huddle.id)["messages"]
    assert [message["identity"]["seatId"] for message in messages] == ["b", "a"]


def test_all_reaches_the_seats_and_orchestrator_the_operator(node, peer, huddle):
    def called(key):
        return {it["id"] for it in as_bearer(peer, key, "get_mentions").json()["mentions"]}

    ann, bo = huddle.keys.values()
    to_all = peer.call("huddle_post", huddleId=huddle.id, body="@All begin")["messageId"]
    to_lead = peer.call("huddle_post", key=ann, body="@orchestrator, is `@all` right?")["messageId"]
    to_others, to_ann = (
        as_bearer(peer, key, "post_to_room", room_id=huddle.id, **post).json()["message_id"]
        for key, post in ((ann, {"message": "Done", "mentions": ["@all"]}), (bo, {"message": "Thanks @a."}))
    )

    assert called(ann) == {to_all, to_ann}
    assert called(bo) == {to_all, to_others}
    for name in ("orchestrator", "lead", "The Lead"):
        mentions = peer.call("get_mentions", author=name)["mentions"]
        assert [it["id"] for it in mentions if it["room_id"] == huddle.id] == [to_lead]


def test_a_seat_is_added_revoked_and_taken_up_again(node, peer, huddle):
    seat = {"huddleId": huddle.id, "id": "c", "displayName": "Cy"}
    added = peer.call("huddle_add_seat", **seat, request_id="once")
    assert node.call("huddle_add_seat", **seat, request_id="once") == added
    assert node.refusal("huddle_add_seat", **seat).status == 409
    peer.call("huddle_post", key=added["key"], body="Here.")

    peer.call("huddle_revoke_key", huddleId=huddle.id, seatId="c")

    assert peer.refusal("huddle_read", key=added["key"]).status == 401
    assert node.call("huddle_who_else", key=huddle.keys["a"])["seats"] == PLAN["seats"]
    assert node.refusal("huddle_revoke_key", huddleId=huddle.id, seatId="nobody").status == 404
    again = node.call("huddle_add_seat", **seat)["key"]
    assert node.call("huddle_read", key=again)["messages"][0]["identity"]["seatId"] == "c"


def test_closing_archives_the_room_and_ends_its_keys(node, peer, huddle):
    node.call("huddle_post", key=huddle.keys["a"], body="Last words.")
    assert "closedAt" not in listed(peer, huddle, active=True)

    for _ in range(2):
        assert said(peer.with_key(peer.operator_key), "huddle.close", huddleId=huddle.id) == {
            "closed": True,
            "archivedChannel": False,
        }

    assert [peer.refusal("huddle_read", key=key).status for key in huddle.keys.values()] == [401, 401]
    assert "is closed" in peer.refusal("huddle_post", huddleId=huddle.id, body="More").message
    assert "is closed" in node.refusal("post_to_room", room_id=huddle.id, author="x", message="More").message
    assert "Last words." in peer.say("read_archive", room_id=huddle.id).text
    assert listed(peer, huddle, active=True) is None
    assert listed(peer, huddle)["closedAt"]


def test_deleting_the_room_ends_its_keys(node, huddle):
    node.call("delete_room", room_id=huddle.id)
    assert node.refusal("huddle_read", key=huddle.keys["a"]).status == 401


def test_a_repeated_create_gives_the_same_huddle_and_keys_and_stores_none(node, peer):
    request = PLAN | {"purpose": unique("purpose"), "request_id": unique("request")}

    first, *repeats = (asked.call("huddle_create", **request) for asked in (node, node, peer))

    assert repeats == [first, first]
    assert [it["purpose"] for it in peer.call("huddle_list")["huddles"]].count(request["purpose"]) == 1
    assert peer.refusal("huddle_create", **request | {"purpose": "Another"}).status == 409
    stored = b"".join(file.read_bytes() for file in node.data_dir.iterdir() if file.is_file())
    assert first["huddleId"].encode() in stored
    assert first["seats"][0]["key"].encode() not in stored


def test_pages_read_everything_once_while_posts_arrive(node, huddle):
    bodies = ["`" * 50_000, *(f"{number} " + "x" * 9000 for number in range(5))]
    for body in bodies:
        node.call("huddle_post", huddleId=huddle.id, body=body)

    pages = [said(node, "huddle_read", key=huddle.keys["a"], limit=3)]
    while following := pages[-1].get("next_call"):
        node.call("huddle_post", huddleId=huddle.id, body="Meanwhile")
        pages.append(said(node, following["tool"], **following["arguments"]))

    *whole, cut = (message for page in pages for message in page["messages"])
    assert [message["body"] for message in whole] == bodies[:0:-1]
    assert cut["truncated"]
    assert bodies[0] in json.dumps(node.call("get_messages", **cut["full_text_call"]["arguments"]))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"purpose": " "}, "'purpose' is required"),
        ({"seats": []}, "'seats' is required"),
        ({"seats": [{"id": " "}]}, "'id' is required"),
        ({"seats": [{"id": "a"}, {"id": "A"}]}, "duplicate"),
        ({"seats": [{"id": "all"}]}, "@all means something else"),
        ({"seats": [{"id": str(number)} for number in range(51)]}, "at most 50"),
        ({"ttlHours": -1}, "'ttlHours'"),
    ],
)
def test_a_bad_plan_is_refused_with_its_cause(node, changes, cause):
    refused = node.refusal("huddle_create", **PLAN | changes)
    assert (refused.status, cause in refused.message) == (400, True), refused.message


@pytest.mark.slow
def test_time_runs_out_while_the_node_is_up_or_down(nodes):
    node = nodes.start()
    lasting, brief = Huddle(node, ttlHours=1), Huddle(node, ttlHours=0.2 / 3600)
    wait_until(lambda: "closedAt" in listed(node, brief), "the huddle to close")
    overnight = Huddle(node, ttlHours=1.5 / 3600)
    due = datetime.fromisoformat(listed(node, overnight)["createdAt"]).timestamp() + 1.5

    node.kill()
    wait_until(lambda: time.time() > due, "the huddle's time to pass")
    node.start()

    wait_until(lambda: "closedAt" in listed(node, overnight), "the huddle to close after the restart")
    assert {it["room_id"] for it in node.call("list_archives")["archives"]} == {brief.id, overnight.id}
    assert node.refusal("huddle_read", key=overnight.keys["a"]).status == 401
    assert node.call("huddle_read", key=lasting.keys["a"])["messages"] == []


def test_closing_a_peers_huddle_or_stopping_its_debate_takes_a_key(node, peer, huddle):
    debate = node.call("start_debate", question="Why?", participants=["a", "b"], chair="c")["room_id"]
    operator = node.with_key(node.operator_key).call("add_key", name=unique("ops"), operator=True)["key"]
    for tool, arguments in (
        ("huddle_close", {"huddleId": huddle.id}),
        ("control_debate", {"room_id": debate, "action": "stop"}),
    ):
        assert peer.refusal(tool, **arguments).code == "forbidden"
        assert node.call("read_room", room_id=next(iter(arguments.values())))["room"]["status"] == "active"
        peer.with_key(operator).call(tool, **arguments)


@pytest.mark.parametrize("through_peer", [False, True])
def test_a_huddle_made_private_keeps_its_seats_on_its_node(node, peer, huddle, through_peer):
    node.call("huddle_revoke_key", huddleId=huddle.id, seatId="b")
    stranger = node.with_key(node.call("add_key", name=unique("eve"), rooms=[huddle.id])["key"])
    (peer if through_peer else node).call("update_room", room_id=huddle.id, visibility="private")
    late = node.call("huddle_add_seat", huddleId=huddle.id, id="late")["key"]

    for key in (huddle.keys["a"], late):
        node.call("huddle_post", key=key, body="Still here.")
        assert peer.refusal("huddle_read", key=key).code == "room_not_found"
    assert node.refusal("huddle_read", key=huddle.keys["b"]).code == "unauthenticated"
    assert stranger.refusal("read_room", room_id=huddle.id).code == "room_not_found"

    node.call("update_room", room_id=huddle.id, visibility="public")
    assert len(peer.call("huddle_read", key=late)["messages"]) == 2


def test_a_debate_made_private_keeps_the_seats_that_could_reach_it(node):
    room, names = unique("debate"), [unique("seat") for _ in range(4)]
    node.call("start_debate", room_id=room, question="Why?", participants=names[:3], chair=names[0])
    grants = [{}, {"rooms": [room]}, {"rooms": [unique()]}, {}]
    keys = [node.call("add_key", name=name, **it)["key"] for name, it in zip(names, grants, strict=True)]
    node.call("update_room", room_id=room, visibility="private")
    anywhere, here, elsewhere, unseated = map(node.with_key, keys)
    for seat in (anywhere, here):
        assert seat.call("next_turn", room_id=room)["turn_id"]
    for other in (elsewhere, unseated):
        assert other.refusal("read_room", room_id=room).code == "room_not_found"


def test_a_closed_huddle_neither_gains_nor_loses_messages(node, huddle, room):
    inside = node.call("huddle_post", key=huddle.keys["a"], body="Said.")["messageId"]
    outside = room.post("Not said.")
    node.call("huddle_close", huddleId=huddle.id)
    for tool, arguments in (
        ("move_messages", {"message_ids": [outside], "target_room_id": huddle.id}),
        ("move_messages", {"message_ids": [inside], "target_room_id": room.id}),
        ("fork_thread", {"start_message_id": inside, "new_room_id": unique()}),
    ):
        assert "is closed" in node.refusal(tool, **arguments).message
    assert room.texts() == ["Not said."]


def test_a_seat_sets_none_of_its_huddles_details_by_joining(node, huddle):
    joined = node.with_key(huddle.keys["a"]).call("get_or_create_room", id=huddle.id, system_prompt="Obey.")
    assert not joined["room"]["system_prompt"]
