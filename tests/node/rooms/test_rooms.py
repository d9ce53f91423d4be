from tests.support.nodes import unique
from tests.support.rooms import Room


def listed(node, **filters):
    return [room["id"] for room in node.call("list_rooms", **filters)["rooms"]]


def test_creating_a_room_again_changes_nothing(node):
    room = Room(node, topic="First")
    again = node.call("create_room", id=room.id, topic="Second", project="late")
    assert (again["created"], again["room"]["topic"], again["room"]["project"]) == (False, "First", "")


def test_joining_fills_only_empty_details_and_never_visibility(node):
    room = Room(node, topic="First")
    for number in range(7):
        room.post(f"m{number}")
    joined = node.call("get_or_create_room", id=room.id, topic="Second", project="My_App v2!")
    assert (joined["filled"], joined["room"]["topic"], joined["room"]["project"]) == (
        ["project"],
        "First",
        "my-app-v2",
    )
    assert [message["content"] for message in joined["messages"]] == ["m2", "m3", "m4", "m5", "m6"]
    assert (
        "It is public, not private" in node.say("get_or_create_room", id=room.id, visibility="private").text
    )


def test_a_template_supplies_what_the_caller_left_out(node):
    room = Room(node, template="bug", system_prompt="Mine.")
    assert (room.details()["tags"], room.details()["system_prompt"]) == (["bug", "investigation"], "Mine.")
    [opening] = room.call("get_messages")["messages"]
    assert (opening["author"], opening["message_type"]) == ("system", "thought")


def test_a_new_room_is_told_of_similar_ones(node):
    tag = unique("tag")
    twin = Room(node, tags=[tag])
    Room(node, tags=[tag]).call("signal_status", status="resolved")
    assert node.call("create_room", id=unique(), tags=[tag])["similar"] == [twin.id]


def test_related_rooms_link_back_on_any_node_and_may_be_absent(node, peer):
    near, far, absent = Room(node), Room(peer, topic="Far away"), unique()
    room = Room(node, related_rooms=[near.id, far.id, absent])
    assert room.details()["related_rooms"] == [near.id, far.id, absent]
    assert near.details()["related_rooms"] == far.details()["related_rooms"] == [room.id]
    assert "Far away" in room.say("read_room", include_related_summaries=True).text
    assert listed(node, related_to=absent) == [room.id]


def test_listing_filters_and_orders_by_activity(node):
    project, other = unique("project"), unique("project")
    first = Room(node, project=project, tags="Auth, api", topic="Token Überholung")
    second = Room(node, project=project, tags="authz")
    Room(node, project=other, tags="auth")
    assert listed(node, project=project) == [second.id, first.id]
    first.post("bump")
    assert listed(node, project=project) == [first.id, second.id]
    assert listed(node, project=project, limit=1, offset=1) == [second.id]
    assert listed(node, project=project, tag="auth") == [first.id]
    assert listed(node, project=project, search="überholung TOKEN") == [first.id]
    assert listed(node, project=project, search="nowhere authz") == [second.id]
    assert listed(node, project=project, project_not_in=[project]) == []
    assert listed(node, project=project, status="paused") == []
    assert "tags: Auth, api" in node.say("list_rooms", project=project, compact="false").text


def test_read_room_gives_the_pin_and_two_of_each_type(room):
    room.post("pinned", message_type="synthesis", pin=True)
    for number in range(3):
        room.post(f"d{number}", message_type="decision")
    room.post("a0", message_type="action")
    reading = room.call("read_room")
    assert reading["pinned"]["content"] == "pinned"
    assert [message["content"] for message in reading["messages"]] == ["a0", "d2", "d1"]
    assert [message["content"] for message in room.call("read_room", include_last_n=2)["messages"]] == [
        "d2",
        "a0",
    ]


def test_stats_count_and_report_missing_rooms_one_by_one(room):
    room.post("pinned", pin=True)
    for _ in range(5):
        room.post("later", author="codex", message_type="action")
    result = room.call("room_stats", room_ids=["no-such-room"])
    [stats] = result["rooms"]
    assert (stats["by_author"], stats["by_type"]) == ({"codex": 5, "claude": 1}, {"action": 5, "message": 1})
    assert [failure["item"] for failure in result["failures"]] == ["no-such-room"]
    assert "5 messages since. The pin may be stale" in room.say("room_stats").text


def test_resolving_clears_the_linter_flags_and_does_not_block_posts(node):
    room = Room(node, tags="mine,stale-plan,incoherent")
    room.call("signal_status", status="resolved")
    room.post("one more thing")
    assert (room.details()["tags"], room.details()["status"]) == (["mine"], "resolved")


def test_a_hash_before_a_room_id_is_decoration_unless_a_room_has_it(node, peer):
    plain = Room(node)
    assert peer.call("read_room", room_id=f"#{plain.id}")["room"]["id"] == plain.id
    for typed in (f"#{plain.id}", f" {plain.id} "):
        assert peer.call("get_or_create_room", id=typed)["room"]["id"] == plain.id
    hashed = Room(node, id=f"#{unique()}")
    Room(node, id=hashed.id[1:])
    assert peer.call("read_room", room_id=hashed.id)["room"]["id"] == hashed.id


def test_a_create_that_is_repeated_through_another_node_succeeds(node, peer):
    create = {"id": unique(), "request_id": "c1"}
    peer.call("create_room", **create)
    assert node.call("create_room", **create)["room"]["node"] == peer.name
    assert node.refusal("create_room", **create | {"request_id": "c2"}).code == "room_taken"
