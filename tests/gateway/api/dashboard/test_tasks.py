from playwright.sync_api import expect

from tests.support.browser import go
from tests.support.nodes import unique


def add(node, room, title, **more):
    return node.call("add_task", room_id=room, author="lead", title=title, **more)["task_id"]


def titles(page, state):
    return page.locator(f".task[data-state={state}] h3")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_person_runs_a_peers_board_from_the_room_while_it_changes(node, peer, browse):
    room, agent = unique(), unique("codex")
    peer.call("create_room", id=room)
    schema, _, _ = (add(peer, room, title) for title in ("Schema", "API", "Docs"))
    page = browse(node, f"/rooms/{room}")
    page.on("dialog", lambda question: question.accept())
    page.get_by_text("3 ready").first.click()

    button(page, "Add a task").click()
    page.keyboard.type("Ship <b>")
    peer.in_session("fix").call("take_task", task_id=schema, author=agent)
    expect(page.locator(f"#task-{schema}")).to_contain_text(f"held by {agent}/fix")
    page.keyboard.type("it")
    page.get_by_role("checkbox", name="Schema").check()
    button(page, "Save task").dblclick()
    expect(titles(page, "blocked")).to_have_text(["Ship <b>it"])
    expect(page.locator(".task-waits")).to_have_text("Waits for Schema")

    button(page, "Move up: Docs").press("Enter")
    expect(titles(page, "ready")).to_have_text(["Docs", "API"])
    add(peer, room, "Urgent", priority=1)
    expect(titles(page, "ready")).to_have_text(["Urgent", "Docs", "API"])
    expect(button(page, "Move up: Docs")).to_be_focused()

    button(page, "Drop: Docs").click()
    expect(titles(page, "dropped")).to_have_text(["Docs"])
    button(page, "Drop: API").dispatch_event("click", {"detail": 2})  # The rest of a slow double click.
    button(page, "Undo").click()
    expect(titles(page, "ready")).to_have_text(["Urgent", "Docs", "API"])
    expect(button(page, "Undo")).to_be_hidden()

    button(page, "Assign: Ship <b>it").click()
    page.get_by_label("Assigned to").fill(agent)
    page.get_by_role("checkbox", name="Schema").uncheck()
    button(page, "Save task").click()
    expect(page.locator(".task[data-state=ready]", has_text="Ship")).to_contain_text(f"for {agent}")
    button(page, "Unassign: Ship <b>it").click()
    expect(button(page, "Assign: Ship <b>it")).to_be_visible()

    button(page, "Release: Schema").click()
    expect(page.locator(f"#task-{schema}")).to_contain_text(f"{agent}/fix had it before")
    peer.call("take_task", task_id=schema, author=agent)
    go(page, "/who")
    page.locator(".present", has_text=agent).locator(".held", has_text="Schema").get_by_role("button").click()
    expect(page.locator(".present", has_text=agent).locator(".held")).to_have_count(0)
    assert peer.call("list_tasks", room_id=room)["counts"]["ready"] == 5


def test_a_slip_on_the_board_acts_once_and_is_undone(node, room, browse):
    add(node, room.id, "Urgent", priority=1)
    for title in "One", "Two":
        add(node, room.id, title, assignee="codex")
    order = ["Urgent", "One", "Two"]
    page = browse(node, f"/tasks?room={room.id}")

    def slowly_twice(name, outcome):
        """The second click comes once something else is under the pointer."""
        button(page, name).click()
        expect(outcome).to_be_visible()
        expect(page.locator("#board")).not_to_have_attribute("aria-busy", "true")
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
        expect(page.locator("dialog[open]")).to_have_count(0)
        page.keyboard.press("Control+z")
        expect(button(page, "Undo")).to_be_hidden()
        expect(titles(page, "ready")).to_have_text(order)

    slowly_twice("Drop: One", titles(page, "dropped"))
    slowly_twice("Unassign: One", button(page, "Assign: One"))
    slowly_twice("Move to the top: One", page.locator(".task:first-child", has_text="One"))
    tasks = room.call("list_tasks")["tasks"]
    assert [(it["priority"], it["assignee"]) for it in tasks] == [(1, None), (0, "codex"), (0, "codex")]

    button(page, "Move up: Two").focus()
    for _ in "pressed", "held":
        page.keyboard.down("Enter")
        expect(titles(page, "ready")).to_have_text(["Urgent", "Two", "One"])
        expect(page.locator("#board")).not_to_have_attribute("aria-busy", "true")
    page.keyboard.up("Enter")
    button(page, "Drop: One").click()
    expect(titles(page, "ready")).to_have_text(["Urgent", "Two"])


def test_a_reader_on_a_phone_reaches_every_task_and_keeps_their_place(node, room, browse):
    ids = [add(node, room.id, f"Step {number}") for number in range(103)]
    key = node.call("add_key", name=unique("reader"), rooms=[room.id], read_only=True)["key"]
    page = browse(node, "/tasks", key=key, phone=True)
    expect(titles(page, "ready")).to_have_count(20)
    expect(page.locator("[data-do]")).to_have_count(0)

    page.get_by_role("link", name="All 103 ready tasks").click()
    watched = page.locator(f"#task-{ids[50]}")
    watched.scroll_into_view_if_needed()
    before = watched.bounding_box()["y"]
    node.call("update_task", task_id=ids[0], author="lead", state="dropped")
    expect(page.locator(f"#task-{ids[0]}")).to_have_count(0)
    assert abs(watched.bounding_box()["y"] - before) < 2

    page.get_by_role("link", name="Next page").click()
    expect(titles(page, "ready")).to_have_text(["Step 101", "Step 102"])
    assert (
        "Room &#39;nowhere&#39; not found. Look for it in the sidebar"
        in node.http.get("/tasks?room=nowhere").text
    )
