"""What a client asks for in the address of `/mcp`: which tools it is shown, and how far its lists reach."""

from functools import lru_cache
from typing import get_args

from starlette.datastructures import QueryParams

from council_node.app import catalog
from council_node.base.errors import InvalidArgument
from council_node.core.operation import ToolSet

SETS: tuple[str, ...] = get_args(ToolSet)


@lru_cache(maxsize=32)
def parse_selection(text: str | None) -> frozenset[str]:
    """The value of `?tools=`: sets, and single tools too."""
    words = frozenset(word.strip().lower() for word in (text or "").split(",")) - {""}
    if unknown := sorted(words - {"all", *SETS, *catalog().tools}):
        raise InvalidArgument(f"?tools= takes all, or a comma list of {', '.join(SETS)}; not {unknown[0]!r}.")
    return words


def wants_cluster(query: QueryParams) -> bool:
    """The bridge of a connected program says so. It also goes with the set `daily`."""
    said = query.get("cluster_wide", "").lower()
    if said not in ("", "true", "false"):
        raise InvalidArgument(f"?cluster_wide= takes true or false, not {said[:60]!r}.")
    return said == "true" if said else "daily" in parse_selection(query.get("tools"))
