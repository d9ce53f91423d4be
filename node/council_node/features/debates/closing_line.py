"""Reading a verdict or a ranking off the end of a model's text, as models really write it."""

import re

from council_node.features.debates.model import Verdict

# Emphasis, headings, list marks and quotation marks, but not ">": a quoted line is somebody else's.
_MARKS = r"[\s*_`#\"'.!-]*+"
_VERDICT = re.compile(rf"{_MARKS}(?:final )?verdict{_MARKS}:{_MARKS}(continue|done){_MARKS}", re.IGNORECASE)
_RANKING = re.compile(rf"{_MARKS}(?:final )?ranking{_MARKS}:(.*)", re.IGNORECASE)


def split_verdict(text: str) -> tuple[str, Verdict | None]:
    """The text without its verdict, and the verdict."""
    body, _, last = text.rstrip().rpartition("\n")
    if not (match := _VERDICT.fullmatch(last)):
        return text, None
    return body.rstrip(), "done" if match[1].lower() == "done" else "continue"


def read_ranking(text: str) -> list[str]:
    """The letters on the last line that gives a ranking."""
    for line in reversed(text.splitlines()):
        if match := _RANKING.fullmatch(line):
            return letters_in(match[1])
    return []


def letters_in(text: str) -> list[str]:
    return [word.upper() for word in re.findall("[A-Za-z]+", text) if len(word) == 1]
