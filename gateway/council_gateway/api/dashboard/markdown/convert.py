"""Users' Markdown as HTML. Their own HTML stays text, and nothing is fetched from elsewhere."""

from collections.abc import Sequence
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.common.utils import escapeHtml
from markdown_it.parser_inline import ParserInline
from markdown_it.rules_block import StateBlock
from markdown_it.rules_core import StateCore
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from council_gateway.api.dashboard.markdown.budget import Budget, OverBudget
from council_gateway.api.dashboard.markdown.highlight import highlight
from council_gateway.render.commits import link_commits

SCHEMES = ("http", "https", "mailto")
# A message's headings rank below those of the page that it is on.
HEADING_SHIFT = 2
# The parser would silently drop blocks that lie deeper than its own limit.
DEEPEST = 30
# A link's address is written once, and can then be referred to any number of times.
ATTRIBUTE_CHARACTERS_PER_STEP = 20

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


def to_html(text: str, repo: str, budget: Budget) -> str:
    """Raises OverBudget."""
    with budget.timed():
        state = StateCore(link_commits(text, repo), _PARSER, {"budget": budget})
        state.tokens = _CountedTokens(budget)
        _PARSER.core.process(state)
        for block in state.tokens:
            for token in (block, *(block.children or ())):
                _weigh(token, budget)
            _restyle(block)
    highlight((token for token in state.tokens if token.type == "fence"), budget)
    html = _PARSER.renderer.render(state.tokens, _PARSER.options, {})
    # What scrolls sideways must be within a keyboard's reach.
    html = html.replace("<pre>", '<pre tabindex="0">').replace("<table>", '<table tabindex="0">')
    return _SANITISER.clean(html)


def _weigh(token: Token, budget: Budget) -> None:
    if token.level >= DEEPEST:
        raise OverBudget
    budget.spend(sum(len(str(value)) for value in token.attrs.values()) // ATTRIBUTE_CHARACTERS_PER_STEP)


def _restyle(token: Token) -> None:
    if token.type in ("heading_open", "heading_close"):
        token.tag = f"h{min(int(token.tag[1]) + HEADING_SHIFT, 6)}"
    elif style := token.attrs.pop("style", None):
        # A column's alignment, as a class: the content security policy allows no inline style.
        token.attrs["class"] = f"align-{str(style).rpartition(':')[2]}"


class _CountedTokens(list[Token]):
    """One rule can make any number: a table fills every short row up to the width of its header."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget

    def append(self, token: Token) -> None:
        self._budget.spend()
        super().append(token)


class _CountedInline(ParserInline):
    def skipToken(self, state: StateInline) -> None:
        """Each "[" looks ahead for its "]" through this."""
        _count(state)
        super().skipToken(state)


def _count(state: StateBlock | StateInline, *_: Any) -> bool:
    """A rule that is tried before all others, and never matches."""
    state.env["budget"].spend()
    return False


def _fence(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    code = tokens[index].meta.get("html") or escapeHtml(tokens[index].content)
    return f"<pre><code>{code}</code></pre>\n"


def _image(renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    source = str(tokens[index].attrGet("src"))
    return f'<a href="{escapeHtml(source)}">Image: {escapeHtml(tokens[index].content or source)}</a>'


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith((*(f"{scheme}:" for scheme in SCHEMES), "#", "/rooms/"))


def _parser() -> MarkdownIt:
    parser = _Parser()
    parser.inline = _CountedInline()
    parser.configure("commonmark", {"html": False, "breaks": True, "maxNesting": DEEPEST + 1})
    parser.enable(["table", "strikethrough"])
    parser.block.ruler.before(
        "table", "count", _count, {"alt": ["paragraph", "reference", "blockquote", "list"]}
    )
    parser.inline.ruler.before("text", "count", _count)
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("image", _image)
    return parser


_PARSER = _parser()
