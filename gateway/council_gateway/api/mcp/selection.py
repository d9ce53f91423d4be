"""Which tools a client asks to be shown."""

from functools import lru_cache
from typing import get_args

from council_node.app import catalog
from council_node.base.errors import InvalidArgument
from council_node.core.operation import ToolSet

SETS: tuple[str, ...] = get_args(ToolSet)
# With these the default list stays within 40, the lowest cap that a known client has.
DEFAULT = frozenset({"hub", "check_inbox", "cluster_status"})


@lru_cache(maxsize=32)
def parse_selection(text: str | None) -> frozenset[str]:
    """The value of `?tools=`: sets, and single tools too."""
    words = frozenset(word.strip().lower() for word in (text or "").split(",")) - {""}
    if unknown := sorted(words - {"all", *SETS, *catalog().tools}):
        raise InvalidArgument(f"?tools= takes all, or a comma list of {', '.join(SETS)}; not {unknown[0]!r}.")
    return frozenset(catalog().tools) if "all" in words else words or DEFAULT
