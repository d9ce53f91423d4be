"""What both commands need around their work: settings, a client, and a clean end on a signal."""

import asyncio
import signal
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from council_gateway.adapters.agents.config import AgentError
from council_gateway.cli.autostart import ensure_local_node
from council_gateway.cli.terminal import Failed
from council_gateway.client import AsyncClient, CouncilError
from council_gateway.settings import Settings, load_settings
from council_node.base.errors import StartupError

T = TypeVar("T")

# Agents run in process groups of their own, which a terminal's signals do not reach.
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Place:
    """The node to call, and the folder that holds this machine's agents."""

    def __init__(self, url: str | None, data_dir: str | None, key: str | None = None) -> None:
        self.settings: Settings = load_settings(url=url, data_dir=data_dir, key=key)
        self.data_dir = self.settings.data_dir
        self.url = None if data_dir and not url else self.settings.url
        self.key = self.settings.key.get_secret_value() if self.settings.key else None

    def client(self) -> AsyncClient:
        try:
            return AsyncClient(self.url, self.key, data_dir=self.data_dir)
        except ValueError as error:
            raise Failed(str(error)) from None

    def start_node(self) -> None:
        if self.url is None:
            ensure_local_node(self.data_dir)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (AgentError, CouncilError, StartupError) as error:
        raise Failed(str(error)) from None
    except OSError as error:
        raise Failed(f"Cannot use {error.filename or 'a file'}: {error.strerror}.") from None


def run(work: Coroutine[Any, Any, T]) -> T:
    """A signal cancels the work, and the process then exits with the status that a shell would give."""
    received: list[int] = []

    async def main() -> T:
        task = asyncio.ensure_future(work)

        def end(number: int) -> None:
            # Only once: a second cancellation would cut short the killing of the agents.
            if not received:
                task.cancel()
            received.append(number)

        for number in _ENDINGS:
            is_under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
            if not is_under_nohup:
                asyncio.get_running_loop().add_signal_handler(number, end, number)
        return await task

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise SystemExit(128 + received[0]) from None
