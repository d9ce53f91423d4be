"""One run of a hook, from its arguments and stdin to its answer and exit status."""

import json
import os
import select
import sys
import threading
import time
from getopt import GetoptError, gnu_getopt
from typing import Any

from council_gateway.cli.hooks.dialects import DIALECTS, Dialect, Event, Moment
from council_gateway.cli.hooks.inbox import Inbox, Unreachable
from council_gateway.cli.hooks.memory import Memory

LIMIT_SECONDS = 1.0
# Less than the timeout that `council connect` gives Claude Code.
IDLE_SECONDS = 23 * 3600
_LONGEST_CALL_SECONDS = 50
_PAUSE_SECONDS = 3
_EVENT_BYTES = 32 * 2**20
# To Claude Code this status means "wake up". To other hooks it means "block", so no failure may use it.
_WAKE = 2


class _Watchdog:
    """Ends the process in silence, whatever it is stuck in: stdin, a name look-up, a lock or a socket."""

    def __init__(self) -> None:
        self.deadline = time.monotonic() + LIMIT_SECONDS
        self.waiting_in: Memory | None = None
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while (left := self.deadline - time.monotonic()) > 0 and not self._is_unwanted():
            time.sleep(min(left, 1))
        os._exit(0)

    def _is_unwanted(self) -> bool:
        memory = self.waiting_in
        return memory is not None and (_nobody_listens() or not memory.is_waiter())


def _nobody_listens() -> bool:
    """The program has ended. Our parent is no guide, since it is a shell that lives on."""
    stderr = select.poll()
    stderr.register(sys.stderr, select.POLLHUP)
    return bool(stderr.poll(0))


def _is_headless() -> bool:
    """`claude -p` does not exit until its background hooks do, so none may wait there."""
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT", "").startswith("sdk-")


def main(argv: list[str]) -> int:
    try:
        client, options = _parse(argv)
        idle_seconds = float(options.get("--wait-seconds", IDLE_SECONDS))
    except (GetoptError, ValueError) as error:
        print(f"Error: {error}. See `council hook --help`.", file=sys.stderr)
        return 1
    if os.environ.get("COUNCIL_NO_HOOKS") == "1" or ("--wait" in options and _is_headless()):
        return 0
    watchdog = _Watchdog()
    try:
        dialect = DIALECTS[client]
        given = json.loads(sys.stdin.buffer.read(_EVENT_BYTES))
        if not (event := dialect.event(given, options.get("--event"))):
            return 0
        inbox = Inbox(client, options.get("--url"), options.get("--data-dir"))
        memory = Memory(inbox.data_dir, client, event.session)
        if "--wait" in options:
            watchdog.deadline = time.monotonic() + idle_seconds
            memory.become_waiter()
            watchdog.waiting_in = memory
            print(_wait_for_news(inbox, memory), file=sys.stderr, flush=True)
            return _WAKE
        if answer := _answer(dialect, event, inbox, memory):
            print(json.dumps(answer), flush=True)
    except Exception as error:  # Whatever is wrong with the hub, the agent's own work goes on.
        if os.environ.get("COUNCIL_DEBUG", "").strip().lower() in ("1", "true", "yes", "on"):
            print(f"council hook: {type(error).__name__}: {error}", file=sys.stderr)
    return 0


def _parse(argv: list[str]) -> tuple[str, dict[str, str]]:
    pairs, names = gnu_getopt(argv, "", ["event=", "wait", "wait-seconds=", "url=", "data-dir="])
    client = "claude-code" if names == ["claude"] else " ".join(names)
    if client not in DIALECTS:
        raise ValueError(f"Name one client that has hooks: {', '.join(DIALECTS)}")
    options = dict(pairs)
    if "--wait" in options and client != "claude-code":
        raise ValueError("Only claude-code can be woken with --wait")
    return client, options


def _answer(dialect: Dialect, event: Event, inbox: Inbox, memory: Memory) -> dict[str, Any] | None:
    if event.moment is Moment.END and event.must_end:
        return None
    unread = inbox.peek()
    if not unread.ids:
        return None
    if event.moment is Moment.END:
        return dialect.carry_on(unread.notice()) if memory.note("roused", unread.ids) else None
    is_news = memory.note("told", unread.ids)
    return dialect.context(event, unread.notice()) if is_news or event.moment is Moment.START else None


def _wait_for_news(inbox: Inbox, memory: Memory) -> str:
    """The notice of a message that has not roused this session yet. The watchdog bounds the wait."""
    unread = inbox.peek()  # With no node to begin with, there is nothing to wait for.
    while not (unread.ids and memory.is_waiter() and memory.note("roused", unread.ids)):
        # Messages that the agent left unread end every wait at once, so they are looked past at intervals.
        time.sleep(_PAUSE_SECONDS if unread.ids else 0.1)
        try:
            unread = inbox.peek(_LONGEST_CALL_SECONDS)
        except Unreachable:
            time.sleep(_PAUSE_SECONDS)
    return unread.notice()
