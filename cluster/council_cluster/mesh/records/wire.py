"""Records to and from protobuf."""

from collections.abc import Iterable

from council_node.core.records.model import Record, RecordId, Version
from council_node.core.records.replica import Versions
from council_proto import records_pb2 as pb


def encode_id(record_id: RecordId) -> pb.RecordId:
    return pb.RecordId(kind=record_id.kind, key=record_id.key)


def decode_id(message: pb.RecordId) -> RecordId:
    return RecordId(message.kind, message.key)


def encode_records(records: Iterable[Record]) -> list[pb.Record]:
    return [pb.Record(id=encode_id(it.id), body=it.body, **it.version._asdict()) for it in records]


def decode_records(messages: Iterable[pb.Record]) -> list[Record]:
    return [
        Record(
            decode_id(it.id), Version(it.final, it.counter, it.node), it.body if it.HasField("body") else None
        )
        for it in messages
    ]


def encode_versions(versions: Versions) -> list[pb.Record]:
    return encode_records(Record(record_id, version, None) for record_id, version in versions.items())


def decode_versions(messages: Iterable[pb.Record]) -> Versions:
    return {record.id: record.version for record in decode_records(messages)}
