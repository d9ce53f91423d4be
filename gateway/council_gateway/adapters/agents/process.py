"""One run of a program: no shell, none of our secrets, bounded output, and nothing left behind."""

import asyncio
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from council_gateway.adapters.agents.agent import OUTPUT_BYTES, brief
from council_gateway.adapters.agents.config import AgentError
from council_node.base.waiting import wait_until_set

_REAPER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("reaper.py"))]
_STDERR_BYTES = 64 * 2**10
_STOP_SECONDS = 10
# With these, Claude Code takes itself for a part of the session that ran `council`.
_OF_AN_OUTER_SESSION = {"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SSE_PORT"}


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str

    def failure(self) -> AgentError:
        said = brief(self.stderr) or brief(self.stdout) or "it printed nothing"
        return AgentError(f"exit status {self.status}: {said}" if self.status else f"no answer in: {said}")


class _Output(asyncio.SubprocessProtocol):
    """Takes all that is printed, so that no program blocks on a full pipe, but keeps a bounded part."""

    def __init__(self) -> None:
        self.stdout, self.stderr = bytearray(), bytearray()
        self.settled = asyncio.Event()
        self.closed = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr = (self.stderr + data)[-_STDERR_BYTES:]
        elif not self.overflowed:
            self.stdout += data
        if self.overflowed:
            self.settled.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        self.settled.set()

    @property
    def overflowed(self) -> bool:
        return len(self.stdout) > OUTPUT_BYTES


def environment() -> dict[str, str]:
    """No COUNCIL_ variable is passed on: several are secrets, and an agent needs none."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.upper().startswith("COUNCIL_") and name not in _OF_AN_OUTER_SESSION
    }
    return inherited | {"COUNCIL_NO_HOOKS": "1", "COUNCIL_HEADLESS": "1", "NO_COLOR": "1"}


async def run(command: list[str], *, stdin: str = "", cwd: Path | None = None) -> Finished:
    theirs, ours = os.pipe()
    with os.fdopen(theirs, "rb", buffering=0), os.fdopen(ours, "wb", buffering=0) as lifeline:
        transport, output = await asyncio.get_running_loop().subprocess_exec(
            _Output,
            *_REAPER,
            str(theirs),
            *command,
            cwd=cwd,
            env=environment(),
            pass_fds=[theirs],
            start_new_session=True,
        )
        try:
            # Not before now: a cancellation above kills the reaper, which must have no child by then.
            lifeline.write(b"!")
            _feed(transport, stdin)
            await output.settled.wait()
        finally:
            lifeline.close()
            await wait_until_set(output.closed, _STOP_SECONDS)
            transport.close()
    if output.overflowed:
        raise AgentError(f"it printed more than {OUTPUT_BYTES // 2**20} MiB")
    stdout, stderr = (it.decode("utf-8-sig", "replace") for it in (output.stdout, output.stderr))
    return Finished(transport.get_returncode() or 0, stdout, stderr)


def _feed(transport: asyncio.SubprocessTransport, text: str) -> None:
    pipe = cast(asyncio.WriteTransport, transport.get_pipe_transport(0))
    pipe.write(text.encode())
    pipe.close()
