"""A stand-in for Slack's Web API and Socket Mode, on loopback. Its pages hold two items."""

import asyncio
import threading
import time
from collections import defaultdict

from aiohttp import web

BOT_TOKEN, APP_TOKEN, BOT = "xoxb-stand-in", "xapp-stand-in", "UBOT"
USERS = {
    BOT: {"id": BOT, "name": "council", "is_bot": True},
    "UADA": {"id": "UADA", "profile": {"display_name": "Ada", "email": "ada@example.org"}},
    "USYS": {"id": "USYS", "profile": {"display_name": "system"}},
}


class Refusal(Exception):
    pass


class Slack:
    def __init__(self):
        self.channels, self.sockets, self.acknowledged, self.calls = {}, [], [], []
        # For each method, what befalls its next calls: an error code, "429", or "hang" once it is applied.
        self.faults = defaultdict(list)
        self.down = False
        self._last_ts = 0
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._run(self._start())

    def close(self):
        self._run(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(20)
        self._loop.close()

    def say(self, channel, text, user="UADA", **more):
        return self._run(self._add(channel, user=user, text=text, **more))["ts"]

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

    async def _socket(self, request):
        socket = web.WebSocketResponse(timeout=0.1)
        await socket.prepare(request)
        self.sockets.append(socket)
        await socket.send_json({"type": "hello"})
        async for frame in socket:
            self.acknowledged.append(frame.json()["envelope_id"])
        return socket

    async def _add(self, channel, **message):
        self._last_ts = max(self._last_ts + 1, time.time_ns() // 1000)
        message = {key: value for key, value in message.items() if value is not None}
        message |= {"type": "message", "ts": f"{self._last_ts // 10**6}.{self._last_ts % 10**6:06}"}
        messages = self.channels[channel]["messages"]
        for parent in messages:
            if parent["ts"] == message.get("thread_ts"):
                parent |= {"thread_ts": parent["ts"], "latest_reply": message["ts"]}
        messages.append(message)
        for socket in self.sockets:
            if not socket.closed:
                payload = {"event": message | {"channel": channel}}
                await socket.send_json(
                    {"type": "events_api", "envelope_id": message["ts"], "payload": payload}
                )
        return message

    async def _api(self, request):
        method = request.match_info["method"]
        body = await (request.json() if request.content_type == "application/json" else request.post())
        self.calls.append(method)
        if self.down:
            return web.Response(status=503, text="<html>Down</html>", content_type="text/html")
        fault = self.faults[method].pop(0) if self.faults[method] else None
        if fault == "429":
            return web.json_response(
                {"ok": False, "error": "ratelimited"}, status=429, headers={"Retry-After": "1"}
            )
        token = APP_TOKEN if method == "apps.connections.open" else BOT_TOKEN
        try:
            if request.headers.get("Authorization") != f"Bearer {token}":
                raise Refusal("invalid_auth")
            if fault not in (None, "hang"):
                raise Refusal(fault)
            answer = await self._answer(method, {**request.query, **body})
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
            ]

        match method:
            case "auth.test":
                return {"user_id": BOT, "bot_id": "BBOT"}
            case "apps.connections.open":
                return {"url": f"ws://{self._address}/socket"}
            case "conversations.create":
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
                if given["users"] in channel["members"]:
                    raise Refusal("already_in_channel")
                channel["members"].append(given["users"])
                await self._add(channel["id"], user=given["users"], text="joined", subtype="channel_join")
            case "conversations.members":
                return page("members", channel["members"])
            case "conversations.history":
                return page("messages", messages(lambda it: it.get("thread_ts", it["ts"]) == it["ts"])[::-1])
            case "conversations.replies":
                return page("messages", messages(lambda it: it.get("thread_ts") == given["ts"]))
            case "chat.postMessage":
                kept = {key: given.get(key) for key in ("text", "thread_ts", "metadata")}
                return {"ts": (await self._add(channel["id"], user=BOT, bot_id="BBOT", **kept))["ts"]}
            case "chat.update":
                next(it for it in channel["messages"] if it["ts"] == given["ts"])["text"] = given["text"]
            case "users.info":
                if given["user"] not in USERS:
                    raise Refusal("user_not_found")
                return {"user": USERS[given["user"]]}
            case "users.lookupByEmail":
                if given["email"] != "ada@example.org":
                    raise Refusal("users_not_found")
                return {"user": USERS["UADA"]}
            case _:
                raise Refusal("unknown_method")
        return {}
