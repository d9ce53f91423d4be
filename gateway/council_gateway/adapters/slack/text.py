"""Text on its way to and from Slack."""

import re
from collections.abc import Mapping

from council_node.base import limits
from council_node.core.arguments import project_slug
from council_node.features.questions.model import Question

# Slack takes an edit of 4,000 bytes at most, escapes included, and any post may be edited.
POST_BYTES = 3900
CHANNEL_NAME_LENGTH = 80
# Left free for the suffix of a name that is taken.
SUFFIX_LENGTH = 5
WITHDRAWN_TEXT = "_(withdrawn)_"
PLACEHOLDER_TEXT = "_(Slack did not take this text. Read it in the room.)_"

USER = re.compile(r"<@([UW][A-Z0-9]+)(?:\|[^<>]*)?>")
_MARKUP = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
# Slack runs one sender's posts together, so such a line would pass for the start of another's.
_LIKE_A_SPEAKER = re.compile(r"(?<=[\n\r\u2028\u2029])(?=[^\w\n\[]{0,8}\[[^\]\n]{2,255}\](?!\())")


def channel_name(prefix: str, purpose: str, room_uid: str) -> str:
    stem = f"{prefix}{project_slug(purpose) or 'room'}"[: CHANNEL_NAME_LENGTH - SUFFIX_LENGTH - 9]
    return f"{stem.rstrip('-')}-{room_uid[:8]}"


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def posts(speaker: str, body: str) -> list[str]:
    """Each begins with the speaker, and ends at a line or a word if one is near."""
    prefix = f"[{escaped(speaker).replace('[', '(').replace(']', ')')}] "
    budget = POST_BYTES - len(prefix.encode())
    rest, pieces = escaped(_LIKE_A_SPEAKER.sub("│ ", body)), []
    while (room := len(rest[:budget].encode()[:budget].decode(errors="ignore"))) < len(rest):
        cut = rest.rfind("\n", room // 2, room) + 1 or rest.rfind(" ", room // 2, room) + 1 or room
        if (entity := rest.rfind("&", cut - 4, cut)) >= 0 and ";" not in rest[entity:cut]:
            cut = entity
        pieces.append(rest[:cut])
        rest = rest[cut:]
    return [prefix + piece for piece in (*pieces, rest)]


def question_posts(speaker: str, body: str, question: Question, *, answerable: bool) -> list[str]:
    """With how to answer it, and later a post for its end, unless it expired: the room has a notice of that.

    That post leaves out the answer's text, which may be purged."""
    how = "Reply in this thread" + (" with a number, or your own words," if question.options else "")
    how = f"{how} to answer." if answerable else "Answer on the dashboard, or with `council answer`."
    asking = posts(speaker, f"{body}\n\n_{f'For {question.to}. ' if question.to else ''}{how}_")
    return asking if question.state in ("open", "expired") else [*asking, _end_of(question)]


def _end_of(question: Question) -> str:
    if question.state == "answered":
        option = f", with option {question.choice}" if question.choice else ""
        return f"This question was answered by {escaped(question.answered_by or '')}{option}."
    return "This question was withdrawn."


def plain(text: str, names: Mapping[str, str]) -> str:
    """Slack's markup as words. `names` holds the people whom it mentions."""

    def resolve(match: re.Match[str]) -> str:
        target, label = match.groups()
        if target.startswith("@"):
            return f"@{escaped(names.get(target[1:], target[1:]))}"
        if target.startswith("#"):
            return f"#{label or target[1:]}"
        if target.startswith("!"):
            return label or f"@{target[1:]}"
        if label and target in (f"mailto:{label}", f"http://{label}", f"https://{label}", label):
            return label
        return f"[{label}]({target})" if label else target

    words = _MARKUP.sub(resolve, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
    return words.encode(errors="replace")[: limits.BODY_BYTES].decode(errors="ignore")
