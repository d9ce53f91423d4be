"""Moving rooms between real nodes."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.copies import rows_of
from tests.support.debates import Debate
from tests.support.nodes import unique
from tests.support.rooms import Room
from tests.support.slack import BOT_TOKEN, Slack
from tests.support.waiting import wait_until

SEATS = {"orchestrator": {"id": "o", "displayName": "Lead"}, "seats": [{"id": "a", "displayName": "Ann"}]}


def move(room_id, source, target):
    return source.call("transfer_room", room_id=room_id, to_node=target.name)


def stored(node, uid):
    return rows_of(node.data_dir / "council-mesh.db", uid)


def test_a_room_moves_whole_and_its_cursors_and_request_ids_hold(node, peer, room):
    agent = unique("bo")
    first = room.post(f"Over to @{agent} about kumquats", request_id="once")
    room.node.call("react_to_message", message_id=first, emoji="👍", author="cy")
    cursor = node.call("check_inbox", author=agent)["cursor"]
    uid = room.details()["uid"]
    before = stored(node, uid)

    reply = room.say("transfer_room", to_node=peer.name)

    assert "Moved" in reply.text
    assert stored(peer, uid) | {"rooms": None} == before | {"rooms": None}
    assert room.details()["node"] == peer.name
    assert len(room.found("kumquats")) == 1
    assert room.post(f"Over to @{agent} about kumquats", request_id="once") == first
    assert node.call("check_inbox", author=agent, ack=cursor)["items"] == []
    assert move(room.id, node, peer)["state"] == "already_there"
    wait_until(lambda: not stored(node, uid))


def test_callers_on_every_node_see_no_error_while_a_room_goes_round(cluster, room):
    stop = threading.Event()

    def keep_posting(node):
        posted = []
        while not stop.is_set() and len(posted) < 60:
            posted.append(f"{node.name} {len(posted)}")
            node.call("post_to_room", room_id=room.id, author=node.name, message=posted[-1])
        return posted

    with ThreadPoolExecutor() as pool:
        posters = [pool.submit(keep_posting, node) for node in cluster]
        try:
            for source, target in zip(cluster, [*cluster[1:], cluster[0]], strict=True):
                assert move(room.id, source, target)["state"] == "moved"
        finally:
            stop.set()

    posted = [text for poster in posters for text in poster.result()]
    wait_until(lambda: sorted(room.texts()) == sorted(posted))


def test_a_matter_keeps_its_relations_and_finds_its_links_again(node, peer, matters):
    matter, other = matters(), matters()
    for it in (matter, other):
        it.call("update_matter", visibility="public")
    matter.call("link_context", kind="directory", target="/srv/shop", reason="The code.")
    (notes := node.home / f"{unique()}.md").write_text("# Notes\n\nUse the blue key.\n")
    matter.call("register_memory_source", path=str(notes), author="ada")
    node.call("relate_matters", source=matter.name, target=other.name, reason="Twins.")

    reply = node.say("transfer_room", room_id=matter.id, to_node=peer.name)
    away = [json.dumps(it.brief()) for it in (matter, other)]
    move(matter.id, peer, node)

    assert "1 link and 1 followed file stay" in reply.text
    assert all("Twins." in brief for brief in away)
    assert "/srv/shop" not in away[0]
    assert "/srv/shop" in json.dumps(matter.brief())


def test_a_debate_and_those_who_wait_on_it_go_on(node, peer):
    debate = Debate(node)
    first, second = debate.seats
    debate.submit(first, "Kafka")
    turn_id = debate.turn(second)["turn_id"]

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(debate.turn, debate.chair, wait_seconds=30)
        move(debate.id, node, peer)
        node.call("submit_turn", turn_id=turn_id, author=second, message="Redis")

        assert waiting.result(timeout=20)["turn_id"]


def test_what_is_private_stays_and_the_mover_is_told(node, peer, room):
    secret = Room(node, visibility="private")
    hidden, shown = secret.post("The real reason"), room.post("The official reason")
    node.call("link_messages", from_id=hidden, to_id=shown, relation="refines")
    room.call("archive_room")
    uid = secret.details()["uid"]
    before = stored(node, uid)

    left = move(room.id, node, peer)["left_behind"]

    assert (left["archives"], left["private_pointers"]) == (1, 1)
    assert hidden not in str(stored(peer, room.details()["uid"]))
    assert stored(node, uid) == before
    assert node.call("read_archive", room_id=room.id)
    assert peer.refusal("read_archive", room_id=room.id).status == 404


def test_a_transfer_that_cannot_be_says_why(node, peer, room):
    secret = Room(node, visibility="private")
    shadowed = Room(peer, visibility="private")
    Room(node, id=shadowed.id)

    def refusal(at, room_id, to_node):
        return at.refusal("transfer_room", room_id=room_id, to_node=to_node).message

    assert "is private" in refusal(node, secret.id, peer.name)
    assert "no node 'atlantis'" in refusal(node, room.id, "atlantis")
    assert "ask that node directly" in refusal(peer, room.id, peer.name)
    assert "not available" in refusal(node, shadowed.id, peer.name)
    node.call("post_to_room", room_id=shadowed.id, author="ada", message="Still writable")


@pytest.mark.slow
def test_drain_moves_the_public_rooms_and_lists_the_private(nodes):
    leaving, staying = nodes.mesh("leaving", "staying")
    rooms = [Room(leaving) for _ in range(4)]
    secret, blocked = Room(leaving, visibility="private"), Room(staying, visibility="private")
    Room(leaving, id=blocked.id)
    for room in rooms:
        room.post(room.id)

    partial = leaving.cli("drain")
    blocked.call("delete_room")
    whole = leaving.cli("drain", "--json")
    leaving.stop()

    assert partial.returncode == 1
    assert "Rooms moved: 4." in partial.stdout
    assert secret.id in partial.stdout
    assert blocked.id in partial.stderr
    assert whole.returncode == 0
    assert [it["room_id"] for it in json.loads(whole.stdout)["moved"]] == [blocked.id]
    for room in rooms:
        room.node = staying
        room.post("Carrying on")
        assert room.texts() == [room.id, "Carrying on"]


@pytest.mark.slow
def test_a_huddle_still_closes_on_time_at_its_new_node(node, peer):
    huddle = node.call("huddle_create", purpose="Brief", **SEATS, ttlHours=0.001)
    room_id = huddle["huddleId"]

    move(room_id, node, peer)

    wait_until(lambda: peer.call("read_room", room_id=room_id)["room"]["status"] == "resolved")


@pytest.mark.slow
def test_the_slack_bridge_moves_with_its_room(nodes):
    with closing(Slack()) as slack:
        bot = {"slack_bot_token": BOT_TOKEN, "slack_api_url": slack.url, "slack_poll_seconds": 0.2}
        giver, heir = nodes.mesh("giver", "heir", **bot)
        plain = nodes.start("plain", cookie=nodes.cookie, seeds=giver.mesh_port.address)
        giver.wait_to_see(plain)
        room = Room(giver)
        channel = room.call("link_slack")["channel"]["id"]
        room.post("one")

        refused = giver.refusal("transfer_room", room_id=room.id, to_node="plain")
        move(room.id, giver, heir)
        room.post("two")
        slack.say(channel, "three")

        assert "no Slack bot token" in refused.message
        wait_until(lambda: len(slack.texts(channel)) >= 2 and len(room.texts()) >= 3)
        assert [text.split()[-1] for text in slack.texts(channel)] == room.texts()[:2] == ["one", "two"]
        assert "background job failed" not in giver.log + heir.log
