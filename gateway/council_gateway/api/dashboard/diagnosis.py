"""Whether the cluster is well, and what to do where it is not."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rich.filesize import decimal

from council_gateway.render.text import count
from council_node.core.status import ClusterStatus, ClusterVitals, NodeStatus, NodeVitals, one_disk_warning

LAGGING_SECONDS = 30
LOW_DISK_BYTES = 10**9
# A small share of a large disk is still plenty.
LOW_DISK_SHARE, AMPLE_DISK_BYTES = 0.05, 10 * 10**9


class Finding(NamedTuple):
    level: Literal["good", "warn", "bad"]
    what: str
    advice: str
    # The node that can be adopted or forgotten.
    gone: NodeStatus | None = None


def diagnose(found: ClusterVitals) -> list[Finding]:
    """The gravest first."""
    status, vitals = found.status, {it.id: it for it in found.vitals}
    findings = [*mixed_versions(status), *_unjoined_seeds(status)]
    alone = [node.node for node in status.nodes if node.no_live_mirror]
    said = set(map(one_disk_warning, alone))
    reporter = "The mesh" if status.mesh else "This node"
    findings += [
        Finding("warn", f"{reporter} reports a problem", it) for it in status.warnings if it not in said
    ]
    of_nodes = list(map(_one_disk, alone))
    for node in status.nodes:
        if node.state == "alive" and node.id in vitals:
            of_nodes += [*_problems(node.node, vitals[node.id]), *_broken_links(node, vitals, status)]
        else:
            of_nodes.append(_absence(node))
    return sorted([*of_nodes, *findings], key=lambda finding: finding.level != "bad")


def verdict(status: ClusterStatus, findings: list[Finding]) -> Finding:
    total, alive = len(status.nodes), sum(node.state == "alive" for node in status.nodes)
    summary = f"{alive} of {count(total, 'node')} alive" if total > 1 else "This node runs on its own"
    if not findings:
        return Finding("good", "All is well", summary)
    more = f" · {count(len(findings) - 1, 'more warning')}" if len(findings) > 1 else ""
    return Finding(findings[0].level, findings[0].what, summary + more)


def _one_disk(name: str) -> Finding:
    advice = "Every node that would mirror its rooms is away. Bring one back, or run `council backup` there."
    return Finding("warn", f"New posts on {name} are on one disk", advice)


def _absence(node: NodeStatus) -> Finding:
    name = node.node
    remedy = f"If it is gone for good, `council adopt {shlex.quote(name)}` continues its rooms."
    if node.shut_out:
        advice = f"It lacks the new cookie, and can return only by a new invitation. {remedy}"
        return Finding("warn", f"{name} is shut out", advice, node)
    match node.state:
        case "dead":
            advice = (
                f"Only copies of its rooms can be read. Start it again, or check the network to it. {remedy}"
            )
            return Finding("bad", f"{name} is down", advice, node)
        case "left":
            return Finding(
                "warn", f"{name} has shut down", f"Start it to reach its rooms again. {remedy}", node
            )
        case "suspect":
            advice = (
                "It may be asleep, overloaded or cut off. Unless it answers soon, it is taken to be down."
            )
            return Finding("warn", f"{name} has stopped responding", advice)
    advice = "If this lasts, look at its load and its log."
    return Finding("warn", f"{name} did not give its figures", advice)


def _problems(name: str, vitals: NodeVitals) -> Iterator[Finding]:
    free = vitals.health.disk_free_bytes
    if free < max(LOW_DISK_BYTES, min(LOW_DISK_SHARE * vitals.disk_total_bytes, AMPLE_DISK_BYTES)):
        yield Finding(
            "bad" if free < LOW_DISK_BYTES / 10 else "warn",
            f"{name} is low on disk",
            f"{decimal(free)} is left, and writes fail once it is full. Free some space, or enlarge the volume.",
        )
    if (lag := vitals.health.mirror_lag_ms / 1000) > LAGGING_SECONDS:
        advice = "What was written since exists only there. Look at its mirrors' load, disks and logs."
        yield Finding("warn", f"The mirrors of {name} are {lag:.0f} s behind", advice)
    if waiting := vitals.health.outbox_depth:
        advice = "They exist only there until their rooms' owners return, or those rooms are adopted."
        yield Finding("warn", f"{name} has {count(waiting, 'post')} in its outbox", advice)
    if vitals.embedding and vitals.embedding.error:
        yield Finding(
            "warn",
            f"{name} cannot embed messages",
            f"Search by meaning misses its newest ones until this is put right: {vitals.embedding.error}",
        )


def _broken_links(
    node: NodeStatus, vitals: dict[str, NodeVitals], status: ClusterStatus
) -> Iterator[Finding]:
    reached = {node.id, *vitals[node.id].reaches}
    if lost := [other.node for other in status.nodes if other.id in vitals and other.id not in reached]:
        advice = "They are running, so check the firewall and the addresses between them."
        yield Finding("warn", f"{node.node} cannot reach {', '.join(lost)}", advice)


def mixed_versions(status: ClusterStatus) -> Iterator[Finding]:
    names = defaultdict(list)
    for node in status.nodes:
        if node.state == "alive":
            names[f"{node.version} (data format {node.format})"].append(node.node)
    if len(names) > 1:
        versions = "; ".join(f"{version} on {', '.join(them)}" for version, them in names.items())
        advice = f"{versions}. Upgrade the older nodes, which refuse what only a newer release can do."
        yield Finding("warn", "The nodes run different versions", advice)


def _unjoined_seeds(status: ClusterStatus) -> Iterator[Finding]:
    for seed in status.seeds:
        if not seed.joined and seed.problem:
            yield Finding(
                "warn",
                f"The seed {seed.seed} cannot be joined",
                f"Check that a node with the same cookie listens there. The last attempt: {seed.problem}",
            )
