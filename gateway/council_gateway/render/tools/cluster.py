from rich.filesize import decimal

from council_gateway.render.document import Block, Document, renders
from council_gateway.render.text import count, inline, name, names, when
from council_node.admin.invitations.operations import (
    InvitationInfo,
    InvitationList,
    MeshInvitation,
    MeshJoined,
    NodeForgotten,
    forget_node,
    invite_node,
    join_mesh,
    list_invitations,
    withdraw_invitation,
)
from council_node.admin.status.operations import check_peers, cluster_status, cluster_vitals
from council_node.core.status import (
    ClusterStatus,
    ClusterVitals,
    Health,
    NodeStatus,
    NodeVitals,
    PeerCheck,
    PeerChecks,
)


@renders(cluster_status)
def _status(status: ClusterStatus) -> Document:
    alive = sum(node.state == "alive" for node in status.nodes)
    lead = f"{alive} of {count(len(status.nodes), 'node')} alive. This is {name(status.node)}."
    if status.home_node:
        lead += f" Its new public rooms live on {name(status.home_node)}."
    if not status.mesh:
        lead += " It has no cookie, so it is not part of a mesh. Its operator can run `council invite`."
    seeds = [
        f"- {name(seed.seed)}: {'joined' if seed.joined else 'not joined: ' + inline(seed.problem or 'not tried yet')}"
        for seed in status.seeds
    ]
    nodes = [Block(_node_line(node), key=node.id) for node in status.nodes]
    return Document([Block(lead, key="lead"), *nodes, "Seeds:" if seeds else "", *seeds])


@renders(cluster_vitals)
def _vitals(found: ClusterVitals) -> Document:
    vitals = {it.id: it for it in found.vitals}
    nodes = [_node_line(node) + _vital_signs(vitals.get(node.id)) for node in found.status.nodes]
    changes = [f"- {when(it.at)} | {name(it.node)} | {inline(it.state)}" for it in found.changes]
    return Document([*nodes, "Changes:" if changes else "", *changes])


@renders(check_peers)
def _checks(found: PeerChecks) -> Document:
    lines = [f"- {name(peer.node)}: {_outcome(peer)}" for peer in found.peers]
    return Document([f"Asked {count(len(lines), 'peer')} to call back.", *lines])


def _outcome(peer: PeerCheck) -> str:
    if not peer.answered:
        return f"did not answer ({inline(peer.problem or '')})"
    reach = "called back" if peer.called_back else f"could not call back ({inline(peer.problem or '')})"
    return f"{reach}, clock {peer.clock_ahead_seconds or 0:+.1f} s"


def _vital_signs(vitals: NodeVitals | None) -> str:
    if vitals is None:
        return ""
    calls, seconds = sum(it.calls for it in vitals.traffic), len(vitals.traffic) * vitals.interval_seconds
    signs = f" | up {vitals.uptime_seconds:.0f} s | {count(calls, 'call')} in the last {seconds} s"
    if progress := vitals.embedding:
        signs += f" | {progress.embedded} of {progress.messages} embedded"
    return signs


def replication_summary(node: NodeStatus, health: Health) -> str:
    lag = "no live mirror" if node.no_live_mirror else f"mirror lag {health.mirror_lag_ms:.0f} ms"
    return (
        f"{lag}, {count(health.rooms_without_copy, 'room')} with no copy, "
        f"{count(health.outbox_depth, 'post')} in the outbox"
    )


def _node_line(node: NodeStatus) -> str:
    parts = [
        f"- **{name(node.node)}**",
        node.state,
        f"version {inline(node.version)}",
        inline(node.address or ""),
        f"via {name(node.relay)}" if node.relay else node.path,
    ]
    if health := node.health:
        held = f"{count(health.rooms, 'public room')}, {count(health.messages, 'message')}"
        if node.state == "alive":
            free, latency = decimal(health.disk_free_bytes), health.write_latency_ms
            parts += [
                held,
                f"{free} of disk free, writes take {latency:.1f} ms",
                replication_summary(node, health),
            ]
        else:
            parts.append(
                f"last known to have {held}, {count(health.rooms_without_copy, 'room')} with no copy"
            )
    if node.round_trip_ms is not None:
        parts.append(f"round trip {node.round_trip_ms:.1f} ms")
    if node.last_contact:
        parts.append(f"last contact {when(node.last_contact)}")
    parts.append(f"id {inline(node.id)}")
    return " | ".join(filter(None, parts))


@renders(invite_node)
def _invitation(invitation: MeshInvitation) -> Document:
    lead = "On the other machine, run `council join` with the token below. Keep it secret."
    terms = _terms(invitation.invitation) if invitation.invitation else "It holds the cookie."
    return Document([lead, terms, *map(inline, invitation.notes)], {"token": invitation.token})


@renders(list_invitations)
def _invitations(result: InvitationList) -> Document:
    lead = f"{count(len(result.invitations), 'invitation')} of this node."
    return Document([lead, *(f"- {_terms(it)}" for it in result.invitations)])


@renders(withdraw_invitation)
def _withdrawn(invitation: InvitationInfo) -> str:
    return _terms(invitation)


def _terms(invitation: InvitationInfo) -> str:
    admits = "one node" if invitation.once else "any number of nodes"
    terms = f" It admits {admits} until {invitation.expires_at:%Y-%m-%d %H:%M} UTC." * (
        invitation.state == "open"
    )
    used = f" It has let in {names(invitation.used_by)}." if invitation.used_by else ""
    return f"Invitation {invitation.id} is {invitation.state}.{terms}{used}"


@renders(join_mesh)
def _joined(result: MeshJoined) -> Document:
    lines = [f"Joined the mesh with {names(result.reached)}."]
    if result.state != "joined":
        lines = [
            "The token is stored, but no node has answered yet. This node keeps trying.",
            *(f"- {name(seed.seed)}: {inline(seed.problem)}" for seed in result.seeds if seed.problem),
        ]
    return Document([*lines, *map(inline, result.notes)], {"state": result.state})


@renders(forget_node)
def _forgotten(result: NodeForgotten) -> str:
    return (
        f"Forgot node {name(result.node)} ({name(result.id)}) and its {count(result.rooms, 'public room')}."
    )
