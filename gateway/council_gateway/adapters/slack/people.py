"""Who Slack's users are, and inviting them."""

import re
import time
from collections.abc import Iterable

from council_gateway.adapters.slack.api import Api, Json, SlackFailure
from council_node.features.slack.port import SkipReason, SlackHuman

KEPT_SECONDS = 3600
KEPT = 5000
_USER_ID = re.compile(r"[UW][A-Z0-9]{2,30}")
_EMAIL = re.compile(r"[^@\s]+@[^@\s]+")
_UNKNOWN = ("user_not_found", "users_not_found", "user_not_visible")


class People:
    def __init__(self, api: Api, listed: Iterable[str]) -> None:
        # Those who answer questions: by id, their name here, or "".
        self.listed = {id.strip(): name.strip() for id, _, name in (it.partition("=") for it in listed)}
        self._api = api
        self._users: dict[str, tuple[float, Json]] = {}

    async def named(self, user_id: str) -> SlackHuman:
        """By their id, if Slack will not say more."""
        return _human(await self._known_of(user_id))

    async def is_bot(self, user_id: str) -> bool:
        return bool((await self._known_of(user_id)).get("is_bot"))

    async def members(self, channel: str) -> list[SlackHuman]:
        ids = await self._api.all("conversations.members", "members", channel=channel)
        users = [await self._user(user_id) for user_id in ids]
        return [_human(user) for user in users if not (user.get("is_bot") or user.get("deleted"))]

    async def invite(self, channel: str, ref: str) -> SlackHuman | SkipReason:
        by_email = bool(_EMAIL.fullmatch(ref))
        if not by_email and not _USER_ID.fullmatch(ref):
            return "invalid_ref"
        user = None
        try:
            if by_email:
                user = (await self._api.call("users.lookupByEmail", email=ref))["user"]
            else:
                user = await self._user(ref)
            await self._api.call("conversations.invite", channel=channel, users=user["id"])
        except SlackFailure as failure:
            if failure.code in _UNKNOWN:
                return "unknown_user"
            if failure.code == "missing_scope" and by_email and user is None:
                return "missing_email_scope"
            present = failure.code in ("already_in_channel", "cant_invite_self")
            return "already_in_channel" if present else "invite_failed"
        return _human(user)

    async def _known_of(self, user_id: str) -> Json:
        try:
            return await self._user(user_id)
        except SlackFailure as failure:
            if not failure.is_final and failure.code != "missing_scope":
                raise
            return {"id": user_id}

    async def _user(self, user_id: str) -> Json:
        until, user = self._users.get(user_id, (0.0, {}))
        if until <= time.monotonic():
            user = (await self._api.call("users.info", user=user_id))["user"]
            if len(self._users) >= KEPT:
                self._users.clear()
            self._users[user_id] = (time.monotonic() + KEPT_SECONDS, user)
        return user


def _human(user: Json) -> SlackHuman:
    name = user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name")
    return SlackHuman(slackUserId=user["id"], displayName=name or user["id"])
