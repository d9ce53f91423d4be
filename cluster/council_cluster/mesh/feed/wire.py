"""Notices as protobuf. Only those of public rooms are ever encoded."""

from council_node.core.feed.model import Notice, Post, RoomLabel
from council_proto import feed_pb2 as pb


def encode(notice: Notice) -> pb.Notice:
    return pb.Notice(
        kind=notice.kind,
        at=notice.at,
        room=_encode_room(notice.room),
        was=_encode_room(notice.was),
        subject=notice.subject,
        post=pb.Post(**notice.post._asdict()) if notice.post else None,
    )


def decode(notice: pb.Notice, node_id: str, node_name: str) -> Notice:
    return Notice(
        notice.kind,
        node_id,
        node_name,
        notice.at,
        room=_decode_room(notice.room) if notice.HasField("room") else None,
        was=_decode_room(notice.was) if notice.HasField("was") else None,
        subject=notice.subject if notice.HasField("subject") else None,
        post=_decode_post(notice.post) if notice.HasField("post") else None,
    )


def _encode_room(room: RoomLabel | None) -> pb.PublicRoom | None:
    if room is None:
        return None
    return pb.PublicRoom(uid=room.uid, id=room.id, project=room.project, anonymous_read=room.anonymous_read)


def _decode_room(room: pb.PublicRoom) -> RoomLabel:
    return RoomLabel(room.uid, room.id, room.project, "public", room.anonymous_read)


def _decode_post(post: pb.Post) -> Post:
    replied_author = post.replied_author if post.HasField("replied_author") else None
    return Post(post.seq, post.author, tuple(post.mentions), replied_author, post.session or None)
