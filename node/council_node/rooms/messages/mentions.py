"""Finding `@name` in prose."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(?P<marks>`{3,}|~{3,})(?P<rest>.*)")
_BACKTICKS = re.compile(r"`+")
# Chinese, Japanese and Korean put no space around a name.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
# Hindi, Thai and others write vowels as marks, which `\w` leaves out.
MARKS = "".join(c for c in map(chr, range(0x0590, 0x1800)) if unicodedata.category(c).startswith("M"))
_LETTER = rf"(?:[^\W{_UNSPACED}]|[{MARKS}])"
# Not in an email address or a URL, and not escaped.
_BEFORE = rf"(?<!{_LETTER})(?<![@/\\])(?<!\w[.+-])@"
# Not the start of a longer name, a domain or a package such as @types/node.
_AFTER = rf"(?:(?![\w{MARKS}@]|[-./]\w)|(?<={_LETTER})(?=[{_UNSPACED}]))"
_PLAIN_NAME = re.compile(rf"{_LETTER}(?:[-.]?{_LETTER}){{0,62}}|[{_UNSPACED}](?:[-.]?\w){{0,62}}")
# A name that mixes scripts is taken whole, if no part of it can stand alone.
_SESSION = rf"/(?:{_PLAIN_NAME.pattern}|\w(?:[-.]?\w){{0,62}})"
# Phones and chat programs put these between the words of a name.
_NO_BREAK_SPACES = str.maketrans("\u00a0\u202f", "  ")
EVERYONE = "all"
# So that a pasted log cannot fill the inboxes' tables.
MOST_STRANGERS = 50


def is_plain(name: str) -> bool:
    """Whether `@name` is recognised without knowing the name."""
    return bool(_PLAIN_NAME.fullmatch(name))


def mentioned(
    text: str,
    names: Iterable[str],
    *,
    strangers: bool = False,
    is_agent: Callable[[str], bool] = lambda name: False,
) -> list[str]:
    """The names that the text calls on, in its order. Of two that fit at one place, the longer is meant.

    With `strangers`, any plain name counts too. `agent/session` counts if its first part `is_agent`.
    """
    known = sorted(filter(None, names), key=len, reverse=True)
    if "@" not in text or not (known or strangers):
        return []
    # An empty group tells which name it was. With one around each, every "@" would cost the names squared.
    choices = [f"{re.escape(name.translate(_NO_BREAK_SPACES))}()" for name in known] + (
        [_PLAIN_NAME.pattern] if strangers else []
    )
    pattern = re.compile(f"{_BEFORE}(?:{'|'.join(choices)})(?:{_SESSION}){{0,4}}{_AFTER}", re.IGNORECASE)
    parts = _paragraphs(text.translate(_NO_BREAK_SPACES))
    matches = (match for part in parts for match in pattern.finditer(_without_code(part)))
    found: dict[str, str] = {}
    for match in matches:
        written = match[0].removeprefix("@")
        name = known[match.lastindex - 1] if match.lastindex else written.partition("/")[0]
        # A session that is named after the branch `feature/x` is `feature-x`.
        session = written[len(name) :].replace("/", "-").replace("-", "/", 1)
        is_listed = match.lastindex and not session
        if (is_listed or len(found) < MOST_STRANGERS) and (not session or is_agent(name)):
            found.setdefault((name + session).casefold(), name + session)
    return list(found.values())


def _paragraphs(text: str) -> Iterator[str]:
    """Those outside fences. A fence that is never closed runs to the end."""
    opening = ""
    lines: list[str] = []
    for line in text.splitlines():
        fence = _FENCE.match(line)
        if opening:
            if fence and fence["marks"].startswith(opening) and not fence["rest"].strip():
                opening = ""
            continue
        if fence and not (fence["marks"][0] == "`" and "`" in fence["rest"]):
            opening = fence["marks"]
        if opening or not line.strip():
            yield "\n".join(lines)
            lines = []
        else:
            lines.append(line)
    yield "\n".join(lines)


def _without_code(paragraph: str) -> str:
    """A span ends at the next run of as many backticks. A run with no such partner is plain text."""
    runs = list(_BACKTICKS.finditer(paragraph))
    last_of = {run[0]: run for run in runs}
    kept, start, opening = [], 0, ""
    for run in runs:
        if run[0] == opening:
            start, opening = run.end(), ""
        elif not opening and run is not last_of[run[0]]:
            kept.append(paragraph[start : run.start()])
            opening = run[0]
    return "`".join([*kept, paragraph[start:]])
