"""The directory's values to and from protobuf."""

from collections.abc import Iterable, Mapping

from council_cluster.mesh.directory.listing import Digest, Listing, Update, Version
from council_proto import directory_pb2 as pb
from council_proto.membership_pb2 import ListingVersion


def encode_digest(digest: Digest) -> dict[str, ListingVersion]:
    return {owner: ListingVersion(**version._asdict()) for owner, version in digest.items()}


def decode_digest(messages: Mapping[str, ListingVersion]) -> Digest:
    return {owner: Version(version.generation, version.counter) for owner, version in messages.items()}


def encode_updates(updates: Iterable[Update]) -> list[pb.Update]:
    return [
        pb.Update(
            owner=update.owner,
            version=ListingVersion(**update.version._asdict()),
            since=update.since,
            listed=[pb.Listing(**vars(listing)) for listing in update.listed],
            unlisted=update.unlisted,
        )
        for update in updates
    ]


def decode_updates(messages: Iterable[pb.Update]) -> list[Update]:
    return [
        Update(
            owner=message.owner,
            version=Version(message.version.generation, message.version.counter),
            since=message.since if message.HasField("since") else None,
            listed=tuple(Listing(it.uid, it.name, it.epoch, it.created_at) for it in message.listed),
            unlisted=tuple(message.unlisted),
        )
        for message in messages
    ]
