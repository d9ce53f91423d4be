"""How soon a post shows in a page of another node, and how fast a huge room and a huge hub open."""

import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from playwright.sync_api import Page

from benchmarks.report import Report, arguments, positive
from council_node.core.caller import OPERATOR
from council_node.core.node import Node as Store
from council_node.core.transaction import Writing
from council_node.rooms.creation import insert_room
from council_node.rooms.messages.append import append
from council_node.rooms.messages.draft import Draft
from council_node.rooms.table import require_room
from tests.support.browser import Browsing, chromium, go
from tests.support.nodes import Node, Nodes

ROOMS = 2_000
BATCH = 2_000
AUTHORS = ("claude", "codex", "gemini")
PAUSE = 0.5  # Each sample starts from a page at rest.

NOTE_ARRIVAL = """text => {
    window.arrival = new Promise((resolve) => new MutationObserver((_, observer) => {
        if (!document.querySelector("main").textContent.includes(text)) return;
        observer.disconnect();
        resolve(Date.now());
    }).observe(document.body, { childList: true, subtree: true }));
    return null;
}"""
TIMINGS = """() => {
    const { responseEnd, domContentLoadedEventEnd } = performance.getEntriesByType("navigation")[0];
    const sidebar = performance.getEntriesByType("resource").find(({ name }) => name.includes("/sidebar?"));
    return [responseEnd, domContentLoadedEventEnd, sidebar.responseEnd];
}"""


def add_rooms(tx: Writing) -> None:
    for number in range(ROOMS):
        room = insert_room(tx, f"room-{number}", "public", project=f"project-{number % 40}", topic="A topic")
        append(tx, room, Draft("claude", f"The first message of room {number}."))


def add_messages(tx: Writing, numbers: range) -> None:
    room = require_room(tx, "room-0")
    for number in numbers:
        append(tx, room, Draft(AUTHORS[number % 3], f"Step {number} is **done**: see `billing/retry.py`."))


async def fill(node: Node, messages: int) -> None:
    store = await Store.open(node.data_dir, node.name)
    try:
        await store.write(OPERATOR, add_rooms)
        for start in range(1, messages, BATCH):
            await store.write(
                OPERATOR, partial(add_messages, numbers=range(start, min(start + BATCH, messages)))
            )
    finally:
        await store.close()


def arrivals(page: Page, owner: Node, repeats: int) -> Iterator[float]:
    """Milliseconds from sending the post until its text is in the page."""
    for number in range(repeats):
        time.sleep(PAUSE)
        text = f"Post number {number} has come."
        page.evaluate(NOTE_ARRIVAL, text)
        sent = 1000 * time.time()
        owner.say("post_to_room", room_id="live", author="poster", message=text)
        page.get_by_text(text).first.wait_for()
        yield page.evaluate("window.arrival") - sent


def openings(page: Page, path: str, repeats: int) -> Iterator[list[float]]:
    """Milliseconds until the HTML has come, until its scripts have run, and until the sidebar's rooms have come."""
    go(page, path)  # A node's first page also loads the templates.
    for _ in range(repeats):
        time.sleep(PAUSE)
        assert go(page, path).ok
        page.wait_for_selector("#room-list a")
        yield page.evaluate(TIMINGS)


def main() -> int:
    parser = arguments(__doc__, repeats=10)
    parser.add_argument("--messages", type=positive, default=100_000, help="default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Nodes(Path(folder)) as nodes:
        huge = nodes.new("huge")
        asyncio.run(fill(huge, options.messages))
        alder, birch, _ = nodes.mesh("alder", "birch", "cedar")
        birch.call("create_room", id="live")
        report = Report("Real nodes and Chromium")
        with chromium() as browser:
            browse = Browsing(browser)
            shown = list(arrivals(browse(alder, "/rooms/live"), birch, options.repeats))
            report.add("A post through MCP on B, until it is in A's page", shown, "ms")
            report.add("The median of those", [statistics.median(shown)], "ms", 200)
            browse.close()
            page = browse(huge.start(), "/sign-in")
            for name, path in (
                (f"A room of {options.messages:,} messages", "/rooms/room-0"),
                (f"Home, with {ROOMS:,} rooms", "/"),
            ):
                served, ready, listed = zip(*openings(page, path, options.repeats), strict=True)
                report.add(f"{name}: HTML received", served, "ms")
                report.add(f"{name}: sidebar received", listed, "ms")
                report.add(f"{name}: ready", ready, "ms")
                report.add("The median of those", [statistics.median(ready)], "ms", 300)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
