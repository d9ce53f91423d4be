"""Matters, and the reader for conversations."""

import pytest
from playwright.sync_api import expect

from tests.support.agent_logs import Codex
from tests.support.archived import archived_on, sync
from tests.support.browser import double_click_across_an_update, go
from tests.support.matters import Matter, bodies
from tests.support.nodes import unique


def test_a_matter_is_made_follows_its_notes_and_leads_to_their_evidence(node, browse):
    name, archived = unique("w").replace("-", ""), archived_on(node)
    page = browse(node, "/matters")
    page.get_by_role("button", name="New matter").click()
    page.get_by_label("Matter name").fill(name)
    page.get_by_label("Keywords").fill(archived.canary)
    page.get_by_role("button", name="Create matter").click()
    expect(page.locator("h1")).to_have_text(name)
    expect(page.locator("#conversations")).to_contain_text("auto")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#conversations")).to_have_count(0)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#conversations")).to_contain_text("auto")

    note = {"kind": "decision", "topic": "Order", "body": "Orders go *first*.", "evidence": [archived.record]}
    node.call("remember", matter=name, author="codex", **note)
    expect(page.locator("#decisions .prose")).to_have_text("Orders go first.")
    permalink = page.locator("#decisions .when").get_attribute("href")
    assert "Orders go <em>first</em>." in node.http.get(permalink, follow_redirects=True).text
    node.call("propose_sharing", matter=name, author="codex", reason="For <b>all</b>.")
    expect(page.locator("#proposal q")).to_have_text("For <b>all</b>.")
    page.get_by_role("button", name="Keep private").click()
    expect(page.locator("#proposal")).to_contain_text("declined")
    page.get_by_role("button", name="Share").click()
    expect(page.locator("#matter-head .badge").first).to_have_text("public")
    page.get_by_role("link", name=archived.record).click()
    page.get_by_role("link", name="Read it in").click()
    expect(page.locator(":target .prose")).to_have_text("Copy the orders first.")


@pytest.mark.slow
def test_a_matters_tasks_are_edited_ended_once_and_reopened(node, browse):
    matter, long = Matter(node), "Copy them. " * 40 + "The end."
    cited = matter.note("memory", "Size", "60 million rows.")
    matter.note("task", "Index", "Build it.", status="open")
    matter.note("task", "Backfill", long, status="in_progress", evidence=[cited])
    page = browse(node, f"/matters?matter={matter.name}")
    topics = page.locator("#open_tasks strong")
    page.get_by_role("button", name="Edit").first.click()
    expect(page.get_by_label("Text, in Markdown")).to_have_value(long)
    page.get_by_label("Topic", exact=True).fill("Backfill orders")
    page.get_by_label("Text, in Markdown").fill("Copy half.")
    page.get_by_role("button", name="Save").click()
    expect(topics).to_have_text(["Backfill orders", "Index"])
    reworded = matter.brief()["open_tasks"][0]
    assert (reworded["status"], reworded["evidence"]) == ("in_progress", [cited])

    for action in ("Done", "Remove"):
        box = page.get_by_role("button", name=action, exact=True).first.bounding_box()
        double_click_across_an_update(page, box, lambda: expect(topics).to_have_text(["Index"]))
        page.get_by_role("button", name="Undo").click()
        expect(topics).to_have_text(["Backfill orders", "Index"])
    assert bodies(matter.brief()["open_tasks"]) == ["Copy half.", "Build it."]
    stale = {"matter": matter.name, "kind": "task", "topic": "Size", "body": "None.", "rewords": cited}
    assert "not an open task" in node.refusal("remember", **stale).message


def test_a_private_matter_says_that_it_hides_a_peers(node, peer, browse):
    matter = Matter(node)
    peer.call("create_matter", name=matter.name)
    assert matter.brief()["matter"]["hides"] == []
    theirs = peer.call("update_matter", matter=matter.name, visibility="public")["matter"]["node"]
    page = browse(node, "/matters")
    row = page.locator("#matters li", has_text=matter.name)
    expect(row).to_contain_text(f"hides a public matter of this name on {theirs}")
    row.get_by_role("link").click()
    expect(page.locator("#namesake")).to_contain_text(f"A public matter on {theirs} has the same name.")


@pytest.mark.slow
def test_a_double_click_rejects_one_conversation(node, browse, tmp_path):
    word = unique("w").replace("-", "")
    sync(node, *(Codex(tmp_path / name).say(f"About {word}", "Yes.") for name in "ab"))
    matter = Matter(node, keywords=[word])
    page = browse(node, f"/matters?matter={matter.name}")
    reject = page.get_by_role("button", name="Reject")
    double_click_across_an_update(page, reject.first.bounding_box(), lambda: expect(reject).to_have_count(1))
    page.get_by_role("button", name="Undo").click()
    expect(reject).to_have_count(2)


@pytest.mark.slow
def test_a_hit_opens_a_long_conversation_at_its_place(node, browse, tmp_path):
    word = unique("w").replace("-", "")
    log = Codex(tmp_path).say(*(f"Turn {n}" for n in range(70)))
    log.append(log.tool("shell", {}, "y " * 2000 + "the end"), log.user(f"Find {word}"))
    sync(node, log.say(*(f"Later {n}" for n in range(60))))
    page = browse(node, "/matters", tolerate=("404", "400"))
    page.get_by_label("Words in a note").fill(word)
    page.keyboard.press("Enter")
    expect(page.locator("#hits mark")).to_have_text(word)
    page.locator("#hits a").click()
    expect(page.locator(":target .prose")).to_have_text(f"Find {word}")
    here = page.url

    page.locator(".tool summary").last.click()
    page.get_by_role("link", name="Read all").click()
    expect(page.locator("pre")).to_contain_text("the end")
    for direction, text in ("Earlier", "Turn 30"), ("Later", "Later 59"):
        go(page, here)
        page.get_by_role("link", name=direction, exact=True).click()
        expect(page.locator(".records")).to_contain_text(text)
    unknown = ["?matter=zzzzqqqq", "/conversation?id=c_0", "/record?id=r_0", "/notes?matter=zzzzqqqq"]
    assert [go(page, f"/matters{path}").status for path in [*unknown, "/search?q="]] == [404] * 4 + [400]


def test_headings_in_a_task_do_not_look_like_more_tasks(node, browse):
    name = unique("matter")
    node.call("create_matter", name=name)
    body = "# Plan\n\n## First\n- [ ] Copy\n\n## Then\n- [ ] Switch"
    node.call("remember", matter=name, author="codex", kind="task", status="open", topic="Move", body=body)
    tasks = browse(node, f"/matters?matter={name}").locator("#open_tasks")

    expect(tasks.get_by_role("button", name="Done")).to_have_count(1)
    sizes = "all => all.map((it) => parseFloat(getComputedStyle(it).fontSize))"
    [topic] = tasks.locator("p > strong").evaluate_all(sizes)
    assert max(tasks.locator(".prose").get_by_role("heading").evaluate_all(sizes)) < topic
