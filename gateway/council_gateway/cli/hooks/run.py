"""One run of a hook, from its arguments and event to its answer and exit status."""

import json
import os
import sys
import time
from getopt import GetoptError, gnu_getopt
from pathlib import Path
from typing import Any

from council_gateway.cli.hooks import codex, edits
from council_gateway.cli.hooks.dialects import DIALECTS, Event, Moment, announced_call
from council_gateway.cli.hooks.inbox import ADVICE, Inbox, Unread
from council_gateway.cli.hooks.quick import LIMIT_SECONDS
from council_gateway.cli.hooks.waking import wait_to_wake
from council_gateway.cli.hooks.watchdog import Watchdog, nobody_listens
from council_gateway.cli.hooks.watcher import ensure_watcher
from council_gateway.cli.identity import calls, entries
from council_gateway.cli.identity.matching import Sighting, join, may_be_in
from council_gateway.cli.identity.origin import PROGRAMS, Origin
from council_gateway.cli.identity.records import Record, Records, Turn

# A day less than the timeout that `council connect` gives the waiter.
RENEW_SECONDS = 23 * 24 * 3600
_RENEWAL = "Council Mesh: this automatic notice only renews the wait for messages. There is nothing to do."
_BRIEF = "Council Mesh: call brief to catch up on decisions, your work and what changed."
_SETS_WITH_BRIEF = {"all", "daily", "team", "brief"}
# Claude Code reports no interruption, and takes a notice in the middle of a turn well.
_STALLED_SECONDS = 30
# To Claude Code this status means "wake up". To other hooks it means "block", so no failure may use it.
_WAKE = 2
_STARTS = (Moment.SESSION_START, Moment.TURN_START)
_TURN_AFTER: dict[Moment, Turn] = {
    Moment.TURN_START: "busy",
    Moment.MID_TURN: "busy",
    Moment.TURN_END: "idle",
    Moment.INTERRUPTION: "paused",
}


def main(argv: list[str], stdin: bytes) -> int:
    try:
        client, options = _parse(argv)
        give_up_after = float(options.get("--wait-seconds", "inf"))
    except (GetoptError, ValueError) as error:
        print(f"Error: {error}. See `council hook --help`.", file=sys.stderr)
        return 1
    if os.environ.get("COUNCIL_NO_HOOKS") == "1":
        return 0
    try:
        given = json.loads(stdin)
        if not (event := DIALECTS[client].event(given, options.get("--event"))):
            return 0
        hook = Hook(client, event, Inbox(client, options.get("--url"), options.get("--data-dir")))
        if "--wait" in options:
            return hook.wait(give_up_after)
        if answer := hook.answer(given):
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


