"""From an agent's question on one node to a phone that another notified, and back."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.support.nodes import start, unique, wait_for_mesh
from tests.support.replies import Refused
from tests.support.rooms import Room
from tests.support.waiting import wait_until
from tests.support.webhook import Webhook

pytestmark = pytest.mark.slow

OPTIONS = ["Ship it", "Hold it"]


@pytest.fixture(scope="module")
def webhook():
    with Webhook() as made:
        yield made


@pytest.fixture(scope="module")
def pair(module_nodes, webhook):
    """The agent's node, which owns the rooms, and the person's."""
    laptop = module_nodes.new("laptop", cookie=module_nodes.cookie, person="lee")
    server = module_nodes.new(
        "server",
        cookie=module_nodes.cookie,
        seeds=laptop.mesh_port.address,
        person="dana",
        notify=webhook.url,
    )
    server.env["COUNCIL_PUBLIC_URL"] = server.url  # As a phone needs. Everyone then signs in.
    start(laptop, server)
    server.http.headers["Authorization"] = f"Bearer {server.operator_key}"
    wait_for_mesh(laptop, server)
    return [laptop, server]


def tap(browse, server, link, option):
    page = browse(server, link, phone=True, tolerate="401")
    page.locator("input[name=key]").fill(server.operator_key)
    page.keyboard.press("Enter")
    button = page.get_by_role("button", name=option, exact=True)
    expect(button).to_be_in_viewport()
    page.wait_for_load_state()
    button.click()
    expect(button).to_be_hidden()
    page.close()


def test_a_waiting_agent_gets_the_answer_that_was_tapped(pair, webhook, browse):
    laptop, server = pair
    room, question = Room(laptop), f"Ship {unique()}?"
    with ThreadPoolExecutor(1) as aside:
        waiting = aside.submit(
            room.say, "ask_person", author="codex", question=question, options=OPTIONS, wait_seconds=50
        )
        notification = webhook.wait_for(question)
        assert notification["title"] == "A question for you"
        assert notification["link"].startswith(f"{server.url}/")
        tap(browse, server, notification["link"], "Hold it")
        footer = waiting.result().footer
    assert (footer["answer"], footer["answered_by"]) == ("Hold it", "dana")


@pytest.mark.parametrize("victim", [0, 1], ids=["the agent's node", "the person's node"])
def test_it_holds_when_a_node_is_killed_at_each_step(pair, webhook, browse, victim):
    def crash():
        pair[victim].kill()
        pair[victim].start()
        wait_for_mesh(*pair)
        wait_until(lambda: server.call("list_questions", room_id=room.id), "a connection", ignoring=Refused)

    laptop, server = pair
    room, question, agent = Room(laptop), f"Ship {unique()}?", unique("codex")
    webhook.status = 503
    room.say("ask_person", author=agent, question=question, options=OPTIONS, wait_seconds=0)
    wait_until(lambda: question in str(webhook.attempts), "an attempt to notify")
    crash()
    webhook.status = 200
    link = webhook.wait_for(question)["link"]
    crash()
    with ThreadPoolExecutor(1) as aside:
        waiting = aside.submit(laptop.say, "check_inbox", author=agent, wait_seconds=50)
        tap(browse, server, link, "Ship it")
        assert "Ship it" in waiting.result().text
    [answered] = room.call("list_questions")["questions"]
    assert (answered["answer"], answered["answered_by"]) == ("Ship it", "dana")
    assert server.call("list_needs", person="dana")["items"] == []


def test_settings_sends_a_test(pair, webhook, browse):
    page = browse(pair[1], "/settings", key=pair[1].operator_key, phone=True)
    page.get_by_role("button", name="Send a test").click()
    expect(page.locator("#notify-form .notice")).to_contain_text("URL 1 (json): sent.")
    assert "will notify dana" in webhook.wait_for("test:")["message"]
    assert webhook.secret not in page.content()
