"""What only a running node can find out: whether peers reach it, their clocks and their versions."""

from collections.abc import Iterator
from pathlib import Path

from council_gateway.api.dashboard.diagnosis import diagnose, mixed_versions
from council_gateway.cli.doctor.findings import Finding
from council_gateway.client import Client, CouncilError
from council_gateway.render.text import count
from council_gateway.render.tools.cluster import replication_summary
from council_node import __version__
from council_node.core.status import ClusterStatus, ClusterVitals, PeerCheck, PeerChecks, count_absences

ANSWER_SECONDS = 10.0
SKEW_SECONDS = 2.0
# In a week.
OFTEN_AWAY = 3

_CHECKS = ("reachability", "clock", "versions")


def check_cluster(folder: Path | None) -> list[Finding]:
    """`folder` is that of a running node."""
    if folder is None:
        fix = "Start it with `council serve`, and run this again."
        return [Finding(check, "skipped", "The node is not running", fix) for check in _CHECKS]
    try:
        # COUNCIL_KEY may be meant for another node. Without a key, the client borrows the operator's.
        with Client(key="", data_dir=folder, timeout=ANSWER_SECONDS, retries=0) as client:
            vitals = ClusterVitals.model_validate(client.call("cluster_vitals"))
            checks = PeerChecks.model_validate(client.call("check_peers"))
    except CouncilError as error:
        fix = "Read its log, and restart it. Run this as the user that runs the node."
        return [
            Finding("cluster", "failure", f"The node runs, but could not be asked: {error.message}", fix),
            *(Finding(check, "skipped", "The node could not be asked", fix) for check in _CHECKS),
        ]
    status, peers = vitals.status, checks.peers
    return [
        *_reachability(peers, status),
        *clocks(peers),
        *_versions(status),
        *_mirrors(status),
        *home(vitals, checks),
        *_warnings(vitals),
    ]


def _reachability(peers: list[PeerCheck], status: ClusterStatus) -> Iterator[Finding]:
    check, address = "reachability", status.nodes[0].address
    if not peers:
        yield Finding(check, "ok", "There is no peer to call back")
    shut_out = {it.node for it in status.nodes if it.shut_out}
    for peer in peers:
        if peer.node in shut_out and not peer.answered:
            yield Finding(check, "ok", f"{peer.node} is shut out, and did not answer")
        elif peer.path in ("reverse", "relayed"):
            how = "through a relay" if peer.path == "relayed" else "over this node's own connection"
            yield Finding(check, "ok", f"{peer.node} cannot dial {address}, and called back {how}")
        elif peer.called_back:
            yield Finding(check, "ok", f"{peer.node} called back")
        elif peer.answered:
            fix = (
                "Open this node's mesh port, or set COUNCIL_ADVERTISE_ADDR to an address that peers can dial."
            )
            yield Finding(check, "failure", f"{peer.node} cannot call back at {address}: {peer.problem}", fix)
        else:
            fix = "Check that it runs, and that no firewall blocks its mesh port."
            yield Finding(check, "warning", f"{peer.node} could not be asked: {peer.problem}", fix)


def clocks(peers: list[PeerCheck]) -> list[Finding]:
    known = [(it.node, it.clock_ahead_seconds) for it in peers if it.clock_ahead_seconds is not None]
    if not known:
        return [Finding("clock", "skipped", "There is no peer's clock to compare with")]
    fix = "Turn on time synchronisation (NTP) on both. Lists that span nodes are ordered by time."
    return [
        Finding("clock", "warning", f"{node} is {abs(ahead):.0f} s {'ahead' if ahead > 0 else 'behind'}", fix)
        for node, ahead in known
        if abs(ahead) > SKEW_SECONDS
    ] or [Finding("clock", "ok", f"Peers' clocks are within {SKEW_SECONDS:g} s of this one")]


def _versions(status: ClusterStatus) -> list[Finding]:
    running = status.nodes[0].version
    findings = [Finding("versions", "warning", it.what, it.advice) for it in mixed_versions(status)]
    if running != __version__:
        what = f"The node runs {running}, but {__version__} is installed"
        findings.append(Finding("versions", "warning", what, "Restart the node."))
    return findings or [Finding("versions", "ok", f"Every live node runs {running}")]


def _mirrors(status: ClusterStatus) -> Iterator[Finding]:
    """The figures. `diagnose` says when they are a trouble."""
    if len(status.nodes) > 1 and (health := status.nodes[0].health):
        yield Finding("mirrors", "ok", f"This node has {replication_summary(status.nodes[0], health)}")


def home(vitals: ClusterVitals, checks: PeerChecks) -> list[Finding]:
    """A home that is wrong is among the status's warnings."""
    named = vitals.status.home_node
    # A peer that loses its network sees this node go as often as this node sees it go.
    stayers = [
        it for it in checks.peers if it.absences - count_absences(vitals.changes, it.node) >= OFTEN_AWAY
    ]
    if not (stayers and checks.shared_rooms) or named == vitals.status.node:
        return [Finding("home", "ok", f"New public rooms live on {named}")] if named else []
    peer = max(stayers, key=lambda it: it.absences)
    what = (
        f"This node was away {peer.absences} times in the last week, and has "
        f"{count(checks.shared_rooms, 'shared room')}, where work then stops"
    )
    if named:
        return [Finding("home", "warning", what, f"Move them to {named} with `council drain --home`.")]
    fix = (
        f"Set COUNCIL_HOME_NODE to a node that stays on, such as {peer.node}. Then restart this one, and run "
        "`council drain --home`."
    )
    return [Finding("home", "warning", what, fix)]


def _warnings(vitals: ClusterVitals) -> Iterator[Finding]:
    """Those of the status page, less the seeds and versions, which have checks of their own."""
    status = vitals.status.model_copy(update={"seeds": []})
    said = list(mixed_versions(status))
    for found in diagnose(vitals.model_copy(update={"status": status})):
        if found not in said:
            yield Finding(
                "cluster", "failure" if found.level == "bad" else "warning", found.what, found.advice
            )
