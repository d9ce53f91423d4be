"""Colours for fenced code. They are the first thing to go when a text runs out of budget."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import pygments
from markdown_it.token import Token
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

from council_gateway.api.dashboard.markdown.budget import Budget, OverBudget

BLOCK_CHARACTERS = 20_000
# Of the processor, for all the blocks of one text.
SECONDS = 1.0
# In one text. A lexer is slow to load, and that is not counted against the text that first needs it.
MOST_LANGUAGES = 12

# For a name that it does not know, Pygments would search every installed package, each time.
_LANGUAGES = {alias for _, aliases, _, _ in get_all_lexers(plugins=False) for alias in aliases}
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="tok-")


def highlight(fences: Iterable[Token], budget: Budget) -> None:
    """Put each one's HTML in its `meta`, as far as the budget reaches."""
    lexers: dict[str, Lexer] = {}
    work = []
    for fence in fences:
        language = "".join(fence.info.lower().split()[:1])
        if language in _LANGUAGES and len(lexers) < MOST_LANGUAGES:
            lexers[language] = _lexer(language)
        if language in lexers and len(fence.content) <= BLOCK_CHARACTERS:
            work.append((fence, lexers[language]))
    with suppress(OverBudget), budget.timed(at_most=SECONDS):
        for fence, lexer in work:
            with suppress(Exception):  # Not every lexer survives every text.
                fence.meta["html"] = _coloured(fence.content, lexer, budget)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


def _coloured(code: str, lexer: Lexer, budget: Budget) -> str | None:
    tokens = []
    for token in lexer.get_tokens(code):
        budget.spend()
        tokens.append(token)
    # Some lexers drop what they do not understand.
    is_whole = "".join(text for _, text in tokens).rstrip("\n") == code.rstrip("\n")
    return pygments.format(tokens, _FORMATTER) if is_whole else None
