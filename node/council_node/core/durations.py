"""An argument that is a length of time, such as 12h."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = re.compile(r"([1-9][0-9]{0,4}) ?([smhdw])")


def _checked(text: str) -> str:
    if not _DURATION.fullmatch(text := text.strip().lower()):
        raise ValueError("takes a length of time such as 90s, 30m, 12h, 7d or 2w")
    return text


Duration = Annotated[str, AfterValidator(_checked)]


def length_of(duration: Duration) -> timedelta:
    return timedelta(seconds=int(duration[:-1]) * _SECONDS[duration[-1]])
