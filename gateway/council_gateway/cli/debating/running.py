"""What both commands need around their work: a client, plain errors, and a clean end on a signal."""

import asyncio
import signal
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from council_gateway.adapters.agents.config import AgentError
from council_gateway.cli.calling import ChosenNode
from council_gateway.cli.terminal import Failed
from council_gateway.client import AsyncClient, CouncilError

T = TypeVar("T")

# Agents run in process groups of their own, which a terminal's signals do not reach.
_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except AgentError as error:
        raise Failed(str(error)) from None
    except OSError as error:
        raise Failed(f"Cannot use {error.filename or 'a file'}: {error.strerror}.") from None


def run(node: ChosenNode, work: Callable[[AsyncClient], Awaitable[T]]) -> T:
    """A signal cancels the work, and the process then exits with the status that a shell would give."""
    received: list[int] = []

    async def with_client() -> T:
        async with node.client_of(AsyncClient) as client:
            return await work(client)

    async def main() -> T:
        task = asyncio.create_task(with_client())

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
    except CouncilError as error:
        with node.client() as client:
            client.add_suggestion(error)
        raise
    except asyncio.CancelledError:
        raise SystemExit(128 + received[0]) from None
