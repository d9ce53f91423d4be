"""A list that is cut leads to the rest."""

import pytest
from playwright.sync_api import expect

from tests.support.agent_logs import Codex
from tests.support.archived import sync
from tests.support.browser import go
from tests.support.nodes import unique
from tests.support.rooms import Room


@pytest.fixture(scope="module")
def crowded(module_nodes):
    return module_nodes.start(person="dana")


def follow(page, link, within="body"):
    page.locator(within).get_by_role("link", name=link).click()


def test_a_peers_matter_leads_to_the_rest_of_a_list(node, peer, browse):
    name = unique("matter")
    peer.call("create_matter", name=name)
    peer.call("update_matter", matter=name, visibility="public")
    for number in range(7):
        peer.call(
            "remember", matter=name, author="codex", kind="memory", topic=f"T{number}", body=f"Fact {number}"
        )
    page = browse(node, f"/matters?matter={name}")

    follow(page, "And 1 more")

    expect(page.locator("#memories .prose")).to_have_text([f"Fact {number}" for number in range(6, -1, -1)])
    assert node.refusal("continue_matter", query=name, part="nothing").code == "invalid_argument"


@pytest.mark.slow
def test_a_matters_conversations_come_a_hundred_at_a_time(crowded, browse):
    sync(crowded, *(Codex(crowded.home / ".codex").say(f"zebra {it}", "Yes.") for it in range(102)))
    crowded.call("create_matter", name="Stripes", keywords=["zebra"])
    page = browse(crowded, "/matters?matter=Stripes")
    listed, seen = page.locator("#conversations li a"), set()

    for link, length in ("And 96 more", 100), ("And 2 more", 2):
        follow(page, link)
        expect(listed).to_have_count(length)
        seen |= set(listed.evaluate_all("all => all.map((it) => it.href)"))

    assert len(seen) == 102


@pytest.mark.slow
def test_home_the_sidebar_and_who_lead_to_the_rest(crowded, browse):
    rooms = [Room(crowded, tags=["stale-plan"]) for _ in range(101)]
    for number in range(31):
        rooms[-1].post(f"@dana look {number}")
    for number in range(201):
        crowded.call("who_is_here", author=f"agent-{number}")
    page = browse(crowded, "/")

    expect(page.locator(".need")).to_have_count(30)
    follow(page, "more", "#needs")
    expect(page.locator(".need").last).to_contain_text("look 0")
    page.locator("#flagged summary").click()
    follow(page, "stale-plan")
    follow(page, "Next page")
    expect(page.locator("#all-rooms li a")).to_have_text([rooms[0].id])
    follow(page, "See them all")
    expect(page.locator("#all-rooms li")).to_have_count(100)

    go(page, "/")
    follow(page, "more", "#present")
    follow(page, "Active longer ago")
    expect(page.get_by_text("agent-0", exact=True)).to_be_visible()
    expect(page.get_by_text("agent-200")).to_have_count(0)


@pytest.mark.slow
def test_the_notebook_and_a_much_answered_message_lead_to_the_rest(crowded, browse):
    for number in range(501):
        crowded.call("edit_notebook", action="create", notebook_id=f"outline-{number:03}")
    room = Room(crowded)
    asked = room.post("Well?")
    for number in range(21):
        room.post(f"Answer {number}", reply_to=asked)
    page = browse(crowded, "/notebook")
    [missing] = {f"outline-{it:03}" for it in range(501)} - set(page.locator(".index a").all_inner_texts())

    page.get_by_label("Part of a name").fill(missing.upper())
    page.keyboard.press("Enter")
    expect(page.locator(".index a")).to_have_text([missing])

    go(page, f"/rooms/{room.id}")
    follow(page, "More replies and links")
    page.wait_for_url("**/graph?*")
    for number in 0, 20:
        expect(page.locator("main")).to_contain_text(f"Answer {number}")


@pytest.mark.slow
def test_a_rooms_authors_lead_to_the_rest(crowded, browse):
    room = Room(crowded)
    # The reader is among them, since reading the room would add her.
    authors = [*(unique("author") for _ in range(202)), "dana"]
    for author in authors:
        crowded.call("post_to_room", room_id=room.id, author=author, message="Here.")
    page = browse(crowded, f"/rooms/{room.id}")

    page.get_by_role("button", name="Who is here").click()
    expect(page.locator("#in-room .author")).to_have_count(200)
    first = page.locator("#in-room .author").all_inner_texts()
    follow(page, "And 3 more")

    expect(page.locator("#everyone .author")).to_have_count(3)
    assert {*first, *page.locator("#everyone .author").all_inner_texts()} == set(authors)
