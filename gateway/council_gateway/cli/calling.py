"""What the commands that call a node have in common."""

import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from council_gateway.cli import terminal
from council_gateway.cli.terminal import Failed
from council_node.base import limits

if TYPE_CHECKING:
    from council_gateway.cli.room_ids import SuggestingClient
    from council_gateway.client import AsyncClient, Client
    from council_gateway.client.models import Room, RoomList

C = TypeVar("C", bound="Client | AsyncClient")

Url = Annotated[str | None, typer.Option("--url", metavar="URL", help="The node to call.")]
DataDir = Annotated[
    str | None, typer.Option("--data-dir", metavar="FOLDER", help="Call the node that runs from this folder.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Author = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Default: COUNCIL_KEY's name, COUNCIL_PERSON or your login name."),
]
ClusterWide = Annotated[
    bool | None, typer.Option("--cluster-wide/--local", "-c", help="Ask every node, or only this one.")
]


class ChosenNode:
    """The node that a command's flags and the settings point to. With no `url`, it is the data folder's."""

    def __init__(self, url: str | None, data_dir: str | None, key: str | None = None) -> None:
        from council_gateway.settings import load_settings

        self.settings = load_settings(url=url, data_dir=data_dir, key=key)
        self.data_dir = self.settings.data_dir
        self.url = None if data_dir and not url else self.settings.url
        self.key = self.settings.key.get_secret_value() if self.settings.key else None

    def is_stopped(self) -> bool:
        """Whether it is the data folder's node, and none runs from there."""
        from council_gateway.client.local import local_node_url

        return not (self.url or local_node_url(self.data_dir))

    def client(self, **options: Any) -> "SuggestingClient":
        from council_gateway.cli.room_ids import SuggestingClient

        return self.client_of(SuggestingClient, **options)

    def client_of(self, kind: type[C], **options: Any) -> C:
        try:
            return kind(self.url, self.key, data_dir=self.data_dir, **options)
        except ValueError as error:
            raise Failed(str(error)) from None


@dataclass(frozen=True)
class Invocation:
    """The options that most commands share, as they were given."""

    as_json: AsJson = False
    url: Url = None
    data_dir: DataDir = None

    def node(self) -> ChosenNode:
        return ChosenNode(self.url, self.data_dir)

    def client(self, **options: Any) -> "SuggestingClient":
        return self.node().client(**options)

    def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """Call one tool, and print its warnings."""
        with self.client() as client:
            result = client.call(tool, arguments)
        report(result.get("warnings", ()))
        return result

    def end_if_json(self, result: object) -> None:
        """With --json, print the result and end the command."""
        if self.as_json:
            terminal.say_json(result)
            raise typer.Exit


def command(app: typer.Typer, name: str | None = None) -> Callable[[Callable[..., None]], object]:
    """Like `app.command`, for a function that takes an `Invocation` first. Its options follow the command's own."""

    def register(function: Callable[..., None]) -> object:
        _, *own = inspect.signature(function).parameters.values()
        shared = inspect.signature(Invocation).parameters

        @wraps(function)
        def callback(**given: Any) -> None:
            function(Invocation(**{option: given.pop(option) for option in shared}), **given)

        callback.__signature__ = inspect.Signature([*own, *shared.values()])  # type: ignore[attr-defined]
        return app.command(name)(callback)

    return register


def all_rooms(client: "Client", limit: int | None = None, **filters: Any) -> "RoomList":
    """The pages of `list_rooms` as one, with all their warnings."""
    rooms: list[Room] = []
    warnings = []
    while True:
        found = client.list_rooms(**filters, limit=limit - len(rooms) if limit else 100, offset=len(rooms))
        rooms += found.rooms
        warnings += found.warnings
        if not found.rooms or len(rooms) >= min(found.total, limit or found.total):
            break
    # A post between two calls moves its room, which would then be listed twice.
    distinct = list({room.uid: room for room in rooms}.values())
    return found.model_copy(update={"rooms": distinct, "warnings": list(dict.fromkeys(warnings))})


def report(warnings: Iterable[str]) -> list[str]:
    """Print each warning once, and return those."""
    distinct = list(dict.fromkeys(warnings))
    for warning in distinct:
        terminal.warn(warning, "Cluster Warning")
    return distinct


def author_for(client: "Client | AsyncClient", given: str | None) -> str | None:
    """Who the command speaks as. None leaves it to the key's name."""
    from council_gateway.settings import load_settings

    if given or client.has_own_key:
        return given or None
    return load_settings(data_dir=client.data_dir).person_name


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
