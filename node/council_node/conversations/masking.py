"""Takes secrets out of text before it is stored."""

from collections.abc import Iterable


def mask(text: str, own_secrets: Iterable[str] = ()) -> str:
    raise NotImplementedError
