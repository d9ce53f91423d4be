"""Whether the seeds and the remembered peers answer, and hold the same cookie."""

import asyncio
import secrets
from collections.abc import Iterator, Sequence

from council_cluster.mesh.discovery.seeds import Seed
from council_cluster.mesh.membership.model import Member
from council_cluster.transport.client import Client
from council_cluster.transport.credentials import Credentials
from council_cluster.transport.envelope import Unreachable
from council_cluster.transport.failures import NOT_A_NODE, REFUSED, WRONG_COOKIE, WRONG_NODE
from council_cluster.transport.methods import DELIVER
from council_gateway.cli.doctor.findings import Finding
from council_gateway.server.invitations.ticket import Ticket
from council_proto.membership_pb2 import Packet

DIAL_SECONDS = 3.0

_FIXES = {
    REFUSED: "Start the node there, or correct the port: it is that node's COUNCIL_MESH_ADDR.",
    NOT_A_NODE: "Use that node's mesh port (COUNCIL_MESH_ADDR, 3002 by default), not its HTTP port.",
    "name not found": "Correct the name in COUNCIL_SEEDS, or its DNS record.",
}
_OTHER_FIX = "Check that the machine is up, and that no firewall blocks its mesh port."
_SAME_COOKIE = "Give both the same COUNCIL_COOKIE, or run `council invite` there and `council join` here."


async def check_mesh(ticket: Ticket | None, seeds: Sequence[str], peers: Sequence[Member]) -> list[Finding]:
    if ticket is None:
        return list(_without_cookie(seeds))
    # A token lists every address that might work, so those matter only until a peer is met.
    seeds = list(dict.fromkeys([*seeds, *(() if peers else ticket.seeds)]))
    peers = [peer for peer in peers if peer.state != "left" and peer.addresses]
    client = Client()
    client.open(await asyncio.to_thread(Credentials.derive, ticket.cookie, secrets.token_hex(8)))
    try:
        at_seeds, at_peers = await asyncio.gather(
            asyncio.gather(*(_try_seed(client, seed) for seed in seeds)),
            asyncio.gather(*(_try_addresses(client, peer.addresses) for peer in peers)),
        )
    finally:
        await client.close()
    outcomes = [*zip(seeds, at_seeds, strict=True), *zip((it.name for it in peers), at_peers, strict=True)]
    findings = list(map(_of_seed, seeds, at_seeds)) or [Finding("seeds", "ok", "No seeds are set")]
    return [*findings, *_of_cookie(outcomes)]


def _without_cookie(seeds: Sequence[str]) -> Iterator[Finding]:
    if seeds:
        fix = "Run `council join` with a token from another node, or set COUNCIL_COOKIE."
        yield Finding("seeds", "failure", "COUNCIL_SEEDS is ignored, because there is no cookie", fix)
    else:
        yield Finding("seeds", "ok", "No seeds are set")
    yield Finding("cookie", "ok", "None is set or stored, which means no mesh")


def _of_seed(seed: str, problem: str | None) -> Finding:
    if problem in (None, WRONG_COOKIE):
        return Finding("seeds", "ok", f"{seed} answers")
    fix = _FIXES.get(str(problem), _OTHER_FIX)
    return Finding("seeds", "failure" if problem == NOT_A_NODE else "warning", f"{seed}: {problem}", fix)


def _of_cookie(outcomes: list[tuple[str, str | None]]) -> Iterator[Finding]:
    agreeing = [who for who, problem in outcomes if problem is None]
    differing = [who for who, problem in outcomes if problem == WRONG_COOKIE]
    if agreeing:
        yield Finding("cookie", "ok", f"It is the same at {', '.join(agreeing)}")
    for who in differing:
        yield Finding("cookie", "failure", f"The node at {who} has another cookie", _SAME_COOKIE)
    if not (agreeing or differing):
        yield Finding("cookie", "skipped", "No other node answered", "Run this again when a peer is up.")


async def _try_seed(client: Client, seed: str) -> str | None:
    try:
        return await _try_addresses(client, await Seed(seed).addresses())
    except Unreachable as error:
        return error.reason


async def _try_addresses(client: Client, addresses: Sequence[str]) -> str | None:
    """None if a node with this cookie answers at one of them, and otherwise the most telling problem."""
    problems = await asyncio.gather(*(_knock(client, address) for address in addresses))
    if None in problems:
        return None
    return WRONG_COOKIE if WRONG_COOKIE in problems else problems[0]


async def _knock(client: Client, address: str) -> str | None:
    """The call is for a node that does not exist. A member checks the cookie, declines, and notes nothing."""
    try:
        await client.dial(address, "nobody", DELIVER, Packet(), DIAL_SECONDS)
    except Unreachable as error:
        return None if error.reason == WRONG_NODE else error.reason
    return None
