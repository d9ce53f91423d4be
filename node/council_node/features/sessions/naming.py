"""A session's id and its name."""

import re
import unicodedata
from collections.abc import Collection
from hashlib import blake2b

from council_node.core.keys.model import name_key
from council_node.rooms.messages.mentions import MARKS

NAME_LENGTH = 40
SHORTEST_SUFFIX = 4


def digest(*parts: str) -> str:
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=8).hexdigest()


def session_id(agent: str, given: str) -> str:
    """It depends on the agent, so whoever gives another's id still gets a session of their own."""
    return digest(name_key(agent), given)


def short_name(agent: str, wanted: str) -> str:
    """What can follow `@agent/` in a mention. It is empty if `wanted` has no letter or digit."""
    text = unicodedata.normalize("NFKC", wanted).strip().casefold().removeprefix("@")
    text = text.removeprefix(f"{agent.casefold()}/")
    joined = re.sub(rf"[^\w{MARKS}]+", lambda gap: "." if gap[0] == "." else "-", text)
    return joined.strip("-.")[:NAME_LENGTH].rstrip("-.")


def free_name(wanted: str, taken: Collection[str], node_id: str, session: str) -> str:
    """`wanted` and `taken` are full names. The suffix is the same whenever this node works it out."""
    suffix = digest(node_id, session)
    choices = [wanted, *(f"{wanted}-{suffix[:length]}" for length in range(SHORTEST_SUFFIX, len(suffix) + 1))]
    keys = set(map(name_key, taken))
    return next((name for name in choices if name_key(name) not in keys), choices[-1])
