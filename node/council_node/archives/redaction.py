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
    forms = {form.strip() for text in messages for form in (text, text[:SUMMARY_EXCERPT])}
    for form in sorted(filter(None, forms), key=len, reverse=True):
        pieces = _COMMIT.split(form)
        if not all(piece in archive for piece in pieces):
            continue
        pattern = _SHOWN_COMMIT.join(map(re.escape, pieces))
        if len(form) < DISTINCTIVE:
            pattern = rf"(?:^|(?<=\*\* )|(?<=: )){pattern}(?=\s*$)"
        archive = re.sub(pattern, mark, archive, flags=re.MULTILINE)
    return archive
