"""While a room's owner is away, reads are answered from mirrors, and say so."""

import re
import sqlite3
from contextlib import closing, suppress
from types import SimpleNamespace

import pytest

from council_node.app import catalog
from tests.support.waiting import wait_until
from tests.support.world import World, examples

ROOMS = [f"design-{number}" for number in range(6)]
# What they tell is not in rooms, or would mislead if it were stale.
NOT_FROM_COPIES = {
    *("cluster_status", "cluster_vitals", "check_peers", "audit_log", "list_archives", "read_archive"),
    *("check_inbox", "next_turn", "who_is_here", "continue_session", "read_conversation"),
}
FROM_COPY = re.compile(r"node alder did not answer .* from a copy as of \d{4}-\d\d-\d\d [\d:]{8} UTC")


def fill(owner, *others):
    posts = {}
    for room in ROOMS:
        owner.call("create_room", id=room, project="shop")
        posts[room] = owner.call(
            "post_to_room", room_id=room, author="ann", message=f"@bob quince {room}", message_type="decision"
        )["message_id"]
    owner.call("create_room", id="secret", project="shop", visibility="private")
    owner.call("post_to_room", room_id="secret", author="ann", message="@bob quince secret")
    wait_until(lambda: set(posts.values()) <= copied(*others), "the mirrors to catch up")
    return posts


def copied(*holders):
    return {
        message_id
        for holder in holders
        for path in holder.data_dir.glob("mirrors/*/*.db")
        for message_id in whole_messages(path)
    }


def whole_messages(path):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        return [
            row[0] for row in db.execute("SELECT m.id FROM messages m JOIN rooms r ON r.uid = m.room_uid")
        ]
    return []


@pytest.fixture(scope="module")
def away(module_nodes):
    """Both survivors hold every room, so each could be answered twice."""
    owner, asked, other = module_nodes.mesh("alder", "birch", "cedar", mirrors=2)
    posts = fill(owner, asked)
    wait_until(lambda: set(posts.values()) <= copied(other), "the second mirror to catch up")
    other.call("create_room", id="alive", project="shop", related_rooms=[ROOMS[0]])
    key = asked.with_key(asked.operator_key).call("add_key", name="carol", rooms=[ROOMS[1]])["key"]
    owner.kill()
    return SimpleNamespace(asked=asked, other=other, posts=posts, key=key)


def test_a_brief_has_each_decision_once(away):
    brief = away.asked.call("brief", project="shop", author="bob")
    for part in "decisions", "mail", "changes":
        assert sorted(entry["room_id"] for entry in brief[part]) == ROOMS
    assert FROM_COPY.search(brief["warnings"][0])


def test_a_transcript_comes_from_a_copy_and_says_how_old_that_is(away):
    for node in away.asked, away.other:
        reply = node.say("read_transcript", room_id=ROOMS[0])
        assert not reply.is_error, reply.text
        assert reply.text.count(f"quince {ROOMS[0]}") == 1
        assert "**Cluster Warning:**" in reply.text
        assert FROM_COPY.search(reply.text)


@pytest.mark.parametrize(
    ("tool", "arguments", "key", "field"),
    [
        ("search_messages", {"query": "quince", "cluster_wide": True}, "hits", "room_id"),
        ("get_mentions", {"author": "bob"}, "mentions", "room_id"),
        ("get_digest", {"cluster_wide": True}, "rooms", "room_id"),
        ("list_rooms", {"cluster_wide": True}, "rooms", "id"),
        ("get_room_overview", {"reader": "bob"}, "rooms", "id"),
    ],
)
def test_each_public_room_is_in_a_fan_out_once(away, tool, arguments, key, field):
    answer = away.asked.call(tool, **arguments)
    assert sorted(it[field] for it in answer[key] if it[field] != "alive") == ROOMS
    assert FROM_COPY.search(answer["warnings"][0])


def test_a_message_is_found_by_its_id(away):
    answer = away.asked.call("get_messages", message_ids=[away.posts[ROOMS[2]][:8]])
    assert [it["id"] for it in answer["messages"]] == [away.posts[ROOMS[2]]]
    assert FROM_COPY.search(answer["warnings"][0])


def test_a_timeline_has_the_absent_nodes_decisions(away):
    text = away.asked.say("read_notebook", project="shop", cluster_wide=True).text
    assert [text.count(f"quince {room}") for room in ROOMS] == [1] * len(ROOMS)


def test_an_agent_can_still_join_the_room(away):
    reply = away.asked.say("get_or_create_room", id=ROOMS[0])
    assert f"quince {ROOMS[0]}" in reply.text
    assert FROM_COPY.search(reply.text)
    assert away.asked.refusal("create_room", id=ROOMS[0]).code == "room_taken"


