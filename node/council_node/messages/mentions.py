"""Finding `@name` in prose."""

import re
from collections.abc import Iterable, Iterator

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d{1,9}[.)]) +)?(?P<marks>`{3,}|~{3,})(?P<rest>.*)")
_BACKTICKS = re.compile(r"`+")
# Not in an email address or a URL, and not escaped.
_BEFORE = r"(?<![\w@/\\])(?<!\w[.+-])@"
# Not the start of a longer name, a domain or a package such as @types/node.
_AFTER = r"(?![\w@]|[-./]\w)"


def mentioned(text: str, names: Iterable[str]) -> list[str]:
    """The names that the text calls on, in its order. Of two that fit at one place, the longer is meant."""
    known = sorted(filter(None, names), key=len, reverse=True)
    if "@" not in text or not known:
        return []
    choices = "|".join(f"({re.escape(name)})" for name in known)
    pattern = re.compile(f"{_BEFORE}(?:{choices}){_AFTER}", re.IGNORECASE)
    matches = (match for part in _paragraphs(text) for match in pattern.finditer(_without_code(part)))
    return list(dict.fromkeys(known[match.lastindex - 1] for match in matches if match.lastindex))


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
