"""What a renderer returns, and how it is registered for a tool."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from council_node.base.model import Model
from council_node.core.arguments import Arguments
from council_node.core.operation import Operation

A = TypeVar("A", bound=Arguments)
R = TypeVar("R", bound=Model)


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph or a list item. A long reply is cut between blocks where it can be."""

    text: str
    # Finds this block again after others have come or gone. By default, its text.
    key: str = ""
    # A `page` whose result begins with this block.
    resume: str | None = None
    # Footer values that hold once this block has been shown whole. None takes an earlier one back.
    facts: Mapping[str, Any] = field(default_factory=dict)
    # How much showing it adds to footer values that count.
    counts: Mapping[str, int] = field(default_factory=dict)


class Absence(str):
    """A block, or a whole reply, which says that there is nothing. If a part is missing, it is not said."""


@dataclass(frozen=True, slots=True)
class Reminder:
    """A block that is said only if it differs from what the reader was last told about its subject."""

    subject: tuple[str, ...]
    # Empty if there is nothing to remind of.
    text: str
    # The same in the reply to a repeated call.
    occasion: str


@dataclass(frozen=True)
class Document:
    blocks: Sequence[Block | Reminder | str]
    footer: Mapping[str, Any] = field(default_factory=dict)
    # Footer values that say where to read on. A reply that is cut has `next_page` in their place.
    cursors: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class JsonDocument:
    """A reply that is one JSON object. If it is too long, it is cut within the list at `items`."""

    data: Mapping[str, Any]
    items: str
    # For each item, a `page` whose result begins with it. Without these, a cut counts from the top.
    resume: Sequence[str] = ()


@dataclass(frozen=True)
class Fitted:
    """A reply of at most so many characters, warnings included. `fit` is given the room that those leave."""

    characters: int
    fit: Callable[[int], Document]


Rendered = Document | Fitted | JsonDocument | str
Renderer = Callable[[R, A], Rendered] | Callable[[R], Rendered]
RENDERERS: dict[str, Callable[[Any, Any], Rendered]] = {}


def renders(operation: Operation[A, R]) -> Callable[[Renderer[R, A]], Callable[..., Rendered]]:
    """A renderer takes the result and, if it needs them, the arguments.

    Warnings, failed items and paging are added for every tool: a renderer leaves them out.
    """

    def register(renderer: Callable[..., Rendered]) -> Callable[..., Rendered]:
        takes_arguments = renderer.__code__.co_argcount == 2
        RENDERERS[operation.name] = renderer if takes_arguments else lambda result, _: renderer(result)
        return renderer

    return register
