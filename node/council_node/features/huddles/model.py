"""Huddle's own shapes: names in camelCase, and no key for what is absent."""

from datetime import datetime
from typing import Annotated, Literal, TypeVar

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from council_node.base.model import Model
from council_node.core.arguments import Arguments

T = TypeVar("T")

# Every tool has these, under the same names.
_COMMON = {"request_id", "next_page"}
_CAMEL = ConfigDict(
    alias_generator=lambda name: name if name in _COMMON else to_camel(name), validate_by_name=True
)

Omittable = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


class HuddleArguments(Arguments):
    model_config = _CAMEL


class HuddleModel(Model):
    model_config = _CAMEL


class HuddleSeat(HuddleModel):
    id: str
    display_name: str


class KeyedSeat(HuddleSeat):
    key: str


class HuddleHuman(HuddleModel):
    slack_user_id: str
    display_name: str
    kind: Literal["human"] = "human"


class SkippedHuman(HuddleModel):
    ref: str
    reason: str


class HuddleIdentity(HuddleModel):
    kind: Literal["seat", "orchestrator", "human", "unknown"]
    display_name: str
    seat_id: Omittable[str] = None


class HuddleMessage(HuddleModel):
    id: str
    body: str
    posted_at: datetime
    # The id of the message that this one answers.
    thread_ts: Omittable[str] = None
    # The message's type, unless it is a plain one.
    sub_type: Omittable[str] = None
    identity: HuddleIdentity


class HuddleEntry(HuddleModel):
    id: str
    purpose: str
    orchestrator_id: str
    orchestrator_display_name: str
    # Both are empty without Slack.
    slack_channel_id: str = ""
    slack_channel_name: str = ""
    created_at: datetime
    closed_at: Omittable[datetime] = None
    ttl_hours: Omittable[float] = None
