"""Claude Code, Codex and Gemini CLI.

Each runs in an empty folder, without our hooks, MCP servers or a way to read or write files. Other
people's text is in the prompt, and the answer is read by them.
"""

import asyncio
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from council_gateway.adapters.agents import process
from council_gateway.adapters.agents.agent import brief
from council_gateway.adapters.agents.config import AgentError, VendorSpec
from council_gateway.adapters.agents.program import Program, Reply

_DOCUMENT_START = re.compile(r"^[{\[]", re.MULTILINE)


class Vendor(Program):
    spec: VendorSpec

    async def _start(self, arguments: list[str], prompt: str = "") -> process.Finished:
        # The same folder each time, since sessions are filed under it.
        folder = self.folder / "empty"
        await asyncio.to_thread(folder.mkdir, exist_ok=True)
        return await process.run([*self.spec.command, *arguments], stdin=prompt, cwd=folder)

    @property
    def _model(self) -> list[str]:
        return ["--model", self.spec.model] if self.spec.model else []


class Claude(Vendor):
    async def _run(self, prompt: str, session_id: str | None) -> Reply:
        arguments = ["-p", "--output-format", "json", "--tools", "", "--strict-mcp-config", *self._model]
        arguments += ["--permission-mode", "dontAsk", "--settings", '{"disableAllHooks": true}']
        if session_id:
            arguments += ["--resume", session_id]
        done = await self._start(arguments, _literal(prompt))
        for item in _objects(done.stdout):
            match item:
                case {"type": "result", "is_error": True}:
                    raise AgentError(brief(str(item.get("result") or item.get("errors") or done.failure())))
                case {"type": "result"} if not done.status:
                    return Reply(item.get("result"), item.get("session_id"))
        raise done.failure()


class Codex(Vendor):
    # Its read-only sandbox lets a shell read the whole disk, and does not cover MCP servers.
    _SETTINGS = [
        'sandbox_mode="read-only"',
        'approval_policy="never"',
        'web_search="disabled"',
        "notify=[]",
        "agents.enabled=false",
    ]
    _FEATURES_OFF = [
        "apps",
        "browser_use",
        "computer_use",
        "goals",
        "hooks",
        "image_generation",
        "multi_agent",
        "multi_agent_v2",
        "plugins",
        "shell_tool",
        "unified_exec",
        "view_image",
    ]

    async def _run(self, prompt: str, session_id: str | None) -> Reply:
        options = _as_options(*self._SETTINGS, *(f"features.{it}=false" for it in self._FEATURES_OFF))
        options += await self._without_servers(options)
        turn = ["exec", "resume", session_id] if session_id else ["exec"]
        done = await self._start(
            [*turn, "--json", "--skip-git-repo-check", *options, *self._model, "-"], prompt
        )
        text = thread = None
        for event in _objects(done.stdout):
            match event:
                case {"type": "thread.started"}:
                    thread = event.get("thread_id")
                case {"type": "item.completed", "item": {"type": "agent_message", "text": said}}:
                    text = said
                case {"type": "turn.failed", "error": {"message": str(message)}}:
                    raise AgentError(brief(message))
        if done.status or text is None:
            raise done.failure()
        return Reply(text, thread)

    async def _without_servers(self, options: list[str]) -> list[str]:
        """It has no switch for all of them, so each is turned off by name."""
        listed = await self._start(["mcp", "list", "--json", *options])
        if listed.status:
            raise listed.failure()
        names = [json.dumps(it["name"], ensure_ascii=False) for it in _objects(listed.stdout) if "name" in it]
        return _as_options("mcp_servers={" + ",".join(f"{name}={{enabled=false}}" for name in names) + "}")


class Gemini(Vendor):
    _POLICY = Path(__file__).with_name("gemini-policy.toml")

    async def _run(self, prompt: str, session_id: str | None) -> Reply:
        # Not "plan": a headless model may leave that mode unasked, and then has every tool.
        arguments = ["--output-format", "json", "--approval-mode", "default", "--skip-trust", *self._model]
        arguments += ["--policy", str(self._POLICY), "--extensions", "none"]
        arguments += ["--allowed-mcp-server-names", "none"]
        if session_id:
            arguments += ["--resume", session_id]
        done = await self._start(arguments, _literal(prompt))
        for item in *_objects(done.stdout), *_objects(done.stderr):
            match item:
                case {"error": {"message": str(message)}}:
                    raise AgentError(brief(message))
                case {"response": text} if not done.status:
                    return Reply(text, item.get("session_id"))
        raise done.failure()


VENDORS: dict[str, type[Vendor]] = {"claude": Claude, "codex": Codex, "gemini": Gemini}


def _as_options(*settings: str) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]


def _literal(prompt: str) -> str:
    """With or without tools, these programs replace @PATH with that file, and run a first /WORD."""
    escaped = re.sub(r"(?<!\\)@", r"\\@", prompt)
    return f"\\{escaped.lstrip()}" if escaped.lstrip().startswith("/") else escaped


def _objects(output: str) -> Iterator[dict[str, Any]]:
    """The JSON objects that begin a line, or are in a list that does. Notices may stand among them."""
    decoder = json.JSONDecoder()
    for start in _DOCUMENT_START.finditer(output):
        with suppress(ValueError, RecursionError):
            document, _ = decoder.raw_decode(output, start.start())
            yield from (
                it for it in (document if isinstance(document, list) else [document]) if isinstance(it, dict)
            )