class Hook:
    def __init__(self, client: str, event: Event, inbox: Inbox) -> None:
        inbox.key()  # A program that is not connected leaves nothing behind.
        self._client, self._event, self._inbox = client, event, inbox
        self._dialect = DIALECTS[client]
        self._records = Records(inbox.data_dir)
        self._origin = Origin.find(PROGRAMS[client])
        self._watchdog = Watchdog()

    def answer(self, given: dict[str, Any]) -> dict[str, Any] | None:
        event = self._event
        if event.moment is Moment.SESSION_END:
            self._end()
            return None
        with self._records.locked():
            record = self._join()
            if event.moment is Moment.BEFORE_CALL:
                calls.announce(self._records, record, *announced_call(given))
            if event.conversation == record.conversation:
                record.turn = _TURN_AFTER.get(event.moment, record.turn)
            self._records.save(record)
        try:
            self._watchdog.allow(LIMIT_SECONDS, then=lambda: self._watch(record))
            if event.moment is Moment.BEFORE_EDIT:
                reason = edits.reason_to_stop(self._inbox, self._records, record, event.folder, given)
                return self._dialect.stop_edit(reason) if reason else None
            return self._tell(record)
        finally:
            self._watch(record)

    def wait(self, give_up_after: float) -> int:
        """Claude Code runs this in the background. Each one takes over from the session's earlier one."""
        if self._origin.headless:  # `claude -p` does not exit until its background hooks do.
            return 0
        with self._records.locked():
            record = self._join()
            record.waiter = os.getpid()
            if self._event.moment is Moment.TURN_END:
                record.turn = "idle"
            self._records.save(record)

        def is_ours(now: Record | None) -> bool:
            return now is not None and now.waiter == os.getpid() and not now.ended

        self._watchdog.is_wanted = lambda: not nobody_listens() and is_ours(self._records.find(record.key))
        if give_up_after < RENEW_SECONDS:
            self._watchdog.allow(give_up_after)
        else:  # Only a turn can start the next waiter.
            self._watchdog.allow(RENEW_SECONDS, then=lambda: os._exit(_wake(_RENEWAL)))
        return _wake(wait_to_wake(self._inbox, self._records, record.key, is_ours, _STALLED_SECONDS).notice())

    def _join(self) -> Record:
        if nobody_listens():
            raise ProcessLookupError("the program has gone")
        event, client = self._event, self._client
        is_known = bool(self._records.linked(client, event.conversation))
        is_first = event.moment is Moment.SESSION_START or not is_known
        by_url = is_first and entries.is_connected_by_url(client, Path(event.folder), self._inbox.url)
        seen = Sighting(event.conversation, event.folder, event.cause, event.moment in _STARTS, by_url)
        record = join(self._records, self._origin, seen)
        if is_first:
            # Where tool calls cannot say which session they are from, hooks must read the inbox that they read.
            unnamed = by_url and client != "codex"
            unnamed |= client == "cursor" and not entries.cursor_announces_calls()
            record.id = "" if unnamed else record.id or event.conversation
        return record

    def _watch(self, record: Record) -> None:
        """After the hook's own call, so that the two do not compete for the processor."""
        if self._event.conversation and (record.id or not record.headless):
            ensure_watcher(self._records, record, self._inbox.chosen_url)

    def _tell(self, record: Record) -> dict[str, Any] | None:
        event = self._event
        if record.headless and not record.id:  # The inbox is that of the sessions that somebody sits at.
            return None
        match event.moment:
            case Moment.SESSION_START:
                unread = self._note(record, self._inbox.open(record))
                if entries.tool_sets(self._client, Path(event.folder)) & _SETS_WITH_BRIEF:
                    return self._dialect.context(
                        event, f"{_BRIEF} {unread.notice()}" if unread.ids else _BRIEF
                    )
            case Moment.TURN_START if ADVICE not in event.prompt:
                unread = self._note(record, self._inbox.peek(record))
            case Moment.MID_TURN:
                try:
                    unread = self._note(record, self._inbox.peek(record, record.told))
                finally:
                    self._records.set_news(record.key, False)
            case Moment.TURN_END if not (event.must_end or record.headless):
                return self._hold_turn(record)
            case _:
                return None
        return self._dialect.context(event, unread.notice()) if unread.ids else None

    def _note(self, record: Record, unread: Unread) -> Unread:
        """Of hooks that run side by side after parallel tool calls, one tells."""
        if not unread.ids:
            return unread
        with self._records.changing(record.key) as now:
            is_repeat = self._event.moment is Moment.MID_TURN and now.told != record.told
            if not is_repeat:
                now.told = unread.newest
        return Unread(0, []) if is_repeat else unread

    def _hold_turn(self, record: Record) -> dict[str, Any] | None:
        if not (unread := self._inbox.peek(record, record.roused)).ids:
            return None
        with self._records.changing(record.key) as now:
            if now.roused != record.roused:
                return None
            now.told = now.roused = unread.newest
            now.turn = "busy"
        return self._dialect.carry_on(unread.notice())

    def _end(self) -> None:
        """If the node cannot be told now, the watcher goes on trying."""
        event = self._event
        for known in self._records.linked(self._client, event.conversation):
            if known.ended or known.conversation != event.conversation or not may_be_in(known, self._origin):
                continue
            with self._records.changing(known.key) as record:
                record.active_at, record.cleared = time.time(), event.cause == "clear"
                if self._client == "codex":
                    record.successors = codex.possible_successors(self._records)
                record.ended = event.cause != "clear" and not record.successors
            if record.ended:
                self._watchdog.allow(LIMIT_SECONDS)
                self._inbox.end(record)


def _wake(notice: str) -> int:
    print(notice, file=sys.stderr, flush=True)
    return _WAKE
