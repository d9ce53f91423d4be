"""The hook after a tool call, when it has nothing to say.

It may take twice as long as the interpreter takes to start, which leaves no time for json, pathlib or typing.
So it finds two fields in the raw event, and reads the files of `identity.records` by itself. Whatever it does
not understand is left to `run`.
"""

# ruff: noqa: PTH111, PTH123

import fcntl
import os
import select
import sys
import time

LIMIT_SECONDS = 1.0
_EVENT_BYTES = 32 * 2**20
_MID_TURN = (b"PostToolUse", b"AfterTool", b"postToolUse")


def main(argv: list[str]) -> int:
    event = _read_event()
    if _field(event, b"hook_event_name") in _MID_TURN and _is_quiet(argv, event):
        return 0
    from council_gateway.cli.hooks import run

    return run.main(argv, event)


def default_data_dir() -> str:
    """What platformdirs would say."""
    usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return f"{os.environ.get('XDG_DATA_HOME', '').strip() or usual}/council-mesh"


def data_dir(chosen: str | None) -> str:
    return os.path.expanduser(chosen or os.environ.get("COUNCIL_DATA_DIR", "").strip() or default_data_dir())


def _read_event() -> bytes:
    """As much as comes in time: a stdin that stays open must not hold up the agent."""
    event, deadline = bytearray(), time.monotonic() + LIMIT_SECONDS
    while sys.stdin and select.select([0], [], [], max(0, deadline - time.monotonic()))[0]:
        event += (piece := os.read(0, 2**20))
        if not piece or len(event) > _EVENT_BYTES:
            break
    return bytes(event)


def _field(event: bytes, name: bytes) -> bytes:
    """Programs put their own fields before a tool's, and inside a string the quotes would be escaped."""
    start = event.find(b'"%s"' % name)
    return b"" if start < 0 else b"".join(event[start : start + 300].split(b'"')[3:4])


def _is_quiet(argv: list[str], event: bytes) -> bool:
    """Whether a watcher is at work for this conversation, and has seen no news."""
    conversation = _field(event, b"conversation_id" if argv[:1] == ["cursor"] else b"session_id")
    chosen = argv[argv.index("--data-dir") + 1] if "--data-dir" in argv[:-1] else None
    is_watched = False
    try:
        for link in list(os.scandir(f"{data_dir(chosen)}/hooks/{''.join(argv[:1])}-{conversation.hex()}")):
            with open(link, "rb") as flag:
                try:
                    fcntl.flock(flag, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    os.utime(link)  # The turn is still going, if only in a sub-agent.
                    if flag.read(1):
                        return False
                    is_watched = True
    except OSError:
        return False
    return is_watched
