"""The bases of every operation's arguments, and the kinds of value that they share."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, PlainSerializer

from council_node.base import limits
from council_node.base.errors import InvalidArgument

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?P<clock>[T ]\d\d:\d\d(?P<seconds>:\d\d(?P<fraction>[.,]\d+)?)?)?")
_TIME_FORMS = "takes a date or time such as 2026-03-01, 2026-03-01 14:30 or 2026-03-01T14:30:00+02:00"


class Arguments(BaseModel):
    """A field's docstring is what agents read about it. They pay for each word in every session."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        validate_by_name=True,
        defer_build=True,
    )
    # Fields that a tool works out for its step. A repeated request may come to other values for them.
    derived: ClassVar[frozenset[str]] = frozenset()
    # Fields that a call can do without, and the first data format that knows each. They are not sent to a node
    # of an earlier one, which would refuse the whole call.
    dispensable: ClassVar[Mapping[str, int]] = {}

    @property
    def reaches_other_nodes(self) -> bool:
        """Asked of a call whose result is a `LocalResult`."""
        return False


class Unlisted:
    """Marks a parameter that is accepted but not advertised."""


class Speaker:
    """Marks the argument in which callers say who they are.

    A key fills it in and must allow the name, and each speaker has request ids of its own.
    """


class Inherited:
    """Marks a `Speaker` that, when it is left out, is not the caller."""


class OnBehalf:
    """Marks a flag that says that a hook or a bridge is calling, and not the speaker itself."""


class OneRoom:
    """Marks the room that a tool is about, if the tool has no place that says so."""


class LongPoll:
    """Marks the seconds for which a call may wait. It waits in `Waits.until`, and is not counted as load."""


class ArrivingRoom:
    """Marks the uid of a room that the call makes this node's, a moment before the directory lists it here."""


class ZeroCounts:
    """Marks an optional number for which 0 is a value, as it is for a `LongPoll`. The reply says what it did.

    For any other, 0 means the default: some models fill every optional number with it.
    """


@cache
def marked_field(arguments: type[Arguments], marker: type) -> str | None:
    return next((name for name, field in arguments.model_fields.items() if marker in field.metadata), None)


def marked(args: Arguments, marker: type) -> Any:
    """The value of the argument with this marker, or None if there is no such argument."""
    field = marked_field(type(args), marker)
    return getattr(args, field) if field else None


def _at_most(size: int) -> AfterValidator:
    def check(text: str) -> str:
        if (length := len(text.encode())) > size:
            raise ValueError(f"is {length:,} bytes, and the limit is {size:,}")
        return text

    return AfterValidator(check)


def _one_line(text: str) -> str:
    if _CONTROL.search(text):
        raise ValueError("takes one line of text, without control characters")
    return text


def _message_id(text: str) -> str:
    return text.strip().removeprefix("#")


def undecorated(room_id: str) -> str:
    """What a room id probably means if no room has it exactly."""
    return room_id.strip().removeprefix("#") or room_id


def local_path(text: str, name: str = "path", **fields: Any) -> Path:
    """A path on the node's machine, from the parameter of that name."""
    if not Path(text).is_absolute() or "\0" in text:
        raise InvalidArgument(f"{name} takes a full path on the node's machine, not {text!r}.", **fields)
    return Path(text)


def _page(text: str) -> str:
    if text.strip().isdigit():
        raise ValueError("takes the next_page of an earlier reply, which is never a page number")
    return text


def project_slug(text: str) -> str:
    hyphenated = re.sub(r"[\s_]", "-", text.lower())
    return re.sub(r"-+", "-", re.sub(r"[^a-z0-9-]", "", hyphenated)).strip("-")


def _project(text: str) -> str:
    # An empty slug would silently mean "no project", or "every project" in a filter.
    if not (slug := project_slug(text)):
        raise ValueError("takes a name with at least one of a-z or 0-9")
    return slug


def _tags(tags: list[str]) -> list[str]:
    split = [part.strip() for tag in tags for part in tag.replace('"', "").split(",")]
    if len(",".join(split).encode()) > limits.FIELD_BYTES:
        raise ValueError(f"is over the limit of {limits.FIELD_BYTES:,} bytes")
    return [tag for tag in split if tag]


def _span(value: Any) -> tuple[datetime, timedelta]:
    """The stretch of time that a text names: a date is a whole day, 14:30 a whole minute."""
    text = value.isoformat(timespec="microseconds") if isinstance(value, datetime) else str(value)
    text = text.strip().upper().removesuffix("UTC").strip()
    if not (match := _TIME.match(text)):
        raise ValueError(_TIME_FORMS)
    zone = text[match.end() :].strip()
    if zone and zone[0] not in "Z+-":
        raise ValueError(_TIME_FORMS)
    try:
        start = datetime.fromisoformat(match[0] + ("" if match["clock"] else "T00:00") + (zone or "Z"))
        start = start.astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(_TIME_FORMS) from None
    if match["fraction"]:
        return start, timedelta(microseconds=1)
    return start, timedelta(seconds=1 if match["seconds"] else 60 if match["clock"] else 86_400)


def _start_of(value: Any) -> datetime:
    return _span(value)[0]


def _end_of(value: Any) -> datetime:
    start, length = _span(value)
    return start + (length - timedelta(microseconds=1))


def _past(value: Any) -> datetime:
    """Replies show times to the second, so "after" one of those means after all of that second."""
    return _end_of(value) if _span(value)[1] <= timedelta(seconds=1) else _start_of(value)


def counted(default: int, cap: int) -> AfterValidator:
    """Zero or less means the default, and more than the cap means the cap."""
    return AfterValidator(lambda number: min(number, cap) if number > 0 else default)


# On its way to a peer a time keeps its fraction, without which it would stand for a whole second.
_EXACT = PlainSerializer(lambda moment: moment.isoformat(timespec="microseconds"), when_used="json")

Body = Annotated[str, _at_most(limits.BODY_BYTES)]
Text = Annotated[str, _at_most(limits.FIELD_BYTES)]
RoomId = Annotated[str, _at_most(limits.NAME_BYTES), AfterValidator(_one_line)]
Name = Annotated[str, AfterValidator(str.strip), _at_most(limits.NAME_BYTES), AfterValidator(_one_line)]
Mention = Annotated[Name, AfterValidator(lambda name: name.removeprefix("@") or name)]
MessageId = Annotated[str, AfterValidator(_message_id), _at_most(limits.NAME_BYTES)]
Project = Annotated[Text, AfterValidator(_project)]
Tags = Annotated[list[str], AfterValidator(_tags)]
Since = Annotated[datetime, BeforeValidator(_start_of), _EXACT]
After = Annotated[datetime, BeforeValidator(_past), _EXACT]
Until = Annotated[datetime, BeforeValidator(_end_of), _EXACT]
WaitSeconds = Annotated[float, AfterValidator(lambda it: max(0, min(it, limits.WAIT_SECONDS))), LongPoll]


class Write(Arguments):
    # A write is applied once for each id.
    request_id: Name | None = None


class Paged(Arguments):
    page: Annotated[Text, AfterValidator(_page)] | None = None


class ClusterWide(Arguments):
    # It also means that the caller would rather have part of the answer soon than all of it late.
    cluster_wide: bool = False


class Survey(ClusterWide):
    """A list, search or digest, for which `cluster_wide` decides whether other nodes are asked."""

    @property
    def reaches_other_nodes(self) -> bool:
        return self.cluster_wide


class Keyed(Arguments):
    """The gateway takes `key` in place of the bearer key, and never passes it on."""

    key: str | None = None
