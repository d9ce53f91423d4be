"""Any program that takes its prompt as the last argument."""

import os
import re

from council_gateway.adapters.agents import process
from council_gateway.adapters.agents.agent import plain
from council_gateway.adapters.agents.config import CommandSpec
from council_gateway.adapters.agents.program import Program, Reply

# Linux allows 128 KiB in one argument.
ARGUMENT_BYTES = 127 * 2**10
_NOTICE = "\n\n[Notice: this prompt was too long, so it was shortened. {} bytes are left out here.]\n\n> …"
_MARKER = re.compile(r"\[session_id:([^\[\]\n]{0,1000})\]")


class Command(Program):
    spec: CommandSpec

    async def _run(self, prompt: str, session_id: str | None) -> Reply:
        command = [*self.spec.command, *(["--resume", session_id] if session_id else [])]
        # Not every program knows "--", but none takes a word that begins with a space for an option.
        argument = f" {prompt}" if prompt.startswith("-") else prompt
        size, room = len(argument.encode()), _room_after(command)
        if size > room:
            self.warning = (
                f"{self.name} was not given the middle of its prompt: that has {size:,} bytes, and a command's "
                f"argument holds {room:,}. Shorten the input, or seat another kind of agent."
            )
        done = await process.run([*command, shortened(argument, room)])
        if done.status:
            raise done.failure()
        text = plain(done.stdout)
        return Reply(_MARKER.sub("", text), _session_in(f"{plain(done.stderr)}\n{text}"))


def _session_in(output: str) -> str | None:
    """An answer may quote other markers, so the last one that has a line to itself counts first."""
    alone = [found[1] for line in output.splitlines() if (found := _MARKER.fullmatch(line.strip()))]
    ids = alone or _MARKER.findall(output)
    return ids[-1].strip() if ids else None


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
