"""The template environment and its filters. Jinja and Markdown load with the first page, not with the node."""

import zlib
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from council_gateway.api.for_pages import for_page
from council_gateway.render.text import ago, count, when
from council_node import __version__
from council_node.rooms.messages.model import Heading
from council_node.rooms.templates import TEMPLATES

if TYPE_CHECKING:
    from jinja2 import Environment

HUES = 8


def room_url(room_id: str, suffix: str = "") -> str:
    # A browser resolves a path segment of dots, however it is escaped.
    if room_id in (".", ".."):
        return f"/rooms/-{suffix}?id={room_id}"
    return f"/rooms/{quote(room_id, safe='')}{suffix}"


def message_url(message: Heading | str) -> str:
    """A permalink. It names no room, so it outlasts a move or a renaming."""
    return f"/m/{quote(message if isinstance(message, str) else message.id, safe='')}"


def hue(name: str) -> str:
    return f"hue-{zlib.crc32(name.casefold().encode()) % HUES}"


def render_page(template: str, values: dict[str, Any], asked_at: float) -> str:
    from council_gateway.api.dashboard.markdown.page import one_page

    with one_page(asked_at):
        return _templates().get_template(template).render(values)


def without_markup(texts: list[str], asked_at: float) -> list[str]:
    """The words of each Markdown text, for a place that cannot format them."""
    from council_gateway.api.dashboard.markdown.page import markdown, one_page

    with one_page(asked_at):
        return [markdown(text).striptags() or text for text in texts]


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from council_gateway.api.dashboard.markdown.page import markdown

    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        it.__name__: it for it in (ago, for_page, hue, markdown, message_url, room_url, when)
    }
    environment.filters["counted"] = count
    environment.globals["version"] = __version__
    environment.globals["room_templates"] = list(TEMPLATES)
    return environment
