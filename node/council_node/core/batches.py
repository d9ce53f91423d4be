"""Helpers for calls that name several things, or return more than one reply should hold."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TypeVar

from council_node.base.errors import HubError, InvalidArgument
from council_node.base.model import Failure

T = TypeVar("T")

PAGE_ITEMS = 200
PAGE_CHARACTERS = 100_000


def distinct(*lists: Iterable[str | None] | None) -> list[str]:
    return list(dict.fromkeys(item for items in lists for item in items or () if item))


async def outcome_of(call: Awaitable[T]) -> T | HubError:
    """For one item of a batch, which fails alone."""
    try:
        return await call
    except HubError as error:
        return error


def sort_out(items: Sequence[str], outcomes: Sequence[T | HubError]) -> tuple[list[T], list[Failure]]:
    """What worked, and why the rest did not."""
    done = [outcome for outcome in outcomes if not isinstance(outcome, HubError)]
    pairs = zip(items, outcomes, strict=True)
    return done, [outcome.about(item) for item, outcome in pairs if isinstance(outcome, HubError)]


def require_any(items: Sequence[str], outcomes: Sequence[T | HubError]) -> tuple[list[T], list[Failure]]:
    """Like `sort_out`, but a batch of one fails as a plain call would."""
    if len(outcomes) == 1 and isinstance(outcomes[0], HubError):
        raise outcomes[0]
    return sort_out(items, outcomes)


def bad_page() -> InvalidArgument:
    return InvalidArgument(
        "Parameter 'page' takes the next_page of an earlier reply to the same call. Leave it out to start again.",
        parameter="page",
    )


def page_number(text: str | None) -> int:
    if text and not (text.isascii() and text.isdigit() and len(text) < 16):
        raise bad_page()
    return int(text or 0)


def page_at(offset: int) -> str:
    """The page that begins at an offset in a list."""
    return f"at{offset}"


def offset_of(page: str | None) -> int:
    return page_number(page and page.removeprefix("at"))


def take_batch(items: Iterable[T], size: Callable[[T], int], most: int, characters: int) -> list[T]:
    """At most `most` items, ending with the one that brings their size to `characters`. It reads no further."""
    batch = []
    for item in items:
        batch.append(item)
        if len(batch) == most or (characters := characters - size(item)) <= 0:
            break
    return batch


def fill_page(
    items: Iterable[T], size: Callable[[T], int], most: int = PAGE_ITEMS
) -> tuple[list[T], T | None]:
    """As many items as a page holds, and the first that it does not."""
    rest = iter(items)
    return take_batch(rest, size, most, PAGE_CHARACTERS), next(rest, None)


def page_of(items: Sequence[T], page: str | None, size: Callable[[T], int]) -> tuple[list[T], str | None]:
    """One page of a list whose order is stable, and the `page` that continues it."""
    start = offset_of(page)
    taken, following = fill_page(items[start:], size)
    return taken, None if following is None else page_at(start + len(taken))
