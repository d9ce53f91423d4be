"""Notices leave a node, and enter another, in batches."""

from council_cluster.mesh.feed import wire
from council_cluster.mesh.membership.model import Member
from council_node.base import clock
from council_node.core.caller import SYSTEM
from council_node.core.feed.feed import OVERRUN, Feed, Position, Subscription
from council_node.core.feed.model import RESET, Notice
from council_proto import feed_pb2 as pb

A_PEER = SYSTEM.through_peer()
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0  # After a peer could not be reached.
# The least time between two batches to one peer. Under load, one then carries many notices.
GATHER_SECONDS = 0.01


def is_from(node_id: str, notice: Notice) -> bool:
    # Records spread separately, and each node reports those that reach it.
    return notice.node_id == node_id and (notice.room is not None or notice.kind == RESET)


def empty_batch(position: Position, *, missed: bool) -> pb.Notices:
    return pb.Notices(position=pb.FeedPosition(run=position.run, seq=position.seq), missed=missed)


async def next_batch(subscription: Subscription, own_id: str) -> pb.Notices:
    entries = await subscription.take()
    batch = empty_batch(entries[-1].position, missed=entries[0].notice is OVERRUN)
    batch.notices.extend(wire.encode(notice) for _, notice in entries if is_from(own_id, notice))
    return batch


def publish_batch(feed: Feed, sender: Member, batch: pb.Notices) -> None:
    if batch.missed:
        publish_reset(feed, sender)
    for notice in batch.notices:
        feed.publish(wire.decode(notice, sender.id, sender.name))


def publish_reset(feed: Feed, peer: Member) -> None:
    feed.publish(Notice(RESET, peer.id, peer.name, clock.now()))
