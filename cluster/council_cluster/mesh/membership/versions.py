"""A member's version also gives its data format: `0.1.0+format.27`.

The first release would drop a field of its own from the rumours that it passes on, and from the peers that it
remembers. It keeps a version as it is.
"""

from council_node.store.formats import FIRST_FORMAT

_MARK = "+format."


def version_of(release: str, format: int) -> str:
    return f"{release}{_MARK}{format}"


def release_in(version: str) -> str:
    return version.partition(_MARK)[0]


def format_in(version: str) -> int:
    number = version.partition(_MARK)[2]
    return int(number) if number.isdecimal() else FIRST_FORMAT
