"""What the commands that call a node have in common."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from council_gateway.cli import terminal
from council_gateway.cli.terminal import Failed
from council_node.base import limits

if TYPE_CHECKING:
    from council_gateway.client import Client

Url = Annotated[str | None, typer.Option("--url", metavar="URL", help="The node to call.")]
DataDir = Annotated[
    str | None, typer.Option("--data-dir", metavar="FOLDER", help="Call the node that runs from this folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
ClusterWide = Annotated[
    bool | None, typer.Option("--cluster-wide/--local", "-c", help="Ask every node, or only this one.")
]


@contextmanager
def node_at(url: str | None, data_dir: str | None, timeout: float | None = None) -> Iterator["Client"]:
    from council_gateway.client import Client
    from council_gateway.client.core import TIMEOUT
    from council_gateway.settings import load_settings

    try:
        settings = load_settings(url=url, data_dir=data_dir)
        client = Client(
            None if data_dir and not url else settings.url,
            settings.key.get_secret_value() if settings.key else None,
            data_dir=settings.data_dir,
            timeout=timeout or TIMEOUT,
        )
    except ValueError as error:
        raise Failed(str(error)) from None
    with client:
        yield client


def report(warnings: Iterable[str]) -> list[str]:
    """Print each warning once, and return those."""
    distinct = list(dict.fromkeys(warnings))
    for warning in distinct:
        terminal.warn(warning, "Cluster Warning")
    return distinct


def text_or_stdin(argument: str) -> str:
    if argument != "-":
        return argument
    data = sys.stdin.buffer.read(limits.REQUEST_BYTES + 1)
    if len(data) > limits.REQUEST_BYTES:
        raise Failed(f"The input is over the limit of {limits.REQUEST_BYTES:,} bytes for a request.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Failed(f"The input is not UTF-8 text (at byte {error.start}).") from None
