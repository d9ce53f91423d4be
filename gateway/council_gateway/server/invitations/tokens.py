"""How a token is written: one word, so that a double click selects it and no shell or chat program alters it."""

import base64
import hashlib
import re
from enum import StrEnum

from council_node.base.errors import InvalidArgument

COPY_AGAIN = "Copy the whole line that `council invite` prints."

_ANY_PREFIX = re.compile(r"council\d+_")
_CHECKSUM_LENGTH = 8


class Prefix(StrEnum):
    COOKIE = "council1_"  # The only kind that the first release takes.
    COOKIE_AND_HOME = "council2_"
    INVITATION = "council3_"


def encode(prefix: Prefix, content: bytes) -> str:
    body = prefix + base64.b32encode(content).decode().rstrip("=").lower()
    return body + _checksum(body)


def decode(token: str) -> tuple[Prefix, bytes]:
    """Forgives line breaks and quotes. An error never repeats the token, which is a secret."""
    text = "".join(token.split()).strip("\"'`").lower()
    prefix = next((it for it in Prefix if text.startswith(it)), None)
    if prefix is None:
        if _ANY_PREFIX.match(text):
            raise InvalidArgument("The token is mistyped, or from a newer release than this node runs.")
        raise InvalidArgument(f"That is not a token, which begins like {Prefix.COOKIE}. {COPY_AGAIN}")
    body, checksum = text[:-_CHECKSUM_LENGTH], text[-_CHECKSUM_LENGTH:]
    if checksum != _checksum(body):
        raise InvalidArgument(f"The token is cut short or mistyped: its checksum is wrong. {COPY_AGAIN}")
    packed = body.removeprefix(prefix)
    try:
        return prefix, base64.b32decode(packed + "=" * (-len(packed) % 8), casefold=True)
    except ValueError:
        raise InvalidArgument(f"The token is mistyped. {COPY_AGAIN}") from None


def _checksum(body: str) -> str:
    return hashlib.sha256(body.encode(errors="replace")).hexdigest()[:_CHECKSUM_LENGTH]
