"""The debate page, in a browser. The debate is on one node and the page is served by another."""

import pytest
from playwright.sync_api import expect

from council_gateway.api.dashboard.templating import room_url
from tests.support.browser import PHONE, go
from tests.support.nodes import unique, wait_for_mesh
from tests.support.showcase import take_turn

ADA, BO, CHAIR = map(unique, ("ada", "bo", "chair"))
TOPS = "[...document.querySelectorAll('#round-1 .answer')].map((one) => one.getBoundingClientRect().top)"


def start(node, **settings):
    settings = {
        "participants": [f"{ADA}:for", f"{BO}:against"],
        "chair": CHAIR,
        "round_seconds": 3600,
    } | settings
    return node.call("start_debate", room_id=unique("debate"), question="Which queue?", **settings)["room_id"]


def card(page, number, name):
    return page.locator(f"#round-{number} .answer[data-author={name}]")


def test_a_person_follows_a_debate_and_joins_in(browse, node, peer):
    room = start(node, max_rounds=2)
    page = browse(peer, room_url(room))
    expect(page.locator("h1")).to_have_text("Which queue?")
    expect(page.locator("#awaited")).to_contain_text(f"Waiting for {ADA} and {BO} until")
    expect(page.locator("#left")).to_contain_text("min")

    take_turn(node, room, ADA, "Redis is quick.")
    expect(card(page, 1, ADA)).to_contain_text("Sealed")
    expect(page.locator("#awaited")).to_contain_text(f"Waiting for {BO} until")
    assert "Redis" not in page.content()
    page.get_by_label("Message", exact=True).fill("Mind the cost.")
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#round-1 .comment")).to_contain_text("Mind the cost.")

    take_turn(node, room, BO, "Postgres is there.")
    expect(card(page, 1, ADA)).to_contain_text("Redis is quick.")
    expect(card(page, 1, BO).locator(".badge")).to_have_text("against")
    left, right = page.evaluate(TOPS)
    assert left == right

    take_turn(node, room, CHAIR, "They differ.", verdict="continue")
    expect(page.locator("#round-1 .synthesis")).to_contain_text("They differ.")
    take_turn(node, room, ADA, "Out of credit.", failed=True)
    take_turn(node, room, BO, "Still Postgres.")
    take_turn(node, room, CHAIR, "Use Postgres.", verdict="done")
    expect(page.locator("#final")).to_contain_text("Use Postgres.")
    expect(card(page, 2, ADA)).to_contain_text("failed Out of credit.")
    expect(page.locator("#round-1 .comment")).to_have_count(1)
    expect(page.locator(".comment")).to_have_count(1)
    expect(page.locator("[data-control]")).to_have_count(0)

    page.set_viewport_size(PHONE)
    upper, lower = page.evaluate(TOPS)
    assert upper < lower
    card(page, 1, BO).get_by_role("link", name="In the thread").click()
    expect(page.locator("#linked")).to_contain_text("Postgres is there.")
    page.get_by_role("link", name="Rounds").click()
    expect(page.locator("#final")).to_be_visible()

    page.get_by_label("Ask a follow-up").fill("And at ten times the load?")
    page.get_by_role("button", name="Run more rounds").click()
    expect(page.locator("#call-back code").first).to_have_text(f"council debate --resume {room}")
    expect(page.locator("#round-3 .follow-up")).to_contain_text("ten times")
    expect(page.locator("#follow-up")).to_be_hidden()
    for name in ADA, BO:
        take_turn(node, room, name, "Kafka.")
    take_turn(node, room, CHAIR, "Then Kafka.", verdict="done")
    expect(page.locator("#final")).to_contain_text("Then Kafka.")
    expect(page.locator("#follow-up")).to_be_visible()
    expect(page.locator(".comment")).to_have_count(1)


@pytest.mark.slow
def test_the_operator_allows_a_friends_key_another_room(browse, node):
    ada, room = unique("ada"), start(node)
    node.call("add_key", name=ada, rooms=["earlier"])
    page = browse(node, "/settings", key=node.operator_key)
    page.get_by_role("button", name=f"Allow a room for {ada}").click()
    page.get_by_label("These rooms too").fill(room)
    page.get_by_role("button", name="Allow", exact=True).click()
    expect(page.locator(f"[data-key={ada}]")).to_contain_text(f"earlier, {room}")


@pytest.mark.slow
def test_the_operator_pauses_resumes_and_stops(browse, node):
    room = start(node)
    page = browse(node, room_url(room), key=node.operator_key)
    page.on("dialog", lambda question: question.accept())

    page.get_by_role("button", name="Pause").click()
    expect(page.locator("#awaited")).to_contain_text("The clock is stopped")
    # The second click of a slow double click, which finds Resume where Pause was.
    page.get_by_role("button", name="Resume").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.get_by_label("Message", exact=True).fill("Still paused?")
    page.get_by_role("button", name="Send").click()
    expect(page.locator(".comment")).to_contain_text("Still paused?")
    assert node.call("debate_status", room_id=room)["state"] == "paused"
    page.get_by_role("button", name="Resume").click()
    expect(page.locator("#deadline")).to_be_visible()
    page.get_by_role("button", name="Stop").click()

    expect(page.locator("#outcome")).to_contain_text("The operator stopped the debate")
    expect(page.locator("#final")).to_have_count(0)


@pytest.mark.slow
def test_a_salon_reads_in_the_order_that_it_was_spoken(browse, node):
    room = start(node, style="salon", max_rounds=1)
    page = browse(node, room_url(room))

    take_turn(node, room, BO, "First.")
    node.call("post_to_room", room_id=room, author="human", message="Second.", by_person=True)
    take_turn(node, room, ADA, "Third.")
    take_turn(node, room, CHAIR, "All said.", verdict="done")

    expect(page.locator(".answers .prose")).to_have_text(["First.", "Second.", "Third."])
    expect(page.locator("#final")).to_be_visible()


@pytest.mark.slow
def test_a_stranger_follows_a_public_debate_and_no_other(browse, nodes):
    owner = nodes.start(cookie=nodes.cookie)
    other = nodes.start(cookie=nodes.cookie, seeds=owner.mesh_port.address, auth="keys")
    other.http.headers["Authorization"] = f"Bearer {other.operator_key}"
    wait_for_mesh(owner, other)
    public, closed = start(owner, anonymous_read=True, max_rounds=1), start(owner)
    page = browse(other, room_url(public), tolerate="401")
    expect(page.locator("#composer, [data-control], #sidebar")).to_have_count(0)

    for name in ADA, BO:
        take_turn(owner, public, name, f"The answer of {name}.")
    take_turn(owner, public, CHAIR, "Use Postgres.", verdict="done")

    expect(page.locator("#final")).to_contain_text("Use Postgres.")
    unscripted = browse(other, "/sign-in", java_script_enabled=False)
    assert "Use Postgres." in unscripted.goto(room_url(public)).text()
    assert go(page, room_url(closed)).status == 401


def test_a_key_for_another_room_still_opens_a_public_debate(browse, node, peer):
    public, closed = start(node, anonymous_read=True), start(node)
    key = peer.call("add_key", name=unique("friend"), rooms=[unique()])["key"]
    page = browse(peer, room_url(public), key=key, tolerate="404")
    expect(page.locator("#composer")).to_have_count(0)
    take_turn(node, public, ADA, "Redis is quick.")
    expect(card(page, 1, ADA)).to_contain_text("Sealed")

    assert go(page, room_url(closed)).status == 404
    expect(page.locator("main")).to_contain_text("Your key reaches only some rooms")
