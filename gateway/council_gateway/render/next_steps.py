"""What an error or a warning tells each audience to do next.

A node words them for agents, and names tools and parameters. next_steps.toml gives each such phrase its form for a
terminal, which names commands, and for a page, which names what is on the dashboard. Matching the words, not a
code, serves plain warnings and the errors of earlier releases too. test_next_steps.py finds a missing phrase.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

Audience = Literal["terminal", "page"]

# Users' text is quoted in an error. A quotation that was clipped runs to the end.
QUOTATION = r"""(?<!\w)(?:'(?:\\.|[^'\\])*(?:'|\\?$)|"(?:\\.|[^"\\])*(?:"|\\?$))"""


class Step(NamedTuple):
    agent: str
    terminal: str
    page: str | None = None


_TABLE = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
STEPS = [Step(phrase, **forms) for phrase, forms in _TABLE.items()]

_VALUE = rf"{QUOTATION}|\S+"
# Refusals that begin with the name of whichever tool or parameter it was.
_TOOL = r"^[a-z][a-z_]*(?= needs an? (?:operator's )?key| is not allowed:)"
_PARAMETER = r"Parameter '(?P<parameter>\w+)'"


def next_step_for(audience: Audience, text: str) -> str:
    """An error or a warning, as this audience should read it. What it quotes is left as it is."""

    def reworded(found: re.Match[str]) -> str:
        match found.lastgroup:
            case "quotation" | None:
                return found[0]
            case "tool":
                return "This"
            case "parameter":
                return f"The {found['parameter'].replace('_', ' ')}"
            case row:
                step = STEPS[int(row.removeprefix("row"))]
                form = step.page if audience == "page" and step.page else step.terminal
                return form.replace("{}", found[f"{row}_value"]) if "{}" in form else form

    return _phrases().sub(reworded, text)


def _pattern(name: str, phrase: str) -> str:
    pattern = re.escape(phrase).replace(re.escape("..."), ".*")
    return f"(?P<{name}>{pattern.replace(re.escape('{}'), f'(?P<{name}_value>{_VALUE})')})"


@cache
def _phrases() -> re.Pattern[str]:
    rows = [
        _pattern(f"row{number}", step.agent)
        for number, step in sorted(enumerate(STEPS), key=lambda row: -len(row[1].agent))
    ]
    return re.compile(
        rf"(?<!\w)(?:{'|'.join(rows)}|(?P<tool>{_TOOL})|{_PARAMETER}|(?P<quotation>{QUOTATION}))", re.DOTALL
    )
