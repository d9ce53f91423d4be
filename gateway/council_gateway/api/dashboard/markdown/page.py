"""The templates' `markdown` filter, and what all the texts of one page may cost together."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from markupsafe import Markup

from council_gateway.api.dashboard.markdown.process import Converter

PAGE_STEPS = 400_000
# From when the page was asked for, so that a queue of costly pages drains.
PAGE_SECONDS = 10.0


@dataclass
class _Allowance:
    steps: int
    deadline: float


_allowance: ContextVar[_Allowance] = ContextVar("allowance")
_converter = Converter()
atexit.register(_converter.close)


@contextmanager
def one_page(asked_at: float) -> Iterator[None]:
    token = _allowance.set(_Allowance(PAGE_STEPS, asked_at + PAGE_SECONDS))
    try:
        yield
    finally:
        _allowance.reset(token)


def markdown(text: str, repo: str = "") -> Markup:
    allowance = _allowance.get()
    if allowance.steps > 0:
        html, steps = _converter.convert(text, repo, allowance.deadline)
        allowance.steps -= steps
        if html is not None:
            return Markup(html)
    return Markup('<div class="as-typed">{}</div>').format(text)
