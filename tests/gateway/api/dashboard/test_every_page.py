"""What holds on every page, on three real nodes. `browse` itself fails on console errors and outside requests."""

from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect
from starlette.routing import compile_path

from council_gateway.api.dashboard.routes import declared_pages
from tests.support.accessibility import OVERFLOW, Audit
from tests.support.agent_logs import Codex
from tests.support.archived import sync
from tests.support.browser import PHONE, go
from tests.support.showcase import CONVERSATION, DEBATE, MAIN_ROOM, MATTER, OPEN_DEBATE, fill, take_turn

# Views of the showcase. A page that has none here is visited at its bare address. `team` fills in the braces.
VIEWS = [
    f"/rooms/{MAIN_ROOM}",
    "/rooms/checkout-redesign",
    f"/rooms/{DEBATE}",
    f"/rooms/{OPEN_DEBATE}",
    "/m/{decision}",
    "/tasks",
    "/tasks?task={task}",
    "/notebook",
    "/search?q=payment",
    "/notebook?project=shop",
    "/notebook?notebook=launch",
    "/skills?open=rotate-keys",
    "/matters",
    f"/matters?matter={MATTER}",
    f"/matters/conversation?id={CONVERSATION}",
    f"/matters/notes?matter={MATTER}",
    "/matters/search?q=backfill",
    "/matters/record?id={record}",
    "/archives",
    "/archives?room=old-importer",
    "/graph",
    f"/graph?room={MAIN_ROOM}",
    "/graph?message={decision}",
]
NOT_FOUND = "/rooms/nowhere"
# The others are checked in the slow run.
MOST_USED = {"/", f"/rooms/{MAIN_ROOM}"}
# A piece of other pages, and a redirection.
NOT_WHOLE_PAGES = {"/sidebar", "/standing"}


MARKUP = "\"'><img src=x onerror=alert(1)><script>alert(1)</script>"
PROSE = (
    f"planted {MARKUP} [a](javascript:alert(1)) ![b](http://127.0.0.1:1/b.png) **open [x](\n\n```\n|a|\n|-"
)
PLANTED = "img[src=x], img[src*='b.png'], [onerror], script:not([src]), [href^='javascript' i]"


@pytest.fixture(scope="module")
def showcase(module_nodes):
    nodes = module_nodes.mesh("laptop", "build-server", "staging", person="human")
    nodes[0].call("invite_node", once=True, home=True)
    nodes[0].call("invite_node", expires="1h")
    return nodes, fill(nodes)


@pytest.fixture
def team(showcase):
    return showcase[0]


def every_view():
    """Taken from the routes, so that no page can be missed."""
    routes = [page.path for page in declared_pages() if "GET" in page.methods]
    viewed = {
        next(route for route in routes if compile_path(route)[0].match(view.partition("?")[0]))
        for view in VIEWS
    }
    return [*VIEWS, NOT_FOUND, *sorted(set(routes) - viewed - NOT_WHOLE_PAGES)]


@pytest.mark.parametrize(
    "view", [pytest.param(view, marks=() if view in MOST_USED else pytest.mark.slow) for view in every_view()]
)
def test_a_page_is_accessible_at_both_widths_in_both_themes(browse, showcase, view):
    [node, *_], ids = showcase
    path, status = view.format(**ids), 404 if view == NOT_FOUND else 200
    assert node.http.get(path, follow_redirects=True).status_code == status, "Give it an address in VIEWS."
    page = browse(node, path, tolerate="404" if status == 404 else ())
    page.wait_for_selector("#room-list a")
    # The frame is the same on every page, and has a test of its own.
    audit = Audit(page, without=".sidebar")

    assert audit.faults() == []
    for dialog in page.locator("main dialog").all():
        dialog.evaluate("it => it.showModal()")
        assert audit.faults("dialog[open]") == []
        dialog.evaluate("it => it.close()")


@pytest.mark.slow
def test_the_frame_and_what_opens_over_it_are_accessible(browse, team):
    page = browse(team[0], "/who")
    audit = Audit(page)
    page.keyboard.press("Control+k")
    expect(page.get_by_role("option", name=MAIN_ROOM)).to_be_visible()
    assert audit.faults("#switcher") == []
    page.keyboard.press("Escape")

    page.set_viewport_size(PHONE)
    page.get_by_role("button", name="Menu").click()
    page.evaluate("import('/static/undo.js').then((it) => it.offerUndo('Done.', () => {}))")
    assert audit.faults(".topbar, .sidebar, #undo") == []
    page.keyboard.press("Control+z")
    page.get_by_role("button", name="New room").click()
    assert audit.faults("#new-room") == []


