"""One URL of COUNCIL_NOTIFY, and all use of Apprise.

Apprise and the libraries under it put URLs and tokens into what they log and raise. So they run only on a
target's own thread, whose log records are dropped, and a failure is told in words of our own.
"""

import asyncio
import hashlib
import logging
import re
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from typing import Any

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, OverflowMode
from apprise.conversion import convert_between
from apprise.plugins import N_MGR
from pydantic import SecretStr

from council_gateway.adapters.notifiers.wording import Notification
from council_gateway.adapters.worker import Worker
from council_node.base.errors import StartupError
from council_node.features.notifications.port import TargetState

SEND_SECONDS = 20
# No more fits on a lock screen, whatever a service would take.
BODY_BYTES = 1500

_THREAD = "notifier"
# By Apprise's class. These show text as it is, and have nobody to mention.
_VERBATIM = {"NotifyJSON", "NotifyForm", "NotifyXML", "NotifyNtfy", "NotifyEmail"}
# These read Markdown even in what Apprise sends them as plain text.
_ALWAYS_MARKDOWN = {"NotifyDiscord", "NotifyGuilded", "NotifyMattermost", "NotifyRevolt", "NotifyZulip"}

_this_thread = threading.local()


class _Complaints(logging.Handler):
    """Apprise returns only True or False. The reason is in its log."""

    def emit(self, record: logging.LogRecord) -> None:
        said = record.getMessage()
        if status := re.search(r"error=([45]\d\d)", said):
            _this_thread.problem = f"the service answered with HTTP status {status[1]}"
        elif "connection error" in said.lower():
            _this_thread.problem = "the service could not be reached, or broke off"


class Target:
    def __init__(self, position: int, url: str) -> None:
        # Too short to tell anything about the URL.
        self.key = hashlib.sha256(url.encode(errors="replace")).hexdigest()[:8]
        scheme = re.match(r"(\w{1,20})://", url)
        self.state = TargetState(position=position, scheme=scheme[1].lower() if scheme else "")
        self._url = url
        self._worker = Worker(_THREAD)

    async def check(self) -> None:
        """Raises StartupError if Apprise cannot use the URL. Nothing is sent."""
        if mistake := await self._worker.run(self._mistake):
            scheme = f" ({self.state.scheme})" if self.state.scheme else ""
            raise StartupError(f"COUNCIL_NOTIFY: URL {self.state.position}{scheme} {mistake}")

    async def send(self, notification: Notification) -> TargetState:
        try:
            async with asyncio.timeout(SEND_SECONDS):
                problem = await self._worker.run(lambda: self._send(notification))
        except TimeoutError:
            problem = f"the service did not answer within {SEND_SECONDS} s"
        self.state = self.state.model_copy(update={"problem": problem})
        return self.state

    def close(self) -> None:
        self._worker.stop()

    def _service(self) -> NotifyBase | None:
        """A new one for each notification, since its id and link are set on it."""
        # Without images, a phone fetches nothing from Apprise's site.
        asset = AppriseAsset(
            app_id="Council Mesh", app_desc="Council Mesh", image_url_mask="", image_url_logo=""
        )
        try:
            return Apprise.instantiate(self._url, asset=asset)
        except Exception:
            return None

    def _mistake(self) -> str | None:
        scheme = self.state.scheme
        if not scheme:
            return "does not begin with a scheme, such as ntfys://. Write a space inside a URL as %20."
        if self._service() is not None:
            return None
        if scheme in ("http", "https"):
            return "is of no service that Apprise knows. For a webhook, write json:// or jsons:// instead."
        if scheme not in N_MGR:
            return "has a scheme that Apprise does not know. `apprise --details` lists them."
        if not N_MGR[scheme].enabled:
            return "needs a package or a program that this machine lacks. `apprise --details` says which."
        return "is incomplete or malformed. `apprise --details` shows how to write it."

    def _send(self, notification: Notification) -> str | None:
        """The problem, or None if it was sent."""
        _this_thread.problem = "the service refused it, or could not be reached"
        try:
            service = self._service()
            assert service is not None
            _add_fields(service, notification)
            sent = service.notify(
                title=notification.title,
                body=_body(service, notification),
                body_format=NotifyFormat.TEXT,
                overflow=OverflowMode.TRUNCATE,
            )
        except Exception as error:
            return f"Apprise failed with {type(error).__name__}"
        return None if sent else _this_thread.problem


@asynccontextmanager
async def open_targets(urls: Sequence[SecretStr]) -> AsyncIterator[list[Target]]:
    for handler in logging.getLogger().handlers:
        handler.addFilter(lambda record: record.threadName != _THREAD)
    logging.getLogger("apprise").handlers = [_Complaints(logging.WARNING)]
    with ExitStack() as stack:
        targets = [
            stack.enter_context(closing(Target(position, url.get_secret_value())))
            for position, url in enumerate(urls, 1)
        ]
        for target in targets:
            await target.check()
        # A URL that is given twice is notified once.
        yield list({target.key: target for target in targets}.values())


def _add_fields(service: Any, notification: Notification) -> None:
    match type(service).__name__:
        case "NotifyJSON":
            service.payload_extras = notification.fields() | service.payload_extras
        case "NotifyNtfy":
            service.click = service.click or notification.link


def _body(service: NotifyBase, notification: Notification) -> str:
    """Apprise escapes it for services that take HTML or Markdown, but leaves mentions alone."""
    kind = type(service).__name__

    def as_text(text: str) -> str:
        if kind in _ALWAYS_MARKDOWN and service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT:
            text = convert_between(NotifyFormat.TEXT, NotifyFormat.MARKDOWN, text)  # type: ignore[no-untyped-call]
        # A space of no width undoes @everyone, <!channel> and their like.
        return text if kind in _VERBATIM else re.sub(r"(?<=[@<])(?=\S)", "\u200b", text)

    return notification.body(min(BODY_BYTES, service.body_maxlen - len(notification.title) - 2), as_text)
