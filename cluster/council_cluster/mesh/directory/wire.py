"""The directory's values to and from protobuf."""

from collections.abc import Iterable, Mapping

from council_cluster.mesh.directory.listing import Digest, Listing, Update, Version
from council_proto import directory_pb2 as pb
from council_proto.membership_pb2 import ListingVersion


def encode_version(version: Version) -> ListingVersion:
    return ListingVersion(generation=version.generation, counter=version.counter)


def decode_version(message: ListingVersion) -> Version:
    return Version(message.generation, message.counter)


def encode_digest(digest: Digest) -> dict[str, ListingVersion]:
    return {owner: encode_version(version) for owner, version in digest.items()}


def decode_digest(messages: Mapping[str, ListingVersion]) -> Digest:
    return {owner: decode_version(version) for owner, version in messages.items()}


def encode_updates(updates: Iterable[Update]) -> list[pb.Update]:
    return [
        pb.Update(
            owner=update.owner,
            version=encode_version(update.version),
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
            version=decode_version(message.version),
            since=message.since if message.HasField("since") else None,
            listed=tuple(map(_decode_listing, message.listed)),
            unlisted=tuple(message.unlisted),
        )
        for message in messages
    ]


def _decode_listing(message: pb.Listing) -> Listing:
    project = message.project if message.HasField("project") else None
    return Listing(message.uid, message.name, message.epoch, message.created_at, project)
