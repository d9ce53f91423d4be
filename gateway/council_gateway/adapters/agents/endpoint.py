"""A model behind an OpenAI-compatible chat endpoint."""

import asyncio
import json
import math
import os
import re
import ssl
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx

from council_gateway.adapters.agents import ollama
from council_gateway.adapters.agents.agent import (
    OUTPUT_BYTES,
    Agent,
    Conversation,
    Message,
    brief,
    checked_answer,
)
from council_gateway.adapters.agents.config import AgentError, EndpointSpec
from council_node.base.backoff import Backoff

ATTEMPTS = 5
FIRST_PAUSE = 0.5
HISTORY_CHARACTERS = 200_000
_TRANSIENT = {408, 409, 429}
_MAYBE_TOO_LONG = {400, 413, 422}
# A lower count of tokens is a placeholder, or leaves out what was cached.
_LEAST_CONTEXT = 1024
_THOUGHTS = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)


class _Refused(AgentError):
    def __init__(self, reason: str, *, transient: bool, status: int = 0, wait: float | None = None) -> None:
        super().__init__(reason)
        self.transient, self.status, self.wait = transient, status, wait


class Endpoint(Agent):
    spec: EndpointSpec

    async def _ask(self, prompt: str, conversation: Conversation, deadline: float) -> str:
        asked = Message(role="user", content=prompt)
        try:
            text = await self._complete([*conversation.messages, asked], deadline)
        except _Refused as refusal:
            if not conversation.messages or refusal.status not in _MAYBE_TOO_LONG:
                raise
            conversation.messages = []
            text = await self._complete([asked], deadline)
        conversation.messages += [asked, Message(role="assistant", content=text)]
        while sum(len(it.content) for it in conversation.messages) > HISTORY_CHARACTERS:
            del conversation.messages[:2]
        return text

    async def _complete(self, messages: list[Message], deadline: float) -> str:
        backoff = Backoff(FIRST_PAUSE, math.inf)
        for _ in range(ATTEMPTS - 1):
            try:
                return await self._attempt(messages)
            except _Refused as refusal:
                if not refusal.transient:
                    raise
                usual = backoff.next()
                pause = usual if refusal.wait is None else refusal.wait
                if asyncio.get_running_loop().time() + pause >= deadline:
                    raise AgentError(f"{refusal} (no time is left to retry in {pause:g} s)") from None
                await asyncio.sleep(pause)
        return await self._attempt(messages)

    async def _attempt(self, messages: list[Message]) -> str:
        path = httpx.URL(self.spec.base_url).path.rstrip("/").removesuffix("/chat/completions")
        root = path.removesuffix("/v1")
        if root != path and (limit := await self._ollamas_limit(root)):
            return await self._ask_ollama(root, messages, limit)
        request = {"model": self.spec.model, "messages": [it.model_dump() for it in messages]}
        response, text = await self._send(f"{path}/chat/completions", request)
        if response.is_success:
            with suppress(ValueError, LookupError, TypeError):
                reply = json.loads(text)
                answer = _answer(reply["choices"][0]["message"]["content"])
                _require_all_read(reply, messages)
                return answer
        raise self._refused(response, text)

    async def _ollamas_limit(self, root: str) -> int:
        """The model's largest context, or 0 if the endpoint is not Ollama."""
        response, text = await self._send(f"{root}/api/version")
        if not (response.is_success and '"version"' in text):
            return 0
        response, text = await self._send(f"{root}/api/show", {"model": self.spec.model})
        if response.is_server_error:
            raise self._refused(response, text)
        with suppress(ValueError, TypeError):
            return ollama.context_limit(json.loads(text))
        return 0

    async def _ask_ollama(self, root: str, messages: list[Message], limit: int) -> str:
        """Tokens can only be estimated from here, so a context that proves too small is doubled."""
        messages, context = ollama.fit(messages, limit)
        while True:
            request = ollama.chat_request(self.spec.model, messages, context)
            response, text = await self._send(f"{root}/api/chat", request)
            if not ollama.is_overflow(response.status_code, text):
                try:
                    reply = json.loads(text)
                    content = reply["message"]["content"]
                except (ValueError, LookupError, TypeError):
                    raise self._refused(response, text) from None
                if not ollama.ran_out(reply, context):
                    return _answer(content)
            if context == limit:
                raise _too_long(
                    f"the prompt and its answer do not fit the {limit:,} tokens of {self.spec.model}"
                )
            context = min(limit, 2 * context)

    async def _send(self, path: str, request: dict[str, Any] | None = None) -> tuple[httpx.Response, str]:
        """A POST, or without a request a GET."""
        url = httpx.URL(self.spec.base_url).copy_with(path=path)
        key = self._key()
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        body = bytearray()
        try:
            async with (
                httpx.AsyncClient(timeout=None, verify=await asyncio.to_thread(_trusted)) as client,
                client.stream("POST" if request else "GET", url, json=request, headers=headers) as response,
            ):
                async for chunk in response.aiter_bytes():
                    body += chunk
                    if len(body) > OUTPUT_BYTES:
                        raise AgentError(f"its reply was larger than {OUTPUT_BYTES // 2**20} MiB")
        except httpx.HTTPError as error:
            cause = str(error) or type(error).__name__
            raise _Refused(f"cannot reach {url.netloc.decode()}: {cause}", transient=True) from None
        return response, body.decode("utf-8-sig", "replace")

    def _refused(self, response: httpx.Response, text: str) -> _Refused:
        # Some endpoints repeat the key in a refusal, which is printed and may be logged.
        if key := self._key():
            text = text.replace(key, "[key]")
        status = response.status_code
        transient = (status in _TRANSIENT or status >= 500) and "insufficient_quota" not in text
        with suppress(ValueError):
            match json.loads(text):
                case {"error": {"message": str(message)}} | {"error": str(message)}:
                    text = message
        reason = f"its endpoint answered {status} {response.reason_phrase}: {brief(text) or 'no text'}"
        if status in (200, 404, 405):
            reason = f"{reason.rstrip('.')}. Check model and base_url, which usually ends in /v1"
        return _Refused(reason, transient=transient, status=status, wait=retry_after(response.headers))

    def _key(self) -> str:
        key = os.environ.get(self.spec.api_key_env or "", "").strip()
        if not (key.isascii() and key.isprintable()):
            raise AgentError(f"{self.spec.api_key_env} holds characters that no key has")
        return key


@cache
def _trusted() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _answer(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return checked_answer(_THOUGHTS.sub("", content or ""))


def _require_all_read(reply: dict[str, Any], messages: list[Message]) -> None:
    """A server behind a proxy may cut a prompt too. A word is a token at least, so a far lower count shows it."""
    words = sum(len(message.content.split()) for message in messages)
    match reply:
        case {"usage": {"prompt_tokens": int(tokens)}} if _LEAST_CONTEXT <= tokens < words * 0.75:
            raise _too_long(f"its endpoint read only {tokens:,} tokens of a prompt of {words:,} words")


def _too_long(cause: str) -> _Refused:
    advice = "Ask a shorter question, or use a model with a larger context"
    return _Refused(f"{cause}. {advice}", transient=False, status=413)


def retry_after(headers: httpx.Headers) -> float | None:
    """The seconds that an endpoint asks us to wait, if it says so legibly."""
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1):
        with suppress(KeyError, ValueError):
            if math.isfinite(number := float(headers[name])):
                return max(0, number * unit)
    with suppress(KeyError, ValueError, OverflowError):
        moment = parsedate_to_datetime(headers["retry-after"])
        return max(0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
    return None
