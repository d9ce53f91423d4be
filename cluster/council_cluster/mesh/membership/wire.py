"""Membership's values to and from protobuf."""

from functools import lru_cache

from council_cluster.mesh.directory.listing import Version
from council_cluster.mesh.membership.model import Kind, Member, Packet, Relays, Rumour
from council_node.core.status import Health, NodeState
from council_proto import membership_pb2 as pb

_STATES: dict[int, NodeState] = {
    pb.Member.ALIVE: "alive",
    pb.Member.SUSPECT: "suspect",
    pb.Member.DEAD: "dead",
    pb.Member.LEFT: "left",
}
_KINDS = {kind.value: kind for kind in Kind}
# Every call carries its sender's description, which seldom changes.
DESCRIPTIONS_KEPT = 64


@lru_cache(DESCRIPTIONS_KEPT)
def encode_member(member: Member) -> pb.Member:
    """The result is shared, so it is only to be copied into other messages."""
    return pb.Member(
        id=member.id,
        name=member.name,
        version=member.version,
        addresses=member.addresses,
        state=pb.Member.State.Value(member.state.upper()),
        incarnation=member.incarnation,
        revision=member.revision,
        directory=pb.ListingVersion(**member.directory._asdict()),
        health=pb.Health(**member.health.model_dump()) if member.health else None,
        relays=pb.Relays(**member.relays._asdict()) if member.relays else None,
    )


def decode_member(message: pb.Member) -> Member:
    return _decode_member(message.SerializeToString())


@lru_cache(DESCRIPTIONS_KEPT)
def _decode_member(serialized: bytes) -> Member:
    message = pb.Member.FromString(serialized)
    health = {field: getattr(message.health, field) for field in Health.model_fields}
    return Member(
        id=message.id,
        name=message.name,
        version=message.version,
        addresses=tuple(message.addresses),
        state=_STATES.get(message.state, "alive"),  # A later release may know more states.
        incarnation=message.incarnation,
        revision=message.revision,
        directory=Version(message.directory.generation, message.directory.counter),
        health=Health(**health) if message.HasField("health") else None,
        relays=_decode_relays(message.relays) if message.HasField("relays") else None,
    )


def _decode_relays(message: pb.Relays) -> Relays:
    return Relays(message.incarnation, message.revision, tuple(message.listening_at), tuple(message.sought))


def encode_packet(packet: Packet) -> pb.Packet:
    return pb.Packet(
        kind=pb.Packet.Kind.Value(packet.kind.name),
        sender=encode_member(packet.sender),
        rumours=[
            pb.Rumour(member=encode_member(it.member), accusers=sorted(it.accusers)) for it in packet.rumours
        ],
        sequence=packet.sequence,
        target=packet.target,
    )


def decode_packet(message: pb.Packet) -> Packet:
    return Packet(
        kind=_KINDS.get(message.kind, Kind.GOSSIP),
        sender=decode_member(message.sender),
        rumours=tuple(Rumour(decode_member(it.member), frozenset(it.accusers)) for it in message.rumours),
        sequence=message.sequence,
        target=message.target,
    )
