"""The notebook, the skills, the archives and the graph."""

import re
from functools import partial
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import double_click_across_an_update, go
from tests.support.nodes import LOGIN_NAME, unique
from tests.support.rooms import Room

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.slow
def test_a_timeline_follows_a_peer_and_feeds_an_outline(node, peer, browse):
    project, outline = unique("project"), unique("outline")
    room = Room(peer, project=project)
    room.post("Only a thought", message_type="thought")
    page = browse(node, "/notebook")
    expect(page.locator("#notebook-index").get_by_role("link", name=project)).to_be_visible()
    page.get_by_role("button", name="New outline").click()
    page.get_by_label("Id, by which").fill(outline)
    page.locator("#new-outline").get_by_label("Project").fill(project)
    page.get_by_role("button", name="Create outline").click()
    expect(page.get_by_text("This outline is empty")).to_be_visible()

    go(page, f"/notebook?project={project}")
    entries = page.locator("#timeline .prose")
    room.post(MARKUP, message_type="decision")
    expect(entries).to_have_text([MARKUP])
    page.get_by_role("button", name="Write a note").click()
    page.get_by_label("Note, in Markdown").fill("A note")
    page.keyboard.press("Control+Enter")
    expect(entries).to_have_text(["A note", MARKUP])
    page.get_by_label("thought", exact=True).check()
    expect(entries).to_have_text(["A note", MARKUP, "Only a thought"])
    page.get_by_role("button", name="Add to an outline").first.click()
    page.locator("#outline-choice").select_option(outline)
    page.get_by_role("button", name="Add", exact=True).click()
    expect(page.locator("#toast")).to_have_text("Added to the outline.")
    [entry] = node.call("read_notebook", notebook_id=outline)["outline"]["entries"]
    assert (entry["message"]["author"], entry["message"]["content"]) == (LOGIN_NAME, "A note")


def test_tasks_are_added_ticked_and_folded_away(node, peer, browse):
    outline = unique("outline")
    node.call("edit_notebook", action="create", notebook_id=outline)
    page = browse(node, f"/notebook?notebook={outline}")
    page.get_by_label("New task").fill(f"Ship {MARKUP}")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_role("heading", name="In progress")).to_be_visible()
    task = page.get_by_label(f"Ship {MARKUP}")
    task.click()
    expect(task).to_be_hidden()
    page.get_by_role("heading", name="Done").click()
    expect(task).to_be_checked()
    peer.call("edit_notebook", action="add", notebook_id=outline, kind="task", prose="From a peer")
    expect(page.get_by_label("From a peer")).to_be_visible()
    expect(task).to_be_visible()


def test_an_outlines_tasks_are_ticked_once_edited_removed_and_put_back(node, browse):
    outline = unique("outline")
    node.call("edit_notebook", action="create", notebook_id=outline)
    add = partial(node.call, "edit_notebook", action="add", notebook_id=outline, kind="task")
    for prose in ("One", "Two", "Three"):
        node.call("edit_notebook", action="start", entry_id=add(prose=prose)["entry_id"])
    page = browse(node, f"/notebook?notebook={outline}", phone=True)
    doing, undo = page.locator(".task[data-status=doing] .prose"), page.get_by_role("button", name="Undo")
    box = page.get_by_label("One", exact=True).bounding_box()
    double_click_across_an_update(page, box, lambda: expect(doing).to_have_text(["Two", "Three"]))
    undo.click()
    expect(doing).to_have_text(["One", "Two", "Three"])

    page.locator(".task").nth(1).get_by_role("button", name="Edit").click()
    expect(page.get_by_label("Text, in Markdown")).to_have_value("Two")
    page.get_by_label("Text, in Markdown").fill("*Second*")
    page.get_by_role("button", name="Save").click()
    page.locator(".task", has_text="Second").get_by_role("button", name="Remove").click()
    expect(doing).to_have_text(["One", "Three"])
    undo.click()
    expect(doing).to_have_text(["One", "Second", "Three"])
    page.get_by_label("New task").fill("## Payments")
    page.keyboard.press("Enter")
    expect(page.locator(".outline-body").get_by_role("heading", name="Payments")).to_be_visible()
    expect(page.locator(".task")).to_have_count(3)


def test_a_timeline_pages_back_without_gap_or_repeat(node):
    project = unique("project")
    room = Room(node, project=project)
    for number in range(53):
        # Long enough for one page of the dashboard to be two of the tool.
        room.post(f"entry{number}. {'x' * 2500}", message_type="note")
    newest = httpx.get(f"{node.url}/notebook?project={project}").text
    before = re.search(r'rel="next" href="[^"]*before=([\w-]+)', newest)[1]
    earlier = httpx.get(f"{node.url}/notebook?project={project}&before={before}").text
    assert re.findall(r"<p>entry(\d+)\.", newest + earlier) == [str(n) for n in reversed(range(53))]
    assert 'rel="next"' not in earlier


def test_a_skill_is_filtered_opened_and_kept_current(node, peer, browse):
    name = unique("a/b 技能")
    peer.call("register_skill", name=name, description=MARKUP, content="**First** steps")
    peer.call("register_skill", name=unique("other"))
    page = browse(node, "/skills")
    page.get_by_label("Words in a skill").fill(" ".join(reversed(name.upper().split())))
    expect(page.locator(".skill")).to_have_count(1)
    page.get_by_text(MARKUP).click()
    expect(page.locator(".skill .prose strong")).to_have_text("First")
    peer.call("register_skill", name=name, content="**Second** steps")
    expect(page.locator(".skill .prose strong")).to_have_text("Second")


def test_a_peers_archive_appears_and_is_read_in_pages(node, peer, browse):
    page = browse(node, "/archives")
    room = Room(peer, id=unique("a/b 書庫"))
    for number in range(4):
        room.post(f"Part {number} {' ' * 40_000}.")
    room.call("archive_room", delete=True)
    page.locator("#archives").get_by_role("link", name=room.id).click()
    expect(page.locator("#archive .prose")).to_contain_text(["Part 0", "Part 1", "Part 2"])
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("#archive .prose")).to_contain_text(["Part 3"])


def test_rooms_and_messages_are_drawn_across_nodes(node, peer, browse):
    here, there = Room(node), Room(peer, id=unique("a/b " + "図W" * 12))
    page = browse(node, f"/graph?{urlencode({'room': here.id})}")
    expect(page.get_by_text("No room is related to this one.")).to_be_visible()
    here.call("update_room", related_rooms=[there.id])
    expect(page.locator(".graph .label")).to_have_text(["related"])
    assert page.locator(".vertex").evaluate_all(
        "boxes => boxes.every(box => box.getBBox().width === box.querySelector('rect').getBBox().width)"
    )
    assert {here.id, there.id} <= {it["id"] for it in node.call("list_related_rooms")["rooms"]}

    plan, work = here.post(MARKUP), there.post("The work")
    go(page, f"/graph?message={plan}")
    peer.call("link_messages", from_id=work, to_id=plan, relation="implements")
    expect(page.locator(".as-list li")).to_have_text([f"The work implements {MARKUP}"])
    expect(page.locator(".vertex").last).to_have_attribute("href", f"/m/{work}")


def test_a_private_rooms_project_and_relations_stay_on_its_node(node, peer):
    project = unique("project")
    secret = Room(peer, project=project, visibility="private", related_rooms=[Room(peer).id])
    for asked, shown in ((peer, True), (node, False)):
        assert (project in str(asked.call("list_notebooks"))) == shown
        assert (secret.id in str(asked.call("list_related_rooms"))) == shown
