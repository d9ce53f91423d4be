"""The system's Chromium, driven by Playwright."""

from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.requirements import require

DESKTOP = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 844}
PATIENCE_MS = 20_000


@contextmanager
def chromium():
    """Playwright holds this thread's event loop until the block ends: no async test can run inside it."""
    program = require("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-background-networking", "--no-proxy-server"]
        )
        try:
            yield browser
        finally:
            browser.close()


def go(page, url):
    """Load a page, and wait for its stream of events if it has one."""
    response = page.goto(url)
    page.wait_for_selector("body[data-connected], body:not([data-events])", state="attached")
    return response


def double_click_across_an_update(page, box, updated):
    """The second click comes after `updated()` has returned, and meets whatever is in that box by then."""
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        updated()


class Browsing:
    """Opens pages, each with cookies of its own, and notes what no page should do."""

    def __init__(self, browser):
        self.faults = []
        self._browser = browser
        self._contexts = []

    def __call__(self, node, path="/", *, key=None, phone=False, tolerate=(), **options):
        """Console errors that contain a text in `tolerate` are expected. Options are Playwright's, for a context."""
        context = self._browser.new_context(
            **{"base_url": node.url, "viewport": PHONE if phone else DESKTOP} | options
        )
        self._contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        tolerated = (tolerate,) if isinstance(tolerate, str) else tolerate

        def on_console(message):
            if message.type == "error" and not any(text in message.text for text in tolerated):
                self.faults.append(f"{message.text} ({message.location['url']})")

        def on_request(request):
            if not request.url.startswith((f"{node.url}/", "blob:")):
                self.faults.append(f"A request left the node: {request.url}")

        context.on("console", on_console)
        context.on("request", on_request)
        context.on("weberror", lambda failure: self.faults.append(f"Uncaught: {failure.error}"))
        if key:
            signed_in = context.request.post(
                "/sign-in", form={"key": key}, headers={"Origin": node.url}, max_redirects=0
            )
            assert signed_in.status == 303, signed_in.text()
        page = context.new_page()
        go(page, path)
        return page

    def close(self):
        for context in self._contexts:
            context.close()
