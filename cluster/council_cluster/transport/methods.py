"""The calls that the .proto files declare, with their types."""

from dataclasses import dataclass
from enum import Flag, auto
from typing import Generic, TypeVar

from google.protobuf.message import Message

from council_proto.directory_pb2 import ExchangeReply, ExchangeRequest
from council_proto.feed_pb2 import FollowRequest, Notices, PushReply, PushRequest, WatchReply, WatchRequest
from council_proto.invitations_pb2 import RedeemReply, RedeemRequest
from council_proto.membership_pb2 import Delivered, Packet
from council_proto.operations_pb2 import Answer, Envelope
from council_proto.records_pb2 import CompareReply, CompareRequest, TradeReply, TradeRequest
from council_proto.relay_pb2 import Frame
from council_proto.trust_pb2 import Handover, Question, Signed
from council_proto.twins_pb2 import Claimant, Verdict

Request = TypeVar("Request", bound=Message)
Reply = TypeVar("Reply", bound=Message)


class Standing(Flag):
    """What a caller's certificate comes from."""

    MEMBER = auto()  # A cookie that is in use.
    FORMER = auto()  # A cookie that has been replaced.
    INVITED = auto()  # An invitation that this node issued.


@dataclass(frozen=True)
class Method(Generic[Request, Reply]):
    service: str
    name: str
    request: type[Request]
    reply: type[Reply]
    needs_receiver: bool = True
    admits: Standing = Standing.MEMBER

    @property
    def path(self) -> str:
        return f"/{self.service}/{self.name}"


JOIN = Method("council.mesh.v1.Membership", "Join", Packet, Packet, needs_receiver=False)
DELIVER = Method("council.mesh.v1.Membership", "Deliver", Packet, Delivered)
EXCHANGE = Method("council.mesh.v1.Directory", "Exchange", ExchangeRequest, ExchangeReply)
COMPARE = Method("council.mesh.v1.Records", "Compare", CompareRequest, CompareReply)
TRADE = Method("council.mesh.v1.Records", "Trade", TradeRequest, TradeReply)
WATCH = Method("council.mesh.v1.Feed", "Watch", WatchRequest, WatchReply)
PUSH = Method("council.mesh.v1.Feed", "Push", PushRequest, PushReply)
FOLLOW = Method("council.mesh.v1.Feed", "Follow", FollowRequest, Notices)
_EVER_MEMBER = Standing.MEMBER | Standing.FORMER
INTRODUCE = Method("council.mesh.v1.Trust", "Introduce", Question, Signed)
OFFER = Method("council.mesh.v1.Trust", "Offer", Handover, Signed, admits=_EVER_MEMBER)
FETCH = Method(
    "council.mesh.v1.Trust", "Fetch", Question, Handover, needs_receiver=False, admits=_EVER_MEMBER
)
CHECK_DUPLICATE = Method("council.mesh.v1.Twins", "Contest", Claimant, Verdict)
REDEEM = Method(
    "council.mesh.v1.Invitations",
    "Redeem",
    RedeemRequest,
    RedeemReply,
    needs_receiver=False,
    admits=Standing.INVITED,
)
CALL = Method("council.mesh.v1.Operations", "Call", Envelope, Answer)
REACH = Method("council.mesh.v1.Relay", "Reach", Frame, Frame)
LISTEN = Method("council.mesh.v1.Relay", "Listen", Frame, Frame)
CONNECT = Method("council.mesh.v1.Relay", "Connect", Frame, Frame)
ACCEPT = Method("council.mesh.v1.Relay", "Accept", Frame, Frame)