def plant(node):
    """Put markup in every field that a user fills. Returns the pages that show it."""
    room, old, name = f"a/b 设计 {MARKUP}", f"old {MARKUP}", MARKUP
    fields = dict.fromkeys(("topic", "project", "tech_stack", "system_prompt"), MARKUP) | {"tags": [MARKUP]}
    for room_id in old, room:
        node.call("create_room", id=room_id, related_rooms=[MAIN_ROOM], **fields)
        post = {"room_id": room_id, "author": name, "message_type": "decision", "mentions": ["human"]}
        first = node.call("post_to_room", message=PROSE, pin=True, **post)["message_id"]
        second = node.call("post_to_room", message=PROSE, reply_to=first, **post)["message_id"]
    node.call("archive_room", room_id=old, delete=True)
    node.call("link_messages", from_id=second, to_id=first, relation="refines", author=name)
    node.call("react_to_message", message_id=first, emoji="<img src=x>", author=name)
    node.call("update_message", message_id=second, content=f"{PROSE}!", author=name)
    node.call("claim", room_id=room, author=name, task=MARKUP, note=MARKUP)
    task = {"room_id": room, "author": name, "title": MARKUP, "details": PROSE, "assignee": name}
    blocker = node.call("add_task", **task)["task_id"]
    blocked = node.call("add_task", after=[blocker], paths=[MARKUP], **task)["task_id"]
    node.call("update_task", task_id=blocker, author=name, state="dropped", outcome=PROSE)
    node.call("add_key", name=f"key {MARKUP}", rooms=[room])
    skill = dict.fromkeys(("name", "description", "when_to_use", "source"), MARKUP)
    node.call("register_skill", content=PROSE, tags=[MARKUP], **skill)
    node.call("edit_notebook", action="create", notebook_id=MARKUP, title=MARKUP, project=MARKUP)
    for kind in "prose", "task":
        node.call("edit_notebook", action="add", notebook_id=MARKUP, kind=kind, prose=PROSE)
    seats = {"participants": [name, "other"], "chair": name}
    debate = node.call("start_debate", question=PROSE, rules=PROSE, **seats)["room_id"]
    take_turn(node, debate, "other", MARKUP, failed=True)
    for _ in "answer", "synthesis":
        take_turn(node, debate, name, f"{PROSE}\nVERDICT: continue")
    log = Codex(node.home / "planted", directory=MARKUP).say(PROSE, PROSE)
    sync(node, log.append(log.title(MARKUP), log.tool(MARKUP, {}, PROSE), log.todos({MARKUP: MARKUP})))
    record = node.call("read_conversation", conversation=log.native_id)["records"][0]["id"]
    node.call("create_matter", name=MARKUP, aliases=[f"a {MARKUP}"], keywords=[MARKUP], description=MARKUP)
    node.call(
        "remember", matter=MARKUP, kind="task", topic=MARKUP, body=PROSE, author=name, evidence=[record]
    )
    node.call("link_context", matter=MARKUP, kind="directory", target=f"/{MARKUP}", reason=MARKUP)
    queries = [
        ("/rooms", {"tag": MARKUP}),
        ("/tasks", {"room": room}),
        ("/tasks", {"task": blocked}),
        ("/matters", {}),
        ("/matters", {"matter": MARKUP}),
        ("/matters/search", {"q": "planted"}),
        ("/matters/conversation", {"id": log.native_id}),
        ("/matters/record", {"id": record}),
        ("/search", {"q": "planted", "author": name}),
        ("/notebook", {"project": MARKUP}),
        ("/notebook", {"notebook": MARKUP}),
        ("/skills", {"open": MARKUP}),
        ("/archives", {"room": old}),
        ("/graph", {"room": room}),
        ("/graph", {"message": first}),
    ]
    plain = [
        "/",
        f"/rooms/{quote(room, safe='')}",
        f"/m/{first}",
        f"/rooms/{debate}",
        "/archives",
        "/settings",
    ]
    return plain + [f"{path}?{urlencode(query)}" for path, query in queries]


def test_what_users_wrote_stays_text(browse, team):
    paths = plant(team[0])
    page = browse(team[0], "/sign-in", phone=True)

    for path in paths:
        assert go(page, path).ok, path
        page.wait_for_selector("#room-list a", state="attached")
        assert "<img src=x" in page.locator("main").text_content(), path
        assert page.locator(PLANTED).count() == 0, path
        assert page.evaluate(OVERFLOW) == 0, path


@pytest.mark.slow
def test_after_a_dropped_connection_a_page_says_so_and_catches_up(browse, team):
    serving, owner, _ = team
    pages = [browse(serving, path, tolerate="net::ERR_") for path in ("/", "/rooms/checkout-redesign")]

    serving.kill()
    for page in pages:
        expect(page.locator("#connection")).to_contain_text("was lost")
    owner.say("post_to_room", room_id="checkout-redesign", author="codex", message="Said in the meantime.")
    serving.start()

    for page in pages:
        expect(page.locator("main")).to_contain_text("Said in the meantime.")
        expect(page.locator("#connection")).to_be_hidden()
