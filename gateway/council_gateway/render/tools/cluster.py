from rich.filesize import decimal

from council_gateway.render.document import Block, Document, renders
from council_gateway.render.text import count, inline, name, when
from council_node.arguments import Paged
from council_node.status.model import ClusterStatus, NodeStatus
from council_node.status.operations import cluster_status


@renders(cluster_status)
def _status(status: ClusterStatus, args: Paged) -> Document:
    alive = sum(node.state == "alive" for node in status.nodes)
    lead = f"{alive} of {count(len(status.nodes), 'node')} alive. This is {name(status.node)}."
    if not status.mesh:
        lead += " It has no cookie, so it is not part of a mesh. Its operator can run `council invite`."
    seeds = [
        f"- {name(seed.seed)}: {'joined' if seed.joined else 'not joined: ' + inline(seed.problem or 'not tried yet')}"
        for seed in status.seeds
    ]
    nodes = [Block(_node_line(node), key=node.id) for node in status.nodes]
    return Document([Block(lead, key="lead"), *nodes, "Seeds:" if seeds else "", *seeds])


def _node_line(node: NodeStatus) -> str:
    parts = [
        f"- **{name(node.node)}**",
        node.state,
        f"version {inline(node.version)}",
        inline(node.address or ""),
    ]
    if health := node.health:
        held = f"{count(health.rooms, 'public room')}, {count(health.messages, 'message')}"
        if node.state == "alive":
            free, latency = decimal(health.disk_free_bytes), health.write_latency_ms
            parts += [held, f"{free} of disk free, writes take {latency:.1f} ms"]
        else:
            parts.append(f"last known to have {held}")
    if node.round_trip_ms is not None:
        parts.append(f"round trip {node.round_trip_ms:.1f} ms")
    if node.last_contact:
        parts.append(f"last contact {when(node.last_contact)}")
    parts.append(f"id {inline(node.id)}")
    return " | ".join(filter(None, parts))