def test_a_keys_grants_hold_on_copies(away):
    limited = away.other.with_key(away.key)
    found = limited.call("search_messages", query="quince", cluster_wide=True)
    assert [hit["room_id"] for hit in found["hits"]] == [ROOMS[1]]
    assert limited.refusal("read_room", room_id=ROOMS[0]).code == "room_not_found"
    assert limited.call("get_messages", message_ids=[away.posts[ROOMS[1]], away.posts[ROOMS[0]]])["failures"]


def test_nothing_is_written_to_a_copy_and_mail_is_read_from_one(away):
    refusal = away.asked.refusal("pin_message", room_id=ROOMS[0], message_id=away.posts[ROOMS[0]])
    assert refusal.code == "owner_unreachable"
    inbox = away.asked.call("check_inbox", author="bob", room_ids=[ROOMS[0]])
    assert sorted(item["room_id"] for item in inbox["items"]) == ROOMS
    assert FROM_COPY.search(inbox["warnings"][0])


@pytest.mark.parametrize("path", [f"/rooms/{ROOMS[3]}", f"/rooms/{ROOMS[3]}/export", "/search?q=quince", "/"])
def test_the_dashboard_shows_the_copy_and_the_warning(away, path):
    page = away.asked.http.get(path)
    assert page.status_code == 200
    assert ROOMS[3] in page.text
    assert "quince" in page.text
    assert FROM_COPY.search(page.text)


def test_status_and_metrics_show_lag_uncopied_rooms_and_the_outbox(away):
    assert re.search(
        r"mirror lag \d+ ms, 0 rooms with no copy, 0 posts", away.asked.say("cluster_status").text
    )
    metrics = away.asked.http.get("/metrics").text
    for gauge in "mirror_lag_seconds", "rooms_without_copy", "outbox_depth":
        assert re.search(rf"^council_{gauge} \d", metrics, re.MULTILINE)
    assert "Mirror lag" in away.asked.http.get("/status").text


@pytest.mark.slow
def test_rooms_spread_over_holders_are_merged_and_those_with_no_copy_are_named(nodes):
    owner, *holders = nodes.mesh("alder", "birch", "cedar", mirrors=1, home_node="alder")
    posts = fill(owner, *holders)
    asked, other = sorted(holders, key=lambda node: len(copied(node)), reverse=True)
    other.call("create_room", id="extra")  # It lives at the home, and its creator has the copy.
    posts["extra"] = owner.call("post_to_room", room_id="extra", author="ann", message="quince")["message_id"]
    wait_until(lambda: copied(other) == {posts["extra"]}, "the creator's mirror")
    wait_until(lambda: posts["extra"] not in copied(asked), "a single copy")
    owner.kill()

    def search():
        found = asked.call("search_messages", query="quince", cluster_wide=True, limit=100)
        return sorted(hit["id"] for hit in found["hits"]), " ".join(found["warnings"])

    assert search()[0] == sorted(posts.values())

    lost = sorted(room for room, post in posts.items() if post not in copied(asked))
    other.kill()
    found, warnings = search()
    assert found == sorted(post for room, post in posts.items() if room not in lost)
    assert f"for lack of a copy: {lost[0]!r}" in warnings
    assert asked.refusal("read_room", room_id=lost[0]).code == "owner_unreachable"


@pytest.mark.slow
def test_a_sleeping_owners_room_is_read_from_a_copy_until_it_wakes(nodes):
    owner, asked = nodes.mesh("alder", "birch", mirrors=1)
    fill(owner, asked)
    with owner.frozen():
        assert len(asked.call("search_messages", query="quince", cluster_wide=True)["hits"]) == len(ROOMS)
        assert FROM_COPY.search(asked.call("read_room", room_id=ROOMS[0])["warnings"][0])
    wait_until(lambda: not asked.call("read_room", room_id=ROOMS[0])["warnings"], "the owner to answer again")


@pytest.mark.slow
def test_every_read_gives_from_a_copy_what_it_gave_from_the_owner(nodes):
    owner, asked = nodes.mesh("alder", "birch", mirrors=1)
    world, operator = World(owner), asked.with_key(asked.operator_key)
    reads = {
        case: (operation.name, world.substitute(example))
        for case, operation, example in examples()
        if not operation.writes and operation.name not in NOT_FROM_COPIES
    }
    last = owner.call("post_to_room", room_id=world.room, author="ann", message="Last.")["message_id"]
    wait_until(
        lambda: (
            last in copied(asked)
            and not owner.call("cluster_status")["nodes"][0]["health"]["rooms_without_copy"]
        ),
        "the mirror to catch up",
    )

    def answer(tool, arguments):
        everywhere = (
            {"cluster_wide": True} if "cluster_wide" in catalog().tools[tool].arguments.model_fields else {}
        )
        return operator.call(tool, **arguments | everywhere) | {"warnings": None, "owner_node": None}

    before = {case: answer(*read) for case, read in reads.items()}
    owner.kill()
    asked.wait_to_see(owner, state="dead")
    assert {case: answer(*read) for case, read in reads.items()} == before
