"""A stand-in for Slack's Web API and Socket Mode, on loopback, with Slack's limits. Its pages hold two items."""

import asyncio
import math
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from aiohttp import web

BOT_TOKEN, APP_TOKEN, BOT = "xoxb-stand-in", "xapp-stand-in", "UBOT"
USERS = {
    BOT: {"id": BOT, "name": "council", "is_bot": True},
    "UADA": {"id": "UADA", "profile": {"display_name": "Ada", "email": "ada@example.org"}},
    "USYS": {"id": "USYS", "profile": {"display_name": "system"}},
    "UBOB": {"id": "UBOB", "profile": {"display_name": "Bob"}},
    "UROBOT": {"id": "UROBOT", "name": "robot", "is_bot": True},
    "UFAKE": {"id": "UFAKE", "profile": {"display_name": "Ada"}},
}
MANIFEST = Path(__file__).parents[2] / "deploy/slack/manifest.yaml"
# Tests poll every 0.2 s and not every 5, so rate limits run on a clock that is as much faster.
SPEED = 25
# The scope that each method needs in a public channel, and how many calls it allows in how many seconds.
METHODS = {
    "auth.test": (None, 100, 60),
    "apps.connections.open": (None, 100, 60),
    "conversations.create": ("channels:manage", 20, 60),
    "conversations.archive": ("channels:manage", 20, 60),
    "conversations.invite": ("channels:manage", 50, 60),
    "conversations.history": ("channels:history", 50, 60),
    "conversations.replies": ("channels:history", 50, 60),
    "conversations.members": ("channels:read", 100, 60),
    "users.conversations": ("channels:read", 50, 60),
    "chat.postMessage": ("chat:write", 3, 3),  # For each channel.
    "chat.update": ("chat:write", 50, 60),
    "chat.delete": ("chat:write", 50, 60),
    "users.info": ("users:read", 100, 60),
    "users.lookupByEmail": ("users:read.email", 50, 60),
}
IN_PRIVATE = {
    "channels:manage": "groups:write",
    "channels:history": "groups:history",
    "channels:read": "groups:read",
}
TEXT_LENGTH, TEXT_CUT, UPDATE_BYTES, NAME_LENGTH, PAGE_LIMIT, SOCKETS = 4000, 40_000, 4000, 80, 999, 10
ACKNOWLEDGE_SECONDS, RETRIES = 3, 3


class Refusal(Exception):
    pass


