"""The headers in which a request says which session of its agent it comes from."""

from collections.abc import Mapping
from urllib.parse import unquote

from council_node.base import limits
from council_node.base.errors import InvalidArgument
from council_node.core.caller import Introduction

HEADER = "council-session"
FOLDER_BYTES = 4096


def introduction_in(headers: Mapping[str, str]) -> Introduction | None:
    """A value is UTF-8, either as it is or percent-encoded."""

    def text(suffix: str, most: int = limits.NAME_BYTES) -> str:
        value = unquote(headers.get(HEADER + suffix, "").encode("latin-1")).strip()
        if len(value.encode()) > most:
            raise InvalidArgument(
                f"The header {(HEADER + suffix).title()} is over the limit of {most:,} bytes."
            )
        return value

    if HEADER not in headers or not (given := text("")):
        return None
    return Introduction(
        id=given,
        name=text("-name"),
        folder=text("-folder", FOLDER_BYTES),
        branch=text("-branch", FOLDER_BYTES),
        headless=text("-headless") == "1",
    )
