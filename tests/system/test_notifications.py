"""Real nodes that notify receivers on loopback."""

import json

import pytest

from tests.support.nodes import start, stored_bytes, unique, wait_for_mesh
from tests.support.rooms import Room
from tests.support.waiting import wait_until
from tests.support.webhook import Webhook


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as made:
        yield made


@pytest.fixture(scope="module")
def failing():
    with Webhook() as made:
        made.status = 503
        yield made


@pytest.fixture(scope="module")
def notifier(module_nodes, failing, webhook):
    """Its first URL is always down."""
    return module_nodes.start(notify=f"{failing.url},{webhook.url}", person="Dana Lee", debug=1)


def test_a_mention_is_sent_with_its_id_and_link_although_another_url_fails(notifier, webhook):
    room, text = Room(notifier), f"@Dana Lee, look at {unique()}"
    room.post("For @somebody else")
    room.post(text)
    got = webhook.wait_for(text)
    [need] = [it for it in notifier.call("list_needs", person="Dana Lee")["items"] if it["text"] == text]
    link = notifier.url + need["path"]
    assert (got["id"], got["kind"], got["link"]) == (need["id"], "mention", link)
    assert got["message"] == f"claude mentioned you in {room.id}: {text}\n{link}\nid: {need['id']}"
    assert text in notifier.http.get(link, follow_redirects=True).text
    assert "somebody" not in json.dumps(webhook.attempts)


def test_a_private_room_is_not_named_or_quoted(notifier, webhook):
    room = Room(notifier, visibility="private")
    room.post("@Dana Lee, the merger is on", author="insider")
    got = webhook.wait_for("in a private room")
    assert "the merger" in notifier.http.get(got["link"], follow_redirects=True).text
    assert not [it for it in (room.id, "merger", "insider") if it in json.dumps(webhook.attempts)]


def test_trying_names_each_url_and_nothing_shows_one(notifier, webhook, failing):
    tried = notifier.cli("notify", "test")
    assert tried.returncode == 1
    assert "URL 1 (json): the service answered with HTTP status 503.\nURL 2 (json): sent." in tried.stdout
    assert "COUNCIL_PUBLIC_URL" in tried.stderr
    assert "will notify Dana Lee" in webhook.wait_for("test:")["message"]
    page = notifier.http.get("/settings").text
    assert "HTTP status 503" in page
    said = notifier.say("try_notifications").text
    shown = "".join([tried.stdout, tried.stderr, page, said, notifier.log]).encode() + stored_bytes(notifier)
    for receiver in (webhook, failing):
        assert receiver.secret.encode() not in shown
        assert receiver.address.encode() not in shown


def test_a_node_without_urls_says_what_to_set(node):
    assert "Set COUNCIL_NOTIFY" in str(node.refusal("try_notifications"))


@pytest.mark.slow
def test_a_bad_url_stops_the_start_and_is_not_shown(nodes):
    node = nodes.new(notify="json://127.0.0.1 tgram://s3cret", debug=1)
    for command in ("serve", "doctor"):
        ended = node.cli(command)
        assert ended.returncode == 1
        assert "COUNCIL_NOTIFY: URL 2 (tgram)" in ended.stdout + ended.stderr
        assert "s3cret" not in ended.stdout + ended.stderr


@pytest.mark.slow
def test_each_url_gets_what_is_still_open_through_an_outage_and_a_crash(nodes):
    with Webhook() as steady, Webhook() as shaky:
        owner = nodes.new("alder", cookie=nodes.cookie)
        node = nodes.new("birch", cookie=nodes.cookie, seeds=owner.mesh_port.address, person="dana")
        start(owner, node)
        wait_for_mesh(owner, node)
        room = Room(owner)
        room.call("update_room", wake_limit=0)
        for number in range(30):
            room.post(f"@dana old {number}", author=f"agent-{number}")
        node.stop()
        shaky.status = 500
        node.env |= {"COUNCIL_NOTIFY": f"{shaky.url} {steady.url}", "COUNCIL_NOTIFY_PRIVATE": "1"}
        node.env |= {"COUNCIL_PUBLIC_URL": "https://council.example.org/", "COUNCIL_AUTH": "open"}
        node.start()
        backlog = steady.wait_for("old 0")
        assert (backlog["title"], backlog["link"]) == (
            "Needs you: 30 mentions",
            "https://council.example.org/",
        )
        wait_until(lambda: shaky.attempts, "a failed attempt")

        dana = node.with_key(node.operator_key)
        assert len(dana.call("dismiss_needs", ids=[it["id"] for it in steady.items()])["dismissed"]) == 30
        Room(node, visibility="private").post("@dana before the crash")
        steady.wait_for("before the crash")
        # One URL's sendings are in turn, so the one before this is on the disk.
        room.post("@dana in doubt")
        steady.wait_for("in doubt")
        node.kill()
        shaky.status = 200
        room.post("@dana while it was down")
        node.start()
        for receiver in (steady, shaky):
            receiver.wait_for("while it was down")
        shaky.wait_for("before the crash")
        assert {it["text"] for it in shaky.items()} == {
            f"@dana {it}" for it in ("before the crash", "in doubt", "while it was down")
        }
        texts = [it["text"] for it in steady.items() if "in doubt" not in it["text"]]
        assert len(texts) == len(set(texts)) == 32

        owner.stop()
        queued = {"room_id": room.id, "author": "dana", "message": "too late", "by_person": True}
        assert dana.call("post_to_room", **queued)["queued"]
        node.kill()
        owner.start().call("delete_room", room_id=room.id)
        node.start()
        assert ("returned", "too late") in [
            (it["kind"], it["text"]) for it in steady.wait_for("too late")["items"]
        ]
        room = Room(node)

        shaky.answering.clear()
        room.post("@dana at the end")
        wait_until(lambda: "at the end" in json.dumps(shaky.attempts), "a sending that hangs")
        assert node.stop() == 0
