"""Taking a message out of an imported archive, which is one text with no structure to go by."""

import re
from collections.abc import Iterable

# Council Hub opens an archive with this much of the last decision and the last action.
SUMMARY_EXCERPT = 300
# A shorter message, such as "ok", may well occur by chance inside another.
DISTINCTIVE = 12
_COMMIT = re.compile(r"\{sha:[0-9a-f]{7,40}\}", re.IGNORECASE)
# An archive has each {sha:…} as a code span, which may be a link.
_SHOWN_COMMIT = r"(?:\{sha:\w+\}|\[`\w{7}`\]\(\S+?\)|`\w{7}`)"


def without(archive: str, messages: Iterable[str], mark: str) -> str:
    for form in sorted({form for text in messages for form in _forms(text)}, key=len, reverse=True):
        if not _occurs(form, archive):
            continue
        pattern = _SHOWN_COMMIT.join(map(re.escape, _COMMIT.split(form)))
        if len(form) < DISTINCTIVE:
            pattern = rf"(?:^|(?<=\*\* )|(?<=: )){pattern}(?=\s*$)"
        archive = re.sub(pattern, mark, archive, flags=re.MULTILINE)
    return archive


def form_in(archive: str, message: str) -> str | None:
    """As much of a message as the archive has."""
    return next((form for form in _forms(message) if _occurs(form, archive)), None)


def _forms(message: str) -> list[str]:
    return [form for form in dict.fromkeys((message.strip(), message[:SUMMARY_EXCERPT].strip())) if form]


def _occurs(form: str, archive: str) -> bool:
    return all(piece in archive for piece in _COMMIT.split(form))
