"""Users' Markdown as HTML. Their own HTML stays text, and nothing is fetched from elsewhere."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.token import Token
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from council_gateway.render.commits import link_commits

HIGHLIGHTED_CHARACTERS = 20_000
CACHED_CHARACTERS = 4_000
SCHEMES = ("http", "https", "mailto")
# A message's headings rank below those of the page that it is on.
HEADING_SHIFT = 2

_SANITISER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
    attributes={
        "a": {"href", "title"},
        "ol": {"start"},
        "pre": {"tabindex"},
        "table": {"tabindex"},
        "span": {"class"},
        "td": {"class"},
        "th": {"class"},
    },
    url_schemes=set(SCHEMES),
    link_rel="noopener noreferrer nofollow",
)


def _highlighted(code: str, language: str, attributes: str) -> str:
    try:
        lexer = get_lexer_by_name(language if len(code) <= HIGHLIGHTED_CHARACTERS else "")
    except ClassNotFound:
        return ""
    return highlight(code, lexer, HtmlFormatter(nowrap=True, classprefix="tok-"))


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    source = str(tokens[index].attrGet("src"))
    return f'<a href="{escapeHtml(source)}">Image: {escapeHtml(tokens[index].content or source)}</a>'


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith((*(f"{scheme}:" for scheme in SCHEMES), "#", "/rooms/"))


_PARSER = _Parser("commonmark", {"html": False, "breaks": True, "highlight": _highlighted})
_PARSER.enable(["table", "strikethrough"]).add_render_rule("image", _image)


def markdown(text: str, repo: str = "") -> Markup:
    return _cached(text, repo) if len(text) <= CACHED_CHARACTERS else _render(text, repo)


def _render(text: str, repo: str) -> Markup:
    tokens = _PARSER.parse(link_commits(text, repo))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) + HEADING_SHIFT, 6)}"
        elif style := token.attrs.pop("style", None):
            # A column's alignment, as a class: the content security policy allows no inline style.
            token.attrs["class"] = f"align-{str(style).rpartition(':')[2]}"
    html = _PARSER.renderer.render(tokens, _PARSER.options, {})
    # What scrolls sideways must be within a keyboard's reach.
    html = html.replace("<pre>", '<pre tabindex="0">').replace("<table>", '<table tabindex="0">')
    return Markup(_SANITISER.clean(html))


_cached = lru_cache(maxsize=1024)(_render)
