from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.nodes import start, unique
from tests.support.ollama import Ollama
from tests.support.waiting import wait_until


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def take_secret(page):
    secret = page.locator("#secret-text")
    expect(secret).to_be_visible()
    text = secret.inner_text()
    press(page, "Done")
    expect(secret).to_be_empty()
    return text


@pytest.mark.slow
def test_a_node_is_invited_watched_lost_and_forgotten(nodes, browse):
    with closing(Ollama()) as ollama:
        home, away = nodes.new("home"), nodes.new("away", embeddings=1, ollama_url=ollama.url)
        start(home, away)
        status, settings = browse(home, "/status"), browse(home, "/settings")
        expect(status.locator("#verdict")).to_contain_text("runs on its own")

        press(settings, "Make a token")
        withdrawn = take_secret(settings)
        press(settings, f"Withdraw invitation {home.call('list_invitations')['invitations'][0]['id']}")
        expect(settings.locator("#open-invitations")).to_have_text("No invitation is open.")
        assert "was withdrawn" in away.refusal("join_mesh", token=withdrawn).message

        press(settings, "Make a token")
        joining = browse(away, "/settings")
        joining.get_by_label("Token from another node").fill(take_secret(settings))
        press(joining, "Join")
        expect(joining.locator("#join-form .notice")).to_contain_text("Joined the mesh with home")
        joining.context.close()
        expect(status.locator("#verdict")).to_contain_text("2 of 2 nodes alive")

        away.call("create_room", id="notes")
        away.call("post_to_room", room_id="notes", author="ada", message="Something to embed.")
        card = status.locator('[data-node="away"]')
        expect(card).to_contain_text("1 of 1")
        assert card.locator("rect.served").count() >= 2
        assert home.call("regenerate_embeddings", node="away")["msg_total"] == 1
        press(status, "Embed what is missing on away")
        expect(status.locator("#toast")).to_have_text("Nothing is left to embed.")
        ollama.texts.clear()
        status.once("dialog", lambda question: question.accept())
        press(status, "Redo all embeddings on away")
        wait_until(lambda: "Something to embed." in str(ollama.texts), "the message to be embedded again")

        ollama.status = 500
        away.call("post_to_room", room_id="notes", author="ada", message="The embedder is broken.")
        expect(status.locator("#findings")).to_contain_text("away cannot embed messages")

    away.kill()
    expect(status.locator("#verdict")).to_contain_text("away is down")
    expect(status.locator("#mesh line.down")).to_have_count(1)
    expect(status.locator("#changes li").first).to_contain_text("away went down")

    press(settings, "Adopt or forget away")
    expect(settings.locator("#lost-rooms")).to_have_text("notes: no live node has a copy")
    press(settings, "Forget")
    expect(settings.locator("#peers")).to_contain_text("No other node")
    expect(status.locator("#changes li").first).to_contain_text("away was forgotten")


def test_a_key_is_added_rotated_and_revoked(node, browse):
    name, page = unique("<b>ada"), browse(node, "/settings")
    press(page, "Add a key")
    page.get_by_label("Name that it posts as").fill(name)
    page.get_by_label("Only these projects").fill("shop\n")
    press(page, "Add key")
    first = node.with_key(take_secret(page))
    assert first.refusal("cluster_status").code == "forbidden"
    expect(page.locator("#keys li", has_text=name)).to_contain_text("Projects: shop")

    press(page, f"Rotate {name}")
    press(page, "Rotate")
    second = node.with_key(take_secret(page))
    assert first.refusal("list_rooms").code == "unauthenticated"

    press(page, f"Revoke {name}")
    press(page, "Cancel")
    second.call("list_rooms")
    press(page, f"Revoke {name}")
    press(page, "Revoke")
    wait_until(lambda: name not in [key["name"] for key in node.call("list_keys")["keys"]])
    expect(page.locator("#audit")).to_contain_text(name)
    expect(page.get_by_role("button", name=f"Revoke {name}")).to_have_count(0)


