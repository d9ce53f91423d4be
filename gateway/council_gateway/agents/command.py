"""Any program that takes its prompt as the last argument."""

import os
import re

from council_gateway.agents import process
from council_gateway.agents.agent import plain
from council_gateway.agents.config import CommandSpec
from council_gateway.agents.program import Program, Reply

# Linux allows 128 KiB in one argument.
ARGUMENT_BYTES = 127 * 2**10
_NOTICE = "\n\n[Notice: this prompt was too long, so it was shortened. {} bytes are left out here.]\n\n> …"
_MARKER = re.compile(r"\[session_id:([^\[\]\n]{0,1000})\]")


class Command(Program[CommandSpec]):
    async def _run(self, prompt: str, session_id: str | None) -> Reply:
        command = [*self.spec.command, *(["--resume", session_id] if session_id else [])]
        # Not every program knows "--", but none takes a word that begins with a space for an option.
        argument = f" {prompt}" if prompt.startswith("-") else prompt
        done = await process.run([*command, shortened(argument, _room_after(command))])
        if done.status:
            raise done.failure()
        text = plain(done.stdout)
        # The last one counts, since an answer may quote others.
        markers = _MARKER.findall(plain(done.stderr)) or _MARKER.findall(text)
        return Reply(_MARKER.sub("", text), markers[-1].strip() if markers else None)


def shortened(prompt: str, limit: int) -> str:
    """Cut from the middle: the question comes first, and how to answer comes last.

    The cut is likely to fall within a quotation, so the text after it is quoted anew.
    """
    data = prompt.encode()
    if len(data) <= limit:
        return prompt
    half = max(1, (limit - len(_NOTICE.format(len(data)).encode())) // 2)
    head, tail = data[:half].decode(errors="ignore"), data[-half:].decode(errors="ignore")
    return head + _NOTICE.format(len(data) - len((head + tail).encode())) + tail


def _room_after(command: list[str]) -> int:
    """The arguments and the environment also share a limit."""
    words = [*command, *(f"{name}={value}" for name, value in process.environment().items())]
    taken = sum(len(os.fsencode(word)) + 9 for word in words) + 4096
    return min(ARGUMENT_BYTES, os.sysconf("SC_ARG_MAX") - taken)
