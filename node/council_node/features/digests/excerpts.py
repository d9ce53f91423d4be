"""A message in one line."""

import re

from council_node.rooms.messages.model import clip

LENGTH = 120
# How much of a message is looked at.
OPENING = 1000

_HEADING = re.compile(r"#{1,6}[ \t]+(\S[^\r\n]*)")
_SENTENCE_END = re.compile(r"[.!?](?= )|[。！？]")


def gist(text: str) -> str:
    """Its opening heading, else its first sentence, else its beginning."""
    if heading := _HEADING.match(text.lstrip()):
        return clip(heading[1].strip(), LENGTH)
    # With one character more than is shown, to tell whether it goes on.
    line = " ".join(text.split())[: LENGTH + 1]
    ends = (end.end() for end in _SENTENCE_END.finditer(line))
    # The "1." of a numbered list is no sentence.
    return clip(line[: next((end for end in ends if not line[: end - 1].isdigit()), None)], LENGTH)