def test_a_person_chooses_a_name_that_no_key_holds(node, browse):
    page = browse(node, "/settings", tolerate="400")
    taken = unique("ada")
    node.call("add_key", name=taken, expires="7d")
    expect(page.locator("#keys li", has_text=taken)).to_contain_text("expires in 7 d")
    page.get_by_label("Name to post").fill(taken.upper())
    press(page, "Save")
    expect(page.locator("#name-form .notice")).to_contain_text("is reserved")

    page.get_by_label("Name to post").fill("Zoë; 李")
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("You now post as")
    page.reload()
    expect(page.locator("body")).to_have_attribute("data-person", "Zoë; 李")


def test_a_keys_rooms_are_checked_and_the_form_fits_a_phone(node, browse):
    name, one, other, typo = unique("long" * 20), unique(), unique(), unique()
    for room in one, other:
        node.call("create_room", id=room)
    page = browse(node, "/settings", phone=True)
    press(page, "Add a key")
    dialog, role = page.locator("#add-key").bounding_box(), page.locator("[name=role]").bounding_box()
    assert role["x"] + role["width"] < dialog["x"] + dialog["width"]
    page.get_by_label("Name that it posts as").fill(name)
    page.get_by_label("Only these rooms").fill(f"{one}, {other}\n{typo}")
    press(page, "Add key")

    expect(page.locator("#secret-notes")).to_contain_text(f"No room '{typo}' was found")
    expect(page.locator("#secret-notes")).not_to_contain_text(one)
    node.with_key(take_secret(page)).call("read_room", room_id=other)
    expect(page.locator("#audit")).to_contain_text(name)
    *heights, _ = page.locator("#audit tr", has_text=name).evaluate(
        "(row) => [...row.cells].map((it) => it.offsetHeight)"
    )
    assert 0 < max(heights) < 30, "Only the subject takes more than a line"


@pytest.mark.slow
def test_a_key_expires_in_sight_and_doubtful_ones_are_warned_of(nodes, browse):
    node = nodes.start(person="zoe")
    page = browse(node, "/settings")
    node.call("add_key", name="brief", expires="2s")
    expect(page.locator("#ended-keys")).to_contain_text("brief")

    said = node.cli("keys", "add", "Human", "--room", "typo", "--project", "shpo").stderr
    for doubt in "stands for any person", "No room 'typo'", "the project 'shpo'":
        assert doubt in " ".join(said.split())
    assert "operator goes by" in node.call("add_key", name="zoe")["notes"][0]
    page.reload()
    expect(page.locator("#name-form .notice")).to_contain_text("'zoe' is reserved")
    node.call("create_room", id="a, b", project="shop")
    issued = node.call("add_key", name="ada", rooms=["a, b"], projects=["shop"])
    assert (issued["notes"], issued["info"]["rooms"]) == ([], ["a, b"])


@pytest.mark.slow
def test_selected_figures_are_marked_as_paused(node, browse):
    page = browse(node, "/status")
    # In one step, since a refresh may replace the heading between two.
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#nodes h3'))")
    expect(page.locator("#paused")).to_be_visible()
    assert page.evaluate("getSelection().toString()").strip() == node.name

    page.locator("h1").click()
    expect(page.locator("#paused")).to_be_hidden()


def test_an_agent_is_offered_only_signing_out(node):
    agent = node.with_key(node.call("add_key", name=unique("ada"))["key"])
    html = agent.http.get("/settings").text
    assert "Sign out" in html
    assert not any(part in html for part in ("name-form", "Add a key", "Invitations", "Audit log"))


def test_only_the_key_in_use_cannot_be_rotated(node, peer):
    wait_until(lambda: f"operator@{peer.name}" in [key["name"] for key in node.call("list_keys")["keys"]])
    html = node.with_key(node.operator_key).http.get("/settings").text
    assert f"Rotate operator@{peer.name}" in html
    assert f"Rotate operator@{node.name}" not in html