class Slack:
    def __init__(self, distributed=False):
        """A `distributed` app may read history once a minute."""
        self.scopes = set(re.findall(r"- (\w+:[\w.]+)", MANIFEST.read_text()))
        slow = ("conversations.history", "conversations.replies") if distributed else ()
        self._methods = METHODS | dict.fromkeys(slow, ("channels:history", 1, 60))
        self._recent, self._retries = defaultdict(list), set()
        self.channels, self.sockets, self.acknowledged, self.calls = {}, [], [], []
        # For each method, what befalls its next calls: an error code, "429", or "hang" once it is applied.
        self.faults = defaultdict(list)
        # Given a call's method and arguments, the error with which it is always refused, if any.
        self.refuses = lambda method, given: None
        self.down = False
        self._last_ts = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start())

    def close(self):
        self._run(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(20)
        self._loop.close()

    def say(self, channel, text, user="UADA", **more):
        return self._run(self._add(channel, user=user, text=text, **more))["ts"]

    def deliver_again(self, channel, ts):
        message = next(it for it in self.channels[channel]["messages"] if it["ts"] == ts)
        self._run(self._deliver(message | {"channel": channel}, f"{ts} again"))

    def posts(self, channel):
        return [message for message in self.channels[channel]["messages"] if message["user"] == BOT]

    def texts(self, channel):
        return [message["text"] for message in self.posts(channel)]

    def drop_sockets(self):
        while self.sockets:
            self._run(self.sockets.pop().close())

    def _run(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(20)

    async def _start(self):
        app = web.Application()
        app.add_routes([web.route("*", "/api/{method}", self._api), web.get("/socket", self._socket)])
        self._runner = web.AppRunner(app, shutdown_timeout=0.1, handler_cancellation=True)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self._address = f"127.0.0.1:{self._runner.addresses[0][1]}"
        self.url = f"http://{self._address}/api"

    async def _stop(self):
        for task in self._retries:
            task.cancel()
        await asyncio.gather(*self._retries, return_exceptions=True)
        await self._runner.cleanup()

    async def _socket(self, request):
        if len(self.sockets) >= SOCKETS:
            raise web.HTTPTooManyRequests
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            await socket.send_json({"type": "hello"})
            async for frame in socket:
                self.acknowledged.append(frame.json()["envelope_id"])
        finally:
            self.sockets = [it for it in self.sockets if it is not socket]
        return socket

    async def _deliver(self, event, envelope, attempt=0):
        """To one socket only, without its metadata, and again unless it is acknowledged in time."""
        if envelope in self.acknowledged or not (open_ones := [it for it in self.sockets if not it.closed]):
            return
        payload = {"event": {key: value for key, value in event.items() if key != "metadata"}}
        frame = {"type": "events_api", "envelope_id": envelope, "payload": payload, "retry_attempt": attempt}
        with suppress(ConnectionError):
            await open_ones[-1].send_json(frame)

        async def retry():
            await asyncio.sleep(ACKNOWLEDGE_SECONDS)
            await self._deliver(event, envelope, attempt + 1)

        if attempt < RETRIES:
            self._retries.add(asyncio.create_task(retry()))

    async def _add(self, channel, **message):
        self._last_ts = max(self._last_ts + 1, time.time_ns() // 1000)
        message = {key: value for key, value in message.items() if value is not None}
        message |= {"type": "message", "ts": f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06}"}
        messages = self.channels[channel]["messages"]
        for parent in messages:
            if parent["ts"] == message.get("thread_ts"):
                parent |= {"thread_ts": parent["ts"], "latest_reply": message["ts"]}
        messages.append(message)
        await self._deliver(message | {"channel": channel}, message["ts"])
        return message

    def _seconds_to_wait(self, method, given):
        _, calls, seconds = self._methods[method]
        now = time.monotonic()
        recent = self._recent[method, given.get("channel") if method == "chat.postMessage" else None]
        recent[:] = [until for until in recent if until > now]
        if len(recent) >= calls:
            return math.ceil(recent[0] - now)
        recent.append(now + seconds / SPEED)
        return 0

    def _check(self, method, given):
        """What holds for every method."""
        channel = self.channels.get(given.get("channel"))
        scope = self._methods[method][0]
        if (channel or given).get("is_private") in (True, "1", "true"):
            scope = IN_PRIVATE.get(scope, scope)
        if scope and scope not in self.scopes:
            raise Refusal("missing_scope")
        if int(given.get("limit", 0)) > PAGE_LIMIT:
            raise Refusal("invalid_limit")
        if method.startswith(("chat.", "conversations.")) and method != "conversations.create":
            if not channel:
                raise Refusal("channel_not_found")
            if BOT not in channel["members"]:
                raise Refusal("channel_not_found" if channel["is_private"] else "not_in_channel")
            if channel.get("archived") and not method.endswith(("history", "replies", "members")):
                raise Refusal("already_archived" if method == "conversations.archive" else "is_archived")
        if method in ("chat.postMessage", "chat.update") and not given.get("text"):
            raise Refusal("no_text")
        if code := self.refuses(method, given):
            raise Refusal(code)

    async def _api(self, request):
        method = request.match_info["method"]
        body = await (request.json() if request.content_type == "application/json" else request.post())
        self.calls.append(method)
        if self.down:
            return web.Response(status=503, text="<html>Down</html>", content_type="text/html")
        if method not in METHODS:
            return web.json_response({"ok": False, "error": "unknown_method"})
        given = {**request.query, **body}
        fault = self.faults[method].pop(0) if self.faults[method] else None
        if wait := 1 if fault == "429" else 0 if fault else self._seconds_to_wait(method, given):
            return web.json_response(
                {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": str(wait)}
            )
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        try:
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise Refusal("invalid_auth")
            if fault not in (None, "hang"):
                raise Refusal(fault)
            self._check(method, given)
            answer = await self._answer(method, given)
        except Refusal as refusal:
            return web.json_response({"ok": False, "error": str(refusal)})
        if fault == "hang":
            await asyncio.sleep(60)
        return web.json_response({"ok": True, **answer})

    async def _answer(self, method, given):
        channel = self.channels.get(given.get("channel"))

        def page(key, items):
            start = int(given.get("cursor", 0))
            cursor = str(start + 2) if start + 2 < len(items) else ""
            return {key: items[start : start + 2], "response_metadata": {"next_cursor": cursor}}

        def messages(wanted):
            hidden = None if given.get("include_all_metadata") in ("1", "true") else "metadata"
            return [
                {key: value for key, value in message.items() if key != hidden}
                for message in channel["messages"]
                if wanted(message)
                and (message["ts"] > given.get("oldest", "0") or message["ts"] == given.get("ts"))
                and message["ts"] < given.get("latest", "9")
            ]

        def find(ts, missing):
            if found := next((it for it in channel["messages"] if it["ts"] == ts), None):
                return found
            raise Refusal(missing)

        def is_in_history(message):
            in_thread = message.get("thread_ts", message["ts"]) != message["ts"]
            return not in_thread or message.get("subtype") == "thread_broadcast"

        match method:
            case "auth.test":
                return {"user_id": BOT, "bot_id": "BBOT"}
            case "apps.connections.open":
                return {"url": f"ws://{self._address}/socket"}
            case "conversations.create":
                if len(given["name"]) > NAME_LENGTH:
                    raise Refusal("invalid_name_maxlength")
                if not re.fullmatch(r"[a-z0-9_-]+", given["name"]):
                    raise Refusal("invalid_name_specials")
                if any(it["name"] == given["name"] for it in self.channels.values()):
                    raise Refusal("name_taken")
                made = {"id": f"C{len(self.channels)}", "name": given["name"], "creator": BOT}
                private = given.get("is_private") in (True, "1", "true")
                self.channels[made["id"]] = made | {"messages": [], "members": [BOT], "is_private": private}
                return {"channel": made}
            case "users.conversations":
                return page("channels", list(self.channels.values()))
            case "conversations.archive":
                channel["archived"] = True
            case "conversations.invite":
                if given["users"] == BOT:
                    raise Refusal("cant_invite_self")
                if given["users"] in channel["members"]:
                    raise Refusal("already_in_channel")
                channel["members"].append(given["users"])
                await self._add(channel["id"], user=given["users"], text="joined", subtype="channel_join")
            case "conversations.members":
                return page("members", channel["members"])
            case "conversations.history":
                return page("messages", messages(is_in_history)[::-1])
            case "conversations.replies":
                find(given["ts"], "thread_not_found")
                return page("messages", messages(lambda it: it.get("thread_ts") == given["ts"]))
            case "chat.postMessage":
                if "thread_ts" in given:
                    find(given["thread_ts"], "thread_not_found")
                kept = {key: given.get(key) for key in ("thread_ts", "metadata")}
                text = given["text"][:TEXT_CUT]
                for start in range(0, len(text), TEXT_LENGTH):
                    piece = text[start : start + TEXT_LENGTH]
                    posted = await self._add(channel["id"], user=BOT, bot_id="BBOT", text=piece, **kept)
                return {"ts": posted["ts"]}
            case "chat.update":
                message = find(given["ts"], "message_not_found")
                if message["user"] != BOT:
                    raise Refusal("cant_update_message")
                if len(given["text"].encode()) > UPDATE_BYTES:
                    raise Refusal("msg_too_long")
                message["text"] = given["text"]
                event = {"type": "message", "subtype": "message_changed", "message": message}
                await self._deliver(event | {"channel": channel["id"]}, f"change {len(self.calls)}")
            case "chat.delete":
                message = find(given["ts"], "message_not_found")
                if message["user"] != BOT:
                    raise Refusal("cant_delete_message")
                channel["messages"].remove(message)
            case "users.info":
                if given["user"] not in USERS:
                    raise Refusal("user_not_found")
                return {"user": USERS[given["user"]]}
            case "users.lookupByEmail":
                if given["email"] != "ada@example.org":
                    raise Refusal("users_not_found")
                return {"user": USERS["UADA"]}
        return {}
