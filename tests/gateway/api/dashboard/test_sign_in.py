from types import SimpleNamespace

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.browser import go
from tests.support.https_proxy import https_proxy
from tests.support.nodes import unique


@pytest.fixture(scope="module")
def locked(module_nodes):
    node = module_nodes.start(auth="keys", failed_key_limit=3)
    node.http.headers["Authorization"] = f"Bearer {node.operator_key}"
    node.call("create_room", id="a/b 设计", topic="Behind the door")
    node.call("create_room", id="lobby", topic="For everyone", anonymous_read=True)
    return node


@pytest.fixture
def web(locked):
    with httpx.Client(base_url=locked.url, trust_env=False, timeout=30) as client:
        yield client


def test_a_key_leads_back_to_the_page_until_it_is_revoked(browse, locked):
    name = unique("reader")
    page = browse(locked, "/rooms/a%2Fb%20%E8%AE%BE%E8%AE%A1", tolerate="401")
    page.get_by_label("Key").fill(locked.call("add_key", name=name)["key"])
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("main")).to_contain_text("Behind the door")
    page.wait_for_selector("body[data-connected]")

    locked.call("revoke_key", name=name)

    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert "For everyone" in page.request.get("/rooms/lobby").text()
    assert page.request.get("/static/base.css").ok


def test_signing_out_ends_that_sign_ins_tabs_and_streams_and_no_others(browse, locked, web):
    page = browse(locked, "/settings", key=locked.operator_key, tolerate="401")
    tab = page.context.new_page()
    go(tab, "/status")
    web.post("/sign-in", data={"key": locked.operator_key})
    cookie = {"Cookie": "; ".join(f"{it['name']}={it['value']}" for it in page.context.cookies())}
    secret = unique("secret")

    with (
        web.stream("GET", "/api/v1/events", headers=cookie) as ended,
        web.stream("GET", "/api/v1/events") as kept,
    ):
        page.get_by_role("button", name="Sign out").click()
        for each in page, tab:
            expect(each.get_by_role("heading", name="Sign in")).to_be_visible()
        locked.call("create_room", id=secret, visibility="private")

        assert any(secret in line for line in kept.iter_lines())
        heard = ended.read().decode()
    assert "signed out" in heard
    assert secret not in heard


@pytest.mark.slow
def test_signing_in_over_https_behind_a_proxy(nodes, browse, tmp_path):
    node = nodes.new()
    with https_proxy(node, tmp_path) as url:
        node.env["COUNCIL_PUBLIC_URL"] = url
        node.start()
        node.http.headers["Authorization"] = f"Bearer {node.operator_key}"
        node.call("create_room", id="plan")
        page = browse(SimpleNamespace(url=url), "/rooms/plan", tolerate="401", ignore_https_errors=True)
        page.get_by_label("Key").fill(node.operator_key)
        page.keyboard.press("Enter")
        page.wait_for_selector("body[data-connected]")
        assert [(it["secure"], it["httpOnly"]) for it in page.context.cookies()] == [(True, True)]

        page.get_by_label("Message", exact=True).fill("Through the proxy.")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#entries")).to_contain_text("Through the proxy.")
        node.call("post_to_room", room_id="plan", author="ada", message="And back.")
        expect(page.locator("#entries")).to_contain_text("And back.")

        # Signing in again ends the stream of the very page that does it.
        go(page, "/sign-in?next=/settings")
        page.get_by_label("Key").fill(node.operator_key)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
        assert not page.context.cookies()
        page.context.close()


def test_a_link_works_once(locked, web):
    link = locked.cli("open", "lobby", "--print").stdout.strip()

    assert web.get(link).headers["location"] == "/rooms/lobby"
    assert web.get("/api/v1/openapi.json").is_success
    assert web.post("/api/v1/list_keys", headers={"Origin": locked.url}).is_success
    assert "has been used" in web.get(link).text


def test_the_cookie_holds_no_key_outlasts_a_restart_and_ends_at_sign_out(locked, web):
    cookie = web.post("/sign-in", data={"key": locked.operator_key}).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax"} <= set(cookie.split("; "))
    assert "Secure" not in cookie
    assert locked.operator_key not in cookie
    locked.restart()
    copied = {"Cookie": cookie.partition(";")[0]}
    assert web.get("/search", headers=copied).is_success

    web.post("/sign-out", headers={"Origin": locked.url})

    assert web.get("/search", headers=copied).status_code == 401


def test_the_cookie_is_secure_behind_https(locked, web):
    answer = web.post("/sign-in", data={"key": locked.operator_key}, headers={"X-Forwarded-Proto": "https"})

    assert "Secure" in answer.headers["set-cookie"]


@pytest.mark.parametrize("origin", [None, "null", "http://127.0.0.1:1", "https://example.com"])
def test_a_write_with_the_cookie_needs_our_origin(locked, web, origin):
    web.post("/sign-in", data={"key": locked.operator_key})

    answer = web.post(
        "/api/v1/create_room", json={"id": unique()}, headers={"Origin": origin} if origin else {}
    )

    assert answer.status_code == 403


@pytest.mark.parametrize(
    "wanted", ["//example.com", "/\\example.com", "/\t/example.com", "https://example.com"]
)
def test_next_stays_on_the_node(locked, web, wanted):
    assert web.post("/sign-in", data={"key": locked.operator_key, "next": wanted}).headers["location"] == "/"


def test_wrong_keys_are_rate_limited(web):
    statuses = [web.post("/sign-in", data={"key": "cmk_wrong"}).status_code for _ in range(5)]

    assert (statuses[0], statuses[-1]) == (401, 429)
    assert not web.cookies
